/* pbdctl calibrate: measures the links between workers, and shows or saves their model. */
#include "formats/formats.h"
#include "output/json.h"
#include "predict/links.h"
#include "verbs/compute/model_file.h"

#include <inttypes.h>

static bool summarise(const pbd_model *model, const pbd_calibration *outcome, pbd_error *err)
{
    pbd_links links;
    if (!pbd_links_read(&links, model, err))
        return false;
    const double error = pbd_links_value(&links, PBD_MODEL_ERROR, 0, 0);
    if (outcome->measurements > 0)
        printf("%" PRId64 " of %" PRId64 " times are known within 2.5%%, with 95%% confidence.\n",
               outcome->precise, outcome->measurements);
    printf("The daemon has a %s model of %d rank%s on %d site%s. Its worst error in trials was "
           "%.0f%%.\n",
           model->kind, links.ranks, links.ranks == 1 ? "" : "s", links.sites,
           links.sites == 1 ? "" : "s", 100 * error);
    if (error > 0.5)
        puts("That is too much to rely on: whole collectives do not take the time that their "
             "links suggest.\nThe usual causes are other work on the hosts, and more workers "
             "than cores. Calibrate again\nwhen the hosts are idle, with a core for each worker; "
             "if pairs share a link, add --serial.");
    return true;
}

static bool run(pbd_command *command, pbd_error *err)
{
    pbd_calibrate_options options = {.model = pbd_command_option(command, "model"),
                                     .serial = pbd_command_option(command, "serial") != NULL};
    const char *path = pbd_command_option(command, "output");
    bool json = pbd_command_option(command, "json"), show = pbd_command_option(command, "show");
    pbd_calibration outcome = {0};
    pbd_client *client;
    if (!pbd_command_number(command, "patience", &options.patience, err) ||
        !pbd_writer_check_path(path, err) || !(client = pbd_command_client(command, err)) ||
        (!show && !pbd_calibrate(client, &options, &outcome, err)))
        return false;
    pbd_model *model = pbd_model_get(client, err);
    bool ok = model && (!path || pbd_document_write(path, pbd_model_print, model, err));
    if (ok && !(path && path[0] == '-' && !path[1]))
        ok = json ? pbd_document_write(NULL, pbd_model_print, model, err)
                  : summarise(model, &outcome, err);
    pbd_model_free(model);
    return ok;
}

static const pbd_option options[] = {
    {"model", "NAME", .help = "linear (default), hockney, plogp or lmo"},
    {"patience", "SECONDS", .help = "When one measurement stops repeating (default: 0.05)"},
    {"serial", NULL, .help = "Measure one pair at a time, as for pairs that share a link"},
    {"show", NULL, .help = "Measure nothing, and give the model that the daemon has"},
    {"output", "FILE", "Save the model as JSON", .letter = 'o'},
    {0},
};

const pbd_verb pbd_verb_calibrate = {
    .name = "calibrate",
    .summary = "Measure the links between the workers, and let the daemon use the model",
    .example = "pbdctl calibrate -o links.json",
    .options = {options, pbd_json_options},
    .run = run,
};
