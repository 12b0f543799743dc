/* What the job's first run finds out about a file, and the plan that follows from it. */
#pragma once

#include "jobs/load/opening.h"

/* Collective: makes the task's finding. */
bool pbd_load_describe(pbd_team_file *file, pbd_task *task, pbd_context *ctx);

/* Plans the results from that finding. */
bool pbd_load_plan_results(pbd_plan *plan, pbd_error *err);

/* Fails unless this worker's reader gives the array that was planned. */
bool pbd_load_check_reader(const pbd_team_file *file, const pbd_task *task, pbd_error *err);
