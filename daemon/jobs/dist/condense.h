/* dist with the method "precomputed": X holds distances, and the result is those as a condensed
 * vector, which every job knows to be distances. */
#pragma once

#include "jobs/api/job.h"

bool pbd_is_condensing(const pbd_plan *plan);
bool pbd_condense_plan(pbd_plan *plan, pbd_error *err);
bool pbd_condense_run(pbd_task *task, pbd_context *ctx);
