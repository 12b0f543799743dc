/* Labels are only on rank 0, so its plan passes those of the inputs to the workers as a finding. */
#pragma once

#include "jobs/api/job.h"

/* Does nothing on a worker, whose inputs have no labels. */
bool pbd_save_pass_labels(pbd_plan *plan, pbd_error *err);

/* The description of an input, with the labels that were passed. It borrows them from the plan. */
pbd_array pbd_save_labelled(const pbd_plan *plan, int input);
