/* Comparing dense points that are mostly zeros as sparse points. */
#pragma once

#include "jobs/metric/comparison.h"

/* Collective, before the comparison is opened: sets `by_entries` if the inputs are dense and have
 * so few entries that this is much faster. Its problem must then be made anew. The choice depends
 * on the inputs and the metric alone. */
bool pbd_comparison_try_entries(pbd_comparison *comparison, const pbd_task *task, pbd_context *ctx);
