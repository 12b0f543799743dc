/* Distances that a job is given as its first input, in place of points: a condensed vector, a
 * symmetric matrix or the triples of dist, of any element type. The job reads them as a condensed
 * vector of floats. */
#pragma once

#include "jobs/api/job.h"

typedef struct {
    /* From pbd_given_plan. */
    pbd_dim points;
    pbd_array condensed; /* without labels; f32 for f32, and otherwise f64 */
    int64_t scratch;     /* bytes that it holds while open, on all workers together */
    bool is_copied;

    pbd_part triangle; /* from pbd_given_open */
} pbd_given;

/* `metric` may be NULL. */
bool pbd_says_precomputed(const Pbd__Metric *metric);

/* Whether the first input is known to be distances, or `metric` says so. That may be NULL. */
bool pbd_is_given(const pbd_plan *plan, const Pbd__Metric *metric);

/* The job has `others` inputs of its own after the distances. */
bool pbd_given_plan(pbd_given *given, const pbd_plan *plan, const Pbd__Metric *metric,
                    bool by_columns, int others, pbd_error *err);

/* Collective: checks a matrix for symmetry. It must be closed even if this fails. */
bool pbd_given_open(pbd_given *given, const pbd_task *task, pbd_context *ctx);
void pbd_given_close(pbd_given *given);
