/* The names of an ordination's axes, which every interface shows. */
#pragma once

#include "jobs/api/job.h"

/* Labels the columns of the first result "PC1", "PC2" and so on, for a prefix of up to 8 bytes.
 * Call it once the plan has its scratch. The names become the plan's state. */
bool pbd_name_axes(pbd_plan *plan, const char *prefix, pbd_error *err);
