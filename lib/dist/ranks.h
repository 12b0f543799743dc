/* The ranks of a point's values. */
#pragma once

#include <stdint.h>

enum { PBD_RANK_ROOM = 24 }; /* bytes for each value */

/* Ranks count from 1, and ties share their average. One NaN makes all ranks NaN. `ranks` may be
 * `values`. */
void pbd_rank(double *ranks, const double *values, int64_t count, void *room);
