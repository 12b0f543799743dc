/* What the plans of these operators have in common. */
#pragma once

#include "jobs/program/operator.h"

extern const pbd_job_kind pbd_select_operator, pbd_elements_operator, pbd_replace_operator,
    pbd_replace_elements_operator, pbd_bind_operator, pbd_aperm_operator, pbd_as_sparse_operator,
    pbd_as_dense_operator, pbd_which_operator, pbd_thin_operator;

/* Plans the one result. Its elements have moved, so they are plain values and no longer pairs of
 * points. */
bool pbd_plan_result(pbd_plan *plan, const pbd_array *array, bool sparse, pbd_error *err);

/* Zeroed room for labels of the result, which the plan owns as its state. */
bool pbd_result_labels(pbd_plan *plan, pbd_labels *labels, int64_t size, pbd_error *err);
