/* pbdctl apply: a function of each slice along some dimensions, as R's apply. */
#include "jobs/arguments.h"

#include <stdlib.h>

static bool read_margin(const char *text, int64_t *margin, size_t *count, pbd_error *err)
{
    for (const char *at = text; *count < PBD_MAX_DIMS; at++) {
        char *end;
        long dim = strtol(at, &end, 10);
        if (dim < 1 || dim > PBD_MAX_DIMS || (*end && *end != ','))
            break;
        margin[(*count)++] = dim - 1;
        if (!*(at = end))
            return true;
    }
    return pbd_fail(err, PBD_USAGE, "--margin lists dimensions from 1, as in 1 or 1,3; not \"%s\"",
                    text);
}

static bool perform(pbd_verb_job *job, pbd_error *err)
{
    int64_t margin[PBD_MAX_DIMS];
    size_t count = 0;
    const char *dims = pbd_command_option(job->command, "margin");
    if (!dims || !pbd_command_option(job->command, "fun"))
        return pbd_fail(err, PBD_USAGE,
                        "apply needs --margin and --fun, as in --margin 1 --fun median");
    if (!read_margin(dims, margin, &count, err))
        return false;
    pbd_verb_job_set(job, PBD_INTEGERS_OPTION("margin", margin, count));
    return pbd_verb_job_complete(job, err);
}

static const pbd_option options[] = {
    {"margin", "DIMS",
     .help = "The dimensions that are kept: 1 for rows, 2 for columns, or as in 1,3"},
    {"fun", "EXPR", "A function of the slice x, in R: median, or 'max(x) - min(x)'",
     .sets = "function"},
    {0},
};

const pbd_verb pbd_verb_apply = {
    .name = "apply",
    .operands = "X",
    .summary = "A function of each row, column or slice of X",
    .example = "pbdctl apply counts.csv --margin 2 --fun 'x / sum(x)'",
    .options = {options, pbd_argument_options, pbd_strategy_options, PBD_JOB_OPTIONS},
    .run = pbd_job_verb_run,
    .kind = "apply",
    .perform = perform,
};
