#include "comparison.h"

#include "dist/methods.h"
#include "input.h"

#include <string.h>

const pbd_option pbd_comparison_options[] = {
    {"method", "NAME", "One of:" PBD_METHOD_NAMES " (default: euclidean)", 0},
    {"p", "P", "The power of minkowski (default: 2)", 0},
    {"weights", "W", "A file or @name with a weight for each feature", 0},
    {"variances", "V", "For seuclidean, the variance of each feature (default: the data's)", 0},
    {"inverse-covariance", "VI", "For mahalanobis (default: that of the data)", 0},
    {"by", "rows|columns", "What is compared (default: rows)", 0},
    {0},
};

static bool open_parameter(pbd_command *command, const char *option, const pbd_dataset **dataset,
                           pbd_error *err)
{
    const char *operand = pbd_command_option(command, option);
    return !operand || (*dataset = pbd_input_open(command, operand, err));
}

bool pbd_compared_open(pbd_command *command, pbd_compared *compared, pbd_error *err)
{
    static const char *const margins[] = {"rows", "columns", NULL};
    *compared = (pbd_compared){.metric = {.method = pbd_command_option(command, "method"),
                                          .has_p = pbd_command_option(command, "p") != NULL}};
    pbd_metric_options *metric = &compared->metric;
    int margin = 0;
    if (!pbd_command_number(command, "p", &metric->p, err) ||
        !pbd_command_choice(command, "by", margins, &margin, err))
        return false;
    if (metric->has_p && (!metric->method || strcmp(metric->method, "minkowski") != 0))
        return pbd_fail(err, PBD_USAGE, "--p is the power of minkowski: add --method minkowski");
    compared->by_columns = margin == 1;
    return open_parameter(command, "weights", &metric->weights, err) &&
           open_parameter(command, "variances", &metric->variances, err) &&
           open_parameter(command, "inverse-covariance", &metric->inverse_covariance, err) &&
           (compared->x = pbd_input_open(command, command->operands[0], err)) &&
           (command->operand_count == 1 ||
            (compared->y = pbd_input_open(command, command->operands[1], err)));
}

void pbd_compared_close(pbd_compared *compared)
{
    pbd_release(compared->x);
    pbd_release(compared->y);
    pbd_release((pbd_dataset *)compared->metric.weights);
    pbd_release((pbd_dataset *)compared->metric.variances);
    pbd_release((pbd_dataset *)compared->metric.inverse_covariance);
}
