/* When a matrix of distances counts as symmetric. */
#pragma once

#include "pbd/types.h"

/* Its two halves may differ by this part of a great distance in it. That is what rounding leaves of
 * the distance between near points, where it comes from inner products. */
static inline double pbd_symmetry_tolerance(pbd_type type)
{
    return type == PBD_F32 ? 1e-4 : 1e-7;
}
