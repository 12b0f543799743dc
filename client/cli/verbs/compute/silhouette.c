/* pbdctl silhouette: each row's width. An archive also holds its neighbour, and the mean. */
#include "input/groups.h"
#include "jobs/metric.h"

static const pbd_option options[] = {
    {"groups", "FILE[:COLUMN]", "A file or @name with a number or a name for each row",
     .required = "which gives the group of each row"},
    {"mean", NULL, "Give only the mean of the widths", .sets = "only_mean"},
    {0},
};

static bool perform(pbd_verb_job *job, pbd_error *err)
{
    pbd_command *command = job->command;
    if (!pbd_verb_job_open_inputs(job, err))
        return false;
    pbd_dataset *groups =
        pbd_input_groups(command, pbd_command_option(command, "groups"),
                         pbd_points_of(command, &job->inputs[0]->array).length, err);
    if (!groups)
        return false;
    /* They come before any parameter of the metric. */
    for (size_t i = job->input_count++; i > 1; i--)
        job->inputs[i] = job->inputs[i - 1];
    job->inputs[1] = groups;
    return pbd_verb_job_run(job, err) && pbd_verb_job_deliver(job, err);
}

static bool present(pbd_verb_job *job, pbd_error *err)
{
    static const char *const members[] = {"widths", "neighbours", "mean", NULL};
    return pbd_verb_job_write(job, job->results.count > 1 ? members : members + 2, err);
}

const pbd_verb pbd_verb_silhouette = {
    .name = "silhouette",
    .operands = "X",
    .summary = "How much nearer each row is to its own group than to any other",
    .example = "pbdctl silhouette counts.csv --groups samples.csv:site -o widths.csv",
    .options = {options, pbd_metric_option_list, pbd_strategy_options, PBD_JOB_OPTIONS},
    .run = pbd_job_verb_run,
    .kind = "silhouette",
    .perform = perform,
    .present = present,
};
