/* Lists the options of a metric, and refuses those that do not go together. */
#include "jobs/metric.h"

#include "dist/methods.h"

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
