/* pbdctl pcoa: each row's principal coordinates. An archive also gets the eigenvalues and their
 * total, and a terminal is told each axis's share of the variance. */
#include "jobs/axes.h"
#include "jobs/metric.h"
#include "pictures/pictures.h"

enum { TOTAL = 2 };

static const char *const members[] = {"coordinates", "eigenvalues", [TOTAL] = "total", NULL};

static bool present(pbd_verb_job *job, pbd_error *err)
{
    return pbd_axes_present(job, &(pbd_axes_form){"PCo", members, TOTAL}, err);
}

static bool run(pbd_command *command, pbd_error *err)
{
    return pbd_colour_check(command, err) && pbd_job_verb_run(command, err);
}

static const pbd_option options[] = {
    {"k", "K", "The number of axes", .letter = 'k', .takes = PBD_TAKES_INTEGER, .sets = "k",
     .required = "the number of axes"},
    {0},
};

const pbd_verb pbd_verb_pcoa = {
    .name = "pcoa",
    .operands = "X",
    .summary = "Each row's principal coordinates, by classical scaling",
    .example = "pbdctl pcoa counts.csv -k 2 --method braycurtis -o axes.csv",
    .options = {options, pbd_colour_options, pbd_metric_option_list, pbd_strategy_options,
                PBD_JOB_OPTIONS},
    .run = run,
    .kind = "pcoa",
    .documents = {PBD_PICTURE_EXTENSIONS},
    .present = present,
};
