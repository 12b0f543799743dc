/* Lists the options of a metric, and refuses those that do not go together. */
#include "jobs/metric.h"

#include "dist/methods.h"
#include "input/read_options.h"

#include <string.h>

#define PARAMETER(name) .takes = PBD_TAKES_ARRAY, .sets = "metric.parameter", .to = (name)

const pbd_option pbd_metric_option_list[] = {
    {"method", "NAME",
     "One of:" PBD_METHOD_NAMES " (default: euclidean). Or precomputed: X holds the distances",
     .sets = "metric.method"},
    {"p", "P", "The power of minkowski (default: 2)", .takes = PBD_TAKES_NUMBER,
     .sets = "metric.p"},
    {"weights", "W", "A file or @name with a weight for each feature", PARAMETER("weights")},
    {"variances", "V", "For seuclidean, the variance of each feature (default: the data's)",
     PARAMETER("variances")},
    {"inverse-covariance", "VI", "For mahalanobis (default: that of the data)",
     PARAMETER("inverse_covariance")},
    {"by", "rows|columns", .help = "What is compared (default: rows)"},
    {0},
};

pbd_dim pbd_points_of(const pbd_command *command, const pbd_array *x)
{
    const bool is_given = pbd_input_is_precomputed(command);
    if (x->content == PBD_CONDENSED || (is_given && x->content == PBD_TRIPLES))
        return x->points[0];
    if (is_given)
        return x->ndim == 2 && x->dims[0].length == x->dims[1].length
                   ? x->dims[!x->dims[0].labels.size]
                   : (pbd_dim){0};
    const char *by = pbd_command_option(command, "by");
    const int margin = by && strcmp(by, "columns") == 0;
    return margin < x->ndim ? x->dims[margin] : (pbd_dim){.length = 1};
}

bool pbd_metric_read(pbd_verb_job *job, pbd_error *err)
{
    static const char *const margins[] = {"rows", "columns", NULL};
    const pbd_command *command = job->command;
    const char *method = pbd_command_option(command, "method");
    int margin = 0, parameters = 0;
    if (!pbd_command_choice(command, "by", margins, &margin, err))
        return false;
    if (margin)
        pbd_verb_job_set(job, PBD_TEXT_OPTION("by_columns", "true"));
    if (pbd_command_option(command, "p") && (!method || strcmp(method, "minkowski") != 0))
        return pbd_fail(err, PBD_USAGE, "--p is the power of minkowski: add --method minkowski");
    for (const pbd_option *option = pbd_metric_option_list; option->name; option++)
        parameters += option->takes == PBD_TAKES_ARRAY && pbd_command_option(command, option->name);
    return parameters < 2 ||
           pbd_fail(err, PBD_USAGE,
                    "give only one of weights, variances and an inverse covariance");
}
