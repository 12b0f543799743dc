/* pbdctl put: sends a file to a named dataset, or appends it, and says how the file was read. */
#include "input/input.h"
#include "input/read_options.h"
#include "options/mode.h"
#include "options/storage.h"
#include "output/json.h"
#include "output/output.h"

#include <stdio.h>

static const pbd_option options[] = {
    {"append", NULL, .help = "Add the file's rows to the end of the dataset"},
    {"method", "precomputed", .help = "The file holds distances: keep them condensed"},
    {0},
};

static bool append_rows(pbd_client *client, const pbd_dataset *to, const pbd_dataset *rows,
                        pbd_error *err)
{
    const pbd_array *old = &to->array, *added = &rows->array;
    if (old->ndim < 2 && added->ndim > 1 && pbd_array_count(added) != added->dims[0].length)
        return pbd_fail(err, PBD_INVALID, "@%s is a vector, and cannot take rows of shape %s",
                        to->name, pbd_shape(added).text);
    /* A file of one column is read as a vector, which rbind would take for one row. */
    const bool column = old->ndim == 2 && old->dims[1].length == 1;
    char program[512];
    snprintf(program, sizeof program, "`@%s` <- %s(`@%s`, %s)", to->name,
             old->ndim > 1 ? "rbind" : "c", to->name, column ? "as.matrix(rows)" : "rows");
    const pbd_eval_options eval = {program,
                                   .arguments = {1, &(pbd_named_value){"rows", rows, NULL}}};
    return pbd_eval(client, &eval, NULL, &(pbd_dataset *){NULL}, err);
}

/* Returns the dataset as it is afterwards. */
static pbd_dataset *append(pbd_command *command, const pbd_target *target,
                           pbd_file_summary *summary, pbd_error *err)
{
    if (target->replace || target->scratch) {
        pbd_error_set(err, PBD_USAGE, "--append goes with neither --replace nor --scratch");
        return NULL;
    }
    pbd_dataset *dataset = pbd_input_open(command, command->operands[1], err);
    pbd_dataset *rows =
        dataset ? pbd_input_put(command, command->operands[0], NULL, summary, err) : NULL;
    const bool ok =
        rows && append_rows(command->client, dataset, rows, err) && pbd_refresh(dataset, err);
    pbd_release(rows);
    if (!ok)
        pbd_release(dataset);
    return ok ? dataset : NULL;
}

static pbd_dataset *put_distances(pbd_command *command, const pbd_target *target,
                                  pbd_file_summary *summary, pbd_error *err)
{
    if (!pbd_input_is_precomputed(command) || pbd_command_option(command, "append")) {
        pbd_error_set(err, PBD_USAGE, "put takes only --method precomputed, and not with --append");
        return NULL;
    }
    pbd_dataset *given = pbd_input_put(command, command->operands[0], NULL, summary, err);
    const pbd_job_request condense = {.kind = "dist",
                                      .option_count = 1,
                                      .options = &PBD_TEXT_OPTION("metric.method", "precomputed"),
                                      .input_count = 1,
                                      .inputs = (const pbd_dataset *const *)&given,
                                      .target_count = 1,
                                      .targets = target};
    pbd_job_results results = {0};
    const bool ok = given && pbd_run_job(command->client, &condense, &results, err);
    pbd_release(given);
    return ok ? results.datasets[0] : NULL;
}

static bool run(pbd_command *command, pbd_error *err)
{
    pbd_target target;
    pbd_file_summary summary;
    if (!pbd_output_target(command, command->operands[1], &target, err))
        return false;
    const bool appends = pbd_command_option(command, "append") != NULL;
    pbd_dataset *dataset =
        pbd_command_option(command, "method") ? put_distances(command, &target, &summary, err)
        : appends                             ? append(command, &target, &summary, err)
                  : pbd_input_put(command, command->operands[0], &target, &summary, err);
    if (!dataset)
        return false;
    if (pbd_command_option(command, "json"))
        pbd_json_print(pbd_json_dataset(dataset));
    else
        fprintf(stderr, "@%s: %s %s, %s %s\n", dataset->name, pbd_shape(&dataset->array).text,
                pbd_type_name(dataset->array.type), appends ? "with the rows of" : "from",
                summary.text);
    pbd_release(dataset);
    return true;
}

const pbd_verb pbd_verb_put = {
    .name = "put",
    .operands = "FILE @name",
    .summary = "Keep a file's array on the workers",
    .example = "pbdctl put counts.csv @counts",
    .options = {pbd_naming_options, options, pbd_storage_options, pbd_mode_options,
                pbd_input_options, pbd_json_options},
    .run = run,
};
