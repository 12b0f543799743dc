/* Comparing dense points that are mostly zeros as sparse points. */
#pragma once

#include "jobs/metric/comparison.h"

/* Collective: sets `by_entries` if the inputs are dense and have so few entries that this is much
 * faster than the job's dense way, which is `speed` times as fast as the tile loop. The choice
 * depends on that, the inputs and the metric alone. Opening makes it, unless it has been made. */
bool pbd_comparison_settle(pbd_comparison *comparison, const pbd_task *task, double speed,
                           pbd_context *ctx);

/* Takes the choice of another comparison of the same points, so that both give the same bits. */
void pbd_comparison_settle_as(pbd_comparison *comparison, const pbd_comparison *other);
