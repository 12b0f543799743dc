/* order by a counting sort, for keys that span few values. Both calls are collective. */
#pragma once

#include "distributed/global_op.h"

/* The keys of a member's elements, in a range of a vector. */
typedef struct {
    const int64_t *keys;
    pbd_range places;
    int64_t least, span; /* of all members' keys; a span of 0 means that it is too wide */
} pbd_counted_keys;

bool pbd_counting_find_span(pbd_counted_keys *counted, const pbd_global_op *op);

/* Writes the positions, from 1, at the start of `out`, which may be where the keys are. */
bool pbd_counting_order(const pbd_counted_keys *counted, pbd_global_op *op);
