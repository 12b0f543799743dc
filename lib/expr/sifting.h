/* A few order statistics of long slices, without putting a slice in one place. After Floyd and
 * Rivest: a sample tells which bands of values almost surely enclose the wanted ranks, and one pass
 * counts what lies below each band and keeps what lies inside. Only that is exchanged and selected
 * from. Where a band misses, which the counts show, another sample is taken. */
#pragma once

#include "expr/graph.h"
#include "expr/kernels.h"

/* Whether the node is a SELECT that is quicker done so. */
bool pbd_can_sift(const pbd_graph *graph, int node);

/* The elements from `low` to `high`, of one slice. */
typedef struct {
    int64_t below, at_low, inside, at_high; /* in the order of their values */
    int64_t overflows;
} pbd_band_counts;

typedef struct {
    pbd_number low, high;
    pbd_band_counts counts;
    void *elements;   /* those inside; NaN is among them */
    int64_t capacity; /* 0 after the slice's last band */
    int64_t squeezed; /* so many of the first elements equal neither end */
} pbd_band;

/* A band needs room for a row of a tile and this many elements more. */
enum { PBD_BAND_SLACK = 16 };

typedef struct {
    /* Adds each row of a tile to its bands: `out` is a pbd_band, and a row has `out_row` of them.
     */
    pbd_tile_kernel *sift;
    /* Counts the elements that equal an end, and no longer keeps them. */
    void (*squeeze)(pbd_band *band);
} pbd_band_kernels;

const pbd_band_kernels *pbd_band_kernels_for(pbd_isa isa, pbd_type type);
