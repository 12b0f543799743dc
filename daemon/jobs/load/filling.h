/* Filling the job's first result from the file. Both functions are collective, and take the second
 * half of the job's progress. */
#pragma once

#include "jobs/load/opening.h"

bool pbd_load_dense(pbd_team_file *file, const pbd_part *part, pbd_context *ctx);
bool pbd_load_sparse(pbd_team_file *file, const pbd_array *array, pbd_vector *result,
                     pbd_context *ctx);
