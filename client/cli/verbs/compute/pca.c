/* pbdctl pca: each row's coordinates. An archive also gets the components and their variances. */
#include "jobs/axes.h"
#include "pictures/pictures.h"

enum { TOTAL = 5 };

static const char *const members[] = {"coordinates", "eigenvalues",     "components", "centre",
                                      "scale",       [TOTAL] = "total", NULL};

static bool present(pbd_verb_job *job, pbd_error *err)
{
    return pbd_axes_present(job, &(pbd_axes_form){"PC", members, TOTAL}, err);
}

static bool perform(pbd_verb_job *job, pbd_error *err)
{
    if (pbd_output_is_document(job->command, job->command->verb) &&
        !pbd_command_option(job->command, "k"))
        pbd_verb_job_set(job, PBD_INTEGER_OPTION("k", 2));
    return pbd_colour_check(job->command, err) && pbd_verb_job_complete(job, err);
}

static const pbd_option options[] = {
    {"k", "K", "The number of components (default: all)", .letter = 'k', .takes = PBD_TAKES_INTEGER,
     .sets = "k"},
    {"scale", .help = "Divide each column by its standard deviation", .sets = "scale"},
    {"no-centre", .help = "Do not subtract each column's mean", .sets = "uncentred"},
    {"by", "rows|columns", .help = "What is placed (default: rows)"},
    {0},
};

const pbd_verb pbd_verb_pca = {
    .name = "pca",
    .operands = "X",
    .summary = "Each row's coordinates on the principal components",
    .example = "pbdctl pca cells.npz -k 50 --scale -o axes.npz",
    .options = {options, pbd_colour_options, pbd_strategy_options, PBD_JOB_OPTIONS},
    .run = pbd_job_verb_run,
    .kind = "pca",
    .documents = {PBD_PICTURE_EXTENSIONS},
    .perform = perform,
    .present = present,
};
