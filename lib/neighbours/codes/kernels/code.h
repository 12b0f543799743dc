/* What the kernels of the codes share. */
#pragma once

#include "neighbours/codes/codes.h"
#include "simd/lanes.h"

/* The u of codes.h. */
#define ROUNDING 0x1p-24F

#define code_point PBD_KERNEL(pbd_code_point)
bool code_point(pbd_codes *codes, int64_t place, pbd_view point, bool as_row);

#define scout_rows PBD_KERNEL(pbd_scout_rows)
void scout_rows(const pbd_sifting *s, int64_t first, pbd_range rows, int64_t columns);
