/* What the whole operators do to a stretch of a vector that is spread over workers. No kernel here
 * asks for leave, so its caller keeps the stretches short. */
#pragma once

#include "expr/graph.h"

/* Kernels that keep some elements may write this many more. */
enum { PBD_OVERRUN = 16 };

typedef struct {
    void (*reverse)(void *to, const void *from, int64_t count);
    /* Publishes the values whose `keep` is not 0, and returns their number. */
    int64_t (*pack)(void *to, const void *values, const void *keep, int64_t count);
    /* Publishes into `low` those below the pivot, or equal to it, and returns their number. */
    int64_t (*split)(void *low, void *high, const void *from, int64_t count, pbd_number pivot,
                     bool or_equal);
    /* Integers that are ordered as the values are. NaNs come last, in the order of their positions,
     * of which `first` is that of from[0]. */
    void (*keys)(int64_t *keys, const void *from, int64_t count, int64_t first);
    /* CUMSUM, CUMMIN or CUMMAX of one leaf. `carry` is an f64 or an i64, and stands for all that
     * came before. A float's sum starts afresh and is added to it. False if an integer overflows.
     */
    bool (*running)(pbd_op op, void *to, const void *from, int64_t count, pbd_number *carry);
    /* The carry after leaves, from the one that each gives when it comes first. */
    pbd_number (*carry)(pbd_op op, const pbd_number *leaves, int64_t count);
} pbd_share_kernels;

const pbd_share_kernels *pbd_share_kernels_for(pbd_isa isa, pbd_type type);
