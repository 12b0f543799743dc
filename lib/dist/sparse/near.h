/* Sparse distances for a search, in time that follows the pairs that share a feature.
 *
 * Two points that share none are strangers. Many metrics put all strangers at one distance, so a
 * search needs only the few of them that can still enter a list. */
#pragma once

#include "dist/sparse/sparse.h"

typedef struct {
    void *self;
    int64_t strangers; /* a row has no use for more than so many, those of the first columns */
    bool wants_nan;
    /* Whether a row may take a column at this distance. */
    bool (*row_wants)(void *self, int64_t row, double distance);
    /* Whether a column may take this row, or a later one, at this distance. */
    bool (*column_wants)(void *self, int64_t column, int64_t row, double distance);
    /* Takes a row's distances to at most PBD_SWEEP_COLUMNS columns, which come in any order. */
    void (*take)(void *self, int64_t row, const int32_t *columns, int64_t count,
                 const double *distances);
} pbd_sparse_seeker;

/* pbd_sparse_run for a block that starts at the first pair, but it may leave out pairs that the
 * seeker does not want. Each row goes either to the seeker or, whole, to the work's consumer. */
bool pbd_sparse_run_near(const pbd_dist_work *work, const pbd_pair_block *block,
                         const pbd_sparse_points *rows, const pbd_sparse_points *columns,
                         const pbd_sparse_seeker *seeker, pbd_context *ctx);
