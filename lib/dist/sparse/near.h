/* Sparse distances for a search, in time that follows the pairs that share a feature.
 *
 * Two points that share none are disjoint. Many metrics put all disjoint pairs at one distance, so
 * a search needs only the few of them that can still enter a list. Of the other pairs it needs
 * those whose overlap exceeds a threshold, which rises as the lists fill. */
#pragma once

#include "dist/sparse/sparse.h"

/* What keeps the neighbours. Side 0 is the rows, and side 1 the columns. */
typedef struct {
    void *self;
    int64_t most_ties; /* a row has no use for more at one distance than the first so many */
    bool symmetric;    /* columns take rows too */
    bool wants_nan;
    /* The distance beyond which a point takes no neighbour; for dot, the product below which. */
    double (*bound)(void *self, int side, int64_t point);
    /* Whether a point may take `other`, or a later point of that side, at this distance. */
    bool (*wants)(void *self, int side, int64_t point, int64_t other, double distance);
    /* Takes a row's distances to at most PBD_SWEEP_COLUMNS columns: those that are `listed`, in any
     * order, or else those from `first` on. They are for the columns too if `mutual` is set. */
    void (*take)(void *self, int64_t row, int64_t first, const int32_t *listed, int64_t count,
                 const double *distances, bool mutual);
} pbd_sparse_collector;

/* Whether the metric is such a one. */
bool pbd_sparse_skips_pairs(const pbd_metric *metric);

/* The points up to which a larger block may be faster, if a point has this many entries, from 1. */
int64_t pbd_sparse_near_points(const pbd_metric *metric, int64_t entries, int64_t features);

/* pbd_sparse_run for a block that starts at the first pair, but it may leave out pairs that the
 * collector does not want. The pairs go either to the collector or, all, to the work's consumer.
 * If `rows` is `columns`, the collector is symmetric, and ignores a point's distance to itself. */
bool pbd_sparse_run_near(const pbd_dist_work *work, const pbd_pair_block *block,
                         const pbd_sparse_points *rows, const pbd_sparse_points *columns,
                         const pbd_sparse_collector *collector, pbd_context *ctx);
