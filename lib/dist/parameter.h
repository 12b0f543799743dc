/* Completing a metric with its parameter. Each function rewrites the values that it is given, which
 * the metric then points to. */
#pragma once

#include "dist/metric.h"

/* These are used as they are. */
void pbd_metric_set_factors(pbd_metric *metric, const double *factors, int64_t features);

bool pbd_metric_set_weights(pbd_metric *metric, double *weights, int64_t features, pbd_error *err);
bool pbd_metric_set_variances(pbd_metric *metric, double *variances, int64_t features,
                              pbd_error *err);

/* `units` has room for a value for each feature. */
void pbd_metric_set_inverse_covariance(pbd_metric *metric, double *matrix, double *units,
                                       int64_t features);
