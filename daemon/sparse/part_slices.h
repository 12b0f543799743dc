/* Slices (slices.h) of a dense array that is mostly zeros. Here -0 counts as a zero. */
#pragma once

#include "sparse/slices.h"

/* Counts this worker's values that are not zero. It may stop once there are more than `most`. */
bool pbd_part_count_entries(const pbd_part *part, int64_t most, int64_t *count, pbd_context *ctx);

/* Collective: pbd_slices_redistribute, for the values that are not zero. */
bool pbd_slices_of_part(pbd_team *team, const pbd_part *part, pbd_slices *slices, pbd_context *ctx);
