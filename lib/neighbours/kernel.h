/* What measuring asks of the vector code. */
#pragma once

#include "neighbours/measure.h"

enum { PBD_SORT_SLACK = 32 }; /* places after the last, which a sort may read and write */

typedef struct {
    /* Offers the distances of `row` to at most PBD_SWEEP_COLUMNS columns to its list and, in a
     * mutual search, to theirs. */
    void (*offer_line)(const pbd_search *search, const pbd_point_block *rows, int64_t row,
                       pbd_subset columns, const void *distances);
    /* Offers each pick to its row's list. */
    void (*offer_picks)(const pbd_picks *picks, const void *distances);
    /* Shows some features of the differences of some picks, in `buffer`. */
    pbd_view (*subtract)(const pbd_picks *picks, pbd_range some, pbd_range features, void *buffer);
    /* By distance and then by index, which is as wide. `spare` is as large as both arrays. */
    void (*sort)(void *distances, void *indices, int64_t count, void *spare);
} pbd_offer_kernel;

const pbd_offer_kernel *pbd_offer_kernel_for(pbd_type type, pbd_isa isa);
