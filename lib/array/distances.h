/* A matrix of distances: where its rows lie in the condensed order, and when it is symmetric. */
#pragma once

#include "pbd/types.h"

/* The pairs that come before those of a point with the later points. */
static inline int64_t pbd_pairs_before(int64_t points, int64_t point)
{
    return point * (2 * points - point - 1) / 2;
}

/* The two halves may differ by this part of a great distance in it. That is what rounding leaves of
 * the distance between near points, where it comes from inner products. */
static inline double pbd_symmetry_tolerance(pbd_type type)
{
    return type == PBD_F32 ? 1e-4 : 1e-7;
}
