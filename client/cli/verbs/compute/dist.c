/* pbdctl dist: chooses the form of the distances from the options and the output, or draws them. */
#include "base/arithmetic.h"
#include "input/read_options.h"
#include "jobs/metric.h"
#include "pictures/pictures.h"
#include "verbs/compute/dist_forms.h"
#include "verbs/compute/dist_pieces.h"

#include <string.h>

enum { LOWER = PBD_FORM_TRIPLES + 1 };
enum { MOST_ORDERED = 4096 }; /* the most cells a side that the job heat_map gives */

static bool choose_form(const pbd_command *command, pbd_output_choice *output, pbd_form *form,
                        pbd_error *err)
{
    static const char *const forms[] = {[PBD_FORM_CONDENSED] = "condensed",
                                        [PBD_FORM_SQUARE] = "square",
                                        [PBD_FORM_TRIPLES] = "triples",
                                        [LOWER] = "lower",
                                        NULL};
    pbd_write_options *layout = &output->layout;
    bool two = command->operand_count == 2;
    layout->diag = pbd_command_option(command, "diag") != NULL;
    layout->upper = pbd_command_option(command, "upper") != NULL;
    bool lower = layout->diag || layout->upper;
    /* A detached job does not know whether its result will be written as text, and given distances
     * are only ever condensed by the daemon. */
    bool is_given = pbd_input_is_precomputed(command);
    bool undecided = (output->target.detach || is_given) && output->text && !two && !lower &&
                     !pbd_command_option(command, "form");
    int chosen = lower                                 ? LOWER
                 : (output->text && !undecided) || two ? PBD_FORM_SQUARE
                                                       : PBD_FORM_CONDENSED;
    if (!pbd_command_choice(command, "form", forms, &chosen, err))
        return false;
    layout->lower = chosen == LOWER;
    *form = layout->lower ? PBD_FORM_SQUARE : (pbd_form)chosen;
    if (!layout->lower && (layout->diag || layout->upper))
        return pbd_fail(err, PBD_USAGE, "--diag and --upper go with --form lower");
    if (layout->lower && two)
        return pbd_fail(err, PBD_USAGE,
                        "--form lower prints the distances within one input as text: use square");
    output->target.note = pbd_distances_note(layout, undecided);
    return pbd_distances_check_layout(output, err);
}

static pbd_dim points_of(const pbd_verb_job *job, size_t input)
{
    const pbd_array *array = &job->inputs[input]->array;
    const char *by = pbd_command_option(job->command, "by");
    return array->points[0].length
               ? array->points[0]
               : array->dims[by && strcmp(by, "columns") == 0 && array->ndim > 1];
}

/* The tree whose leaves order a heat map. */
static bool cluster(pbd_verb_job *job, const char *linkage, pbd_job_results *tree, pbd_error *err)
{
    if (job->command->operand_count > 1)
        return pbd_fail(err, PBD_USAGE, "--linkage orders the points of one input, not of two");
    job->kind = "hclust";
    pbd_verb_job_set(job, PBD_TEXT_OPTION("linkage", linkage));
    if (!pbd_verb_job_run(job, err))
        return false;
    job->option_count--;
    *tree = job->results;
    job->results = (pbd_job_results){0};
    return tree->datasets[0]->array.dims[0].length < MOST_ORDERED ||
           pbd_fail(
               err, PBD_LIMIT,
               "--linkage orders at most %d points: leave it out, or draw the tree with hclust",
               MOST_ORDERED);
}

static bool draw_heat_map(pbd_verb_job *job, pbd_error *err)
{
    const char *linkage = pbd_command_option(job->command, "linkage");
    pbd_job_results tree = {0};
    bool ok = pbd_verb_job_open_inputs(job, err) && (!linkage || cluster(job, linkage, &tree, err));
    job->kind = "heat_map";
    pbd_verb_job_set(job, PBD_INTEGER_OPTION("side", linkage ? MOST_ORDERED : PBD_HEAT_MAP_SIDE));
    ok = ok && pbd_verb_job_run(job, err) &&
         pbd_draw_heat_map(job->command, job->results.datasets[0],
                           (pbd_dim[]){points_of(job, 0),
                                       points_of(job, (size_t)job->command->operand_count - 1)},
                           tree.datasets[0], err);
    pbd_job_results_release(&tree);
    return ok;
}

static bool perform(pbd_verb_job *job, pbd_error *err)
{
    if (pbd_output_is_document(job->command, job->command->verb))
        return draw_heat_map(job, err);
    pbd_form form;
    if (!choose_form(job->command, &job->output, &form, err) || !pbd_verb_job_open_inputs(job, err))
        return false;
    pbd_verb_job_set(job, PBD_INTEGER_OPTION("form", form));
    if (pbd_verb_job_run(job, err))
        return pbd_verb_job_deliver(job, err);
    if (err->code == PBD_NO_MEMORY && !job->output.path)
        pbd_error_append(err, "; with -o FILE, a result is computed in pieces");
    if (err->code == PBD_NO_MEMORY && job->output.by_workers)
        pbd_error_append(err, "; without --mode spmd, pbdctl computes and writes it in pieces");
    return err->code == PBD_NO_MEMORY && job->output.path && !job->output.by_workers &&
           pbd_distances_write_in_pieces(job, form, err);
}

static bool run(pbd_command *command, pbd_error *err)
{
    static const char *const refused[] = {"form", "diag", "upper", "detach"};
    for (size_t i = 0; pbd_output_is_document(command, command->verb) && i < PBD_COUNT(refused);
         i++)
        if (pbd_command_option(command, refused[i]))
            return pbd_fail(err, PBD_USAGE, "--%s does not go with a heat map", refused[i]);
    if (pbd_command_option(command, "linkage") && !pbd_output_is_document(command, command->verb))
        return pbd_fail(err, PBD_USAGE,
                        "--linkage orders a heat map: add -o FILE.png, .svg or .pdf");
    return pbd_job_verb_run(command, err);
}

static const pbd_option options[] = {
    {"form", "square|lower|condensed|triples",
     .help = "By default square in text, and condensed elsewhere; -o FILE.png draws a heat map"},
    {"diag", NULL, .help = "Fill in the diagonal of the lower form"},
    {"upper", NULL, .help = "Fill in the upper triangle of the lower form"},
    {"linkage", "LINKAGE", .help = "Put a heat map in the order of this linkage's tree, as hclust"},
    {0},
};

const pbd_verb pbd_verb_dist = {
    .name = "dist",
    .operands = "X [Y]",
    .summary = "Distances between the rows of X, or from those to the rows of Y",
    .example = "pbdctl dist counts.csv --method manhattan -o distances.npy",
    .options = {pbd_metric_option_list, options, pbd_strategy_options, PBD_JOB_OPTIONS},
    .run = run,
    .kind = "dist",
    .documents = {PBD_PICTURE_EXTENSIONS},
    .perform = perform,
    .present = pbd_distances_present,
};
