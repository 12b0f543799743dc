/* Points in the input's order go to the job heat_map, which never holds their distances. Otherwise
 * the daemon holds the condensed distances, and both the tree and the cells come from those. */
#include "verbs/compute/dist_heat_map.h"

#include "base/arithmetic.h"
#include "input/read_options.h"
#include "jobs/linkage.h"
#include "jobs/metric.h"
#include "pictures/pictures.h"

#include <string.h>

bool pbd_heat_map_check(const pbd_command *command, pbd_error *err)
{
    static const char *const refused[] = {"form", "diag", "upper", "detach"};
    const bool is_drawn = pbd_output_is_document(command, command->verb);
    const char *method = pbd_command_option(command, "method");
    for (size_t i = 0; is_drawn && i < PBD_COUNT(refused); i++)
        if (pbd_command_option(command, refused[i]))
            return pbd_fail(err, PBD_USAGE, "--%s does not go with a heat map", refused[i]);
    if (!pbd_command_option(command, "linkage"))
        return !pbd_command_option(command, "colour") ||
               pbd_fail(err, PBD_USAGE, "--colour marks the leaves of a tree: add --linkage");
    if (!is_drawn)
        return pbd_fail(err, PBD_USAGE,
                        "--linkage orders a heat map: add -o FILE.png, .svg or .pdf");
    if (command->operand_count > 1)
        return pbd_fail(err, PBD_USAGE, "--linkage orders the points of one input, not of two");
    if (method && strcmp(method, "dot") == 0)
        return pbd_fail(
            err, PBD_USAGE,
            "--linkage needs distances, and dot is greater for nearer points: use cosine");
    return pbd_linkage_check(command, err);
}

static bool draw_from_points(pbd_verb_job *job, pbd_error *err)
{
    pbd_command *command = job->command;
    const pbd_dim points[] = {
        pbd_points_of(command, &job->inputs[0]->array),
        pbd_points_of(command, &job->inputs[command->operand_count - 1]->array)};
    job->kind = "heat_map";
    pbd_verb_job_set(job, PBD_INTEGER_OPTION("side", PBD_HEAT_MAP_SIDE));
    return pbd_verb_job_run(job, err) &&
           pbd_draw_heat_cells(command, job->results.datasets[0], points, err);
}

/* The job dist condenses given distances, and refuses a method for those that are known as such. */
static const pbd_dataset *condense(pbd_verb_job *job, pbd_error *err)
{
    const pbd_command *command = job->command;
    if (job->inputs[0]->array.content == PBD_CONDENSED && job->input_count == 1 &&
        !pbd_command_option(command, "by") &&
        (!pbd_command_option(command, "method") || pbd_input_is_precomputed(command)))
        return job->inputs[0];
    pbd_verb_job_set(job, PBD_INTEGER_OPTION("form", PBD_FORM_CONDENSED));
    return pbd_verb_job_run(job, err) ? job->results.datasets[0] : NULL;
}

static bool cluster(pbd_client *client, const pbd_dataset *distances, const char *linkage,
                    pbd_job_results *tree, pbd_error *err)
{
    const pbd_job_request request = {.kind = "hclust",
                                     .option_count = 1,
                                     .options = &PBD_TEXT_OPTION("linkage", linkage),
                                     .input_count = 1,
                                     .inputs = &distances};
    return pbd_run_job(client, &request, tree, err);
}

bool pbd_distances_draw(pbd_verb_job *job, pbd_error *err)
{
    pbd_command *command = job->command;
    if (!pbd_verb_job_open_inputs(job, err))
        return false;
    const char *linkage = pbd_command_option(command, "linkage");
    const bool is_given =
        job->inputs[0]->array.content == PBD_CONDENSED || pbd_input_is_precomputed(command);
    if (!linkage && !is_given)
        return draw_from_points(job, err);
    pbd_job_results tree = {0};
    const pbd_dataset *distances = condense(job, err);
    bool ok = distances && (!linkage || cluster(command->client, distances, linkage, &tree, err));
    if (!ok && !is_given && err->code == PBD_NO_MEMORY)
        pbd_error_append(err, "; without --linkage, a heat map does not hold the distances");
    ok = ok && pbd_draw_distances(command, distances, tree.datasets[0], err);
    pbd_job_results_release(&tree);
    return ok;
}
