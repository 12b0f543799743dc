/* Running a job that measures distances. */
#pragma once

#include "run.h"

typedef struct {
    Pbd__Job spec;
    Pbd__Metric **metric;     /* where the spec names its metric */
    const pbd_dataset *x, *y; /* `y` may be NULL */
    int result_count;
    const pbd_target *targets;
} pbd_metric_job;

/* Completes the job with the metric and its parameter, and runs it as pbd_run does. */
bool pbd_run_with_metric(pbd_metric_job job, const pbd_metric_options *options,
                         pbd_dataset **results, pbd_error *err);
