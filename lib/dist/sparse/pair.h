/* The arithmetic of the metrics on sparse points. */
#pragma once

#include "dist/sparse/sparse.h"

#include <float.h>
#include <math.h>

/* Moves a zeroed `piece` on through `count` entries, and yields between two pieces. If the work has
 * stopped, the loop may end with any result: the caller's next yield point fails too. */
static inline bool pbd_next_piece(pbd_range *piece, int64_t count, pbd_context *ctx)
{
    *piece = (pbd_range){piece->end, pbd_min(piece->end + PBD_YIELD_EVERY, count)};
    return piece->begin < count && (piece->begin == 0 || pbd_yield(ctx));
}

/* What is summed over the features. */
typedef enum {
    PBD_NO_TERM,
    PBD_SQUARED_DIFFERENCE,
    PBD_ABSOLUTE_DIFFERENCE,
    PBD_ONE_IS_ZERO,
    PBD_UNEQUAL,
    PBD_POWER,
    PBD_RATIO,      /* of canberra */
    PBD_DIVERGENCE, /* of jensenshannon */
    /* Not a sum. A point's peak is its greatest magnitude. A pair is at the larger of its two
     * peaks, unless the points share every feature at which that peak occurs. */
    PBD_PEAK,
} pbd_term;

pbd_term pbd_term_of(const pbd_metric *metric);

/* The distance of any two ordinary points that share no feature, or NaN if it depends on them. */
double pbd_disjoint_distance(const pbd_metric *metric);

/* For a metric that has such a distance: an ordinary point can be within `bound` of another only if
 * their overlap exceeds this, or if disjoint points are too. It is never negative. The point has
 * the own sum `own`, and the other at least `least_own`. */
float pbd_overlap_threshold(const pbd_metric *metric, double bound, double own, double least_own);

/* Whether a point is ordinary: neither empty, nor of a size at which its sums need care. */
static inline bool pbd_is_ordinary(const pbd_metric *metric, const pbd_sparse_points *points,
                                   int64_t point)
{
    const double own = points->own[point];
    return points->backgrounds[point] == 0 && own < 0x1p800 &&
           (own > 0x1p-800 || metric->formula == PBD_DOT);
}

/* R's canberra is scaled by the features that either point has. So after the overlaps with all
 * columns come those of PBD_ONE_IS_ZERO. */
static inline bool pbd_counts_shared(const pbd_metric *metric)
{
    return metric->formula == PBD_CANBERRA && metric->rule.two_zeros_are_a_gap;
}

/* By how much the own terms of two values, which are not 0, exceed their term together. `given` is
 * the power, or the pair's peak. */
static inline double pbd_overlap(pbd_term term, double x, double y, double given)
{
    switch (term) {
    case PBD_SQUARED_DIFFERENCE:
        return 2 * x * y;
    case PBD_ABSOLUTE_DIFFERENCE:
        return (x < 0) != (y < 0) ? 0 : 2 * (fabs(x) < fabs(y) ? fabs(x) : fabs(y));
    case PBD_ONE_IS_ZERO:
        return 2;
    case PBD_UNEQUAL:
        return 1 + (x == y);
    case PBD_POWER:
        return (pow(fabs(x), given) + pow(fabs(y), given)) - pow(fabs(x - y), given);
    case PBD_RATIO:
        return 2 - fabs(x - y) / (fabs(x) + fabs(y));
    case PBD_DIVERGENCE:
        return x > DBL_MIN && y > DBL_MIN ? x * log1p(y / x) + y * log1p(x / y) : 0;
    default:
        return fabs(x - y) > given ? INFINITY : (double)((fabs(x) == given) + (fabs(y) == given));
    }
}

/* Whether the kernel's `add` has this term. */
static inline bool pbd_term_adds_densely(pbd_term term)
{
    return term == PBD_SQUARED_DIFFERENCE || term == PBD_ABSOLUTE_DIFFERENCE ||
           term == PBD_ONE_IS_ZERO;
}

/* The distance from all the entries of both points, whatever their values. If the job stops
 * meanwhile, it is any number. */
double pbd_sparse_distance(const pbd_metric *metric, const pbd_sparse_points *rows, int64_t row,
                           const pbd_sparse_points *columns, int64_t column, pbd_context *ctx);

/* A table holds this many rows densely, as [feature][row]. */
enum { PBD_TABLE_ROWS = 16 };

/* Whether such tables are faster than an inverted index. */
bool pbd_sparse_suits_table(const pbd_metric *metric, const pbd_sparse_points *rows);

/* Some columns, and their overlaps with a row. */
typedef struct {
    int64_t count;
    int32_t columns[PBD_SWEEP_COLUMNS];
    double overlaps[PBD_SWEEP_COLUMNS];
} pbd_overlap_list;

typedef struct {
    /* Writes [row][column] the products of a table with the columns from `first` on. */
    void (*multiply)(const double *table, const pbd_sparse_points *columns, int64_t first,
                     double *products);
    /* Adds the overlap of `x` with each wanted value, which is 0 with a 0 if `x` is finite. */
    void (*add)(pbd_term term, double x, const double *values, pbd_range wanted, double *overlaps);
    /* Turns the overlaps of a row with some columns into distances. */
    void (*finish)(const pbd_metric *metric, const pbd_sparse_points *rows, int64_t row,
                   const pbd_sparse_points *columns, pbd_range wanted, const double *overlaps,
                   double *distances, pbd_context *ctx);
    /* The same for listed columns, if the row's background is 0 and there is one set of overlaps.
     */
    void (*finish_listed)(const pbd_metric *metric, const pbd_sparse_points *rows, int64_t row,
                          const pbd_sparse_points *columns, const pbd_overlap_list *listed,
                          double *distances, pbd_context *ctx);
    /* Zeroes the overlaps of some columns, and appends to `passed` those that exceeded the row's
     * threshold or their own. It may read a vector beyond the last of the `thresholds`. */
    void (*filter)(double *overlaps, const float *thresholds, float threshold, pbd_range columns,
                   pbd_overlap_list *passed);
} pbd_sparse_kernel;

const pbd_sparse_kernel *pbd_sparse_kernel_for(pbd_isa isa);
