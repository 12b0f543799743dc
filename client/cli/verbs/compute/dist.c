/* pbdctl dist: chooses the form of the distances from the options and the output, or draws them. */
#include "input/read_options.h"
#include "jobs/metric.h"
#include "pictures/pictures.h"
#include "verbs/compute/dist_forms.h"
#include "verbs/compute/dist_heat_map.h"
#include "verbs/compute/dist_pieces.h"

enum { LOWER = PBD_FORM_TRIPLES + 1 };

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

static bool perform(pbd_verb_job *job, pbd_error *err)
{
    if (pbd_output_is_document(job->command, job->command->verb))
        return pbd_distances_draw(job, err);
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
    return pbd_heat_map_check(command, err) && pbd_job_verb_run(command, err);
}

static const pbd_option options[] = {
    {"form", "square|lower|condensed|triples",
     .help = "By default square in text, and condensed elsewhere; -o FILE.png draws a heat map"},
    {"diag", NULL, .help = "Fill in the diagonal of the lower form"},
    {"upper", NULL, .help = "Fill in the upper triangle of the lower form"},
    {"linkage", "LINKAGE", .help = "Draw hclust's tree beside a heat map, and follow its order"},
    {0},
};

const pbd_verb pbd_verb_dist = {
    .name = "dist",
    .operands = "X [Y]",
    .summary = "Distances between the rows of X, or from those to the rows of Y",
    .example = "pbdctl dist counts.csv --method manhattan -o distances.npy",
    .options = {pbd_metric_option_list, options, pbd_colour_options, pbd_strategy_options,
                PBD_JOB_OPTIONS},
    .run = run,
    .kind = "dist",
    .documents = {PBD_PICTURE_EXTENSIONS},
    .perform = perform,
    .present = pbd_distances_present,
};
