/* Distances between sparse points, from their own sums and their overlaps (sparse/sparse.h). */
#include "dist/dense/kernels/finishes.h"
#include "dist/sparse/pair.h"

/* A sum is trusted if its rounding errors cannot reach 5e-13 of it, and no term that matters can
 * have vanished. */
#define ERROR_OVER_TOLERANCE (ELEM_EPSILON / 2 / 5e-13)
#define LEAST_TRUSTED 0x1p-900

/* `x` and `y` are the own sums. */
PBD_INLINE vec distances_from(const pbd_metric *metric, vec x, vec y, vec overlap, double features)
{
    const vec sum = (x + y) - overlap, both = overlap * 0.5;
    switch (metric->formula) {
    case PBD_EUCLIDEAN:
        return vec_sqrt(sum);
    case PBD_SQEUCLIDEAN:
    case PBD_MANHATTAN:
    case PBD_CANBERRA:
        return sum;
    case PBD_MINKOWSKI:
        return vec_raise(vec_abs(sum), vec_splat(1 / metric->power));
    case PBD_MAXIMUM:
        return vec_max(x, y);
    case PBD_JENSENSHANNON:
        return vec_sqrt(sum / 2);
    case PBD_COSINE:
        return cosine_distance(sum);
    case PBD_CHORD:
        return chord_distance(sum);
    case PBD_RUZICKA:
    case PBD_KULCZYNSKI:
    case PBD_HORN:
        return overlap_distance(metric->formula, both, x, y);
    case PBD_BRAYCURTIS:
        return sum / (x + y);
    case PBD_HAMMING:
        return sum / features;
    case PBD_DOT:
        return both;
    default:
        return presence_distance(metric->formula, both, x - both, y - both,
                                 features - (sum + both));
    }
}

PBD_INLINE vec load(const double *from, int64_t lanes)
{
    return lanes == LANES ? vec_load(from) : vec_load_first(from, lanes);
}

PBD_INLINE void store(double *to, vec values, int64_t lanes)
{
    if (lanes == LANES)
        vec_store(to, values);
    else
        vec_store_first(to, values, lanes);
}

/* Returns a bit for each lane whose distance may have cancelled or overflowed, and so must be
 * summed directly. */
PBD_INLINE unsigned finish_vector(const pbd_metric *metric, const pbd_sparse_points *rows,
                                  int64_t row, const pbd_sparse_points *columns, int64_t at,
                                  int64_t lanes, const double *overlaps, double *distances)
{
    const double features = (double)rows->features;
    const vec x = vec_splat(rows->own[row]), y = load(columns->own + at, lanes);
    const vec shared = load(overlaps + at, lanes);
    vec overlap = shared;
    if (rows->backgrounds[row] != 0)
        overlap -= rows->backgrounds[row] * load(columns->backgrounds + at, lanes) * (2 * features);
    vec result = distances_from(metric, x, y, overlap, features);
    if (pbd_counts_shared(metric))
        result /= ((x + y) - load(overlaps + columns->count + at, lanes) / 2) / features;
    store(distances, result, lanes);
    if (pbd_metric_counts_bits(metric))
        return 0;
    if (metric->formula == PBD_DOT) /* Nothing is subtracted, so only overflow is to fear. */
        return vec_bits(2 * (x + y) == INFINITY) & ((1U << lanes) - 1);
    const vec x_size = vec_splat(rows->sizes[row]), y_size = load(columns->sizes + at, lanes);
    const vec error = 8 * (x + y) + vec_min(x_size, y_size) * vec_abs(shared);
    const ivec overflows = (x + y == INFINITY) | ((x + y) - overlap == INFINITY);
    const ivec doubtful =
        metric->formula == PBD_MAXIMUM
            ? overlap >= vec_select(x >= y, x_size, (vec){0}) + vec_select(y >= x, y_size, (vec){0})
            : (x + y) - overlap <= error * ERROR_OVER_TOLERANCE + LEAST_TRUSTED;
    return vec_bits(doubtful | overflows) & ((1U << lanes) - 1);
}

static void finish(const pbd_metric *metric, const pbd_sparse_points *rows, int64_t row,
                   const pbd_sparse_points *columns, pbd_range wanted, const double *overlaps,
                   double *distances, pbd_context *ctx)
{
    const pbd_metric held = *metric;
    const pbd_sparse_points x = *rows, y = *columns;
    for (int64_t at = wanted.begin; at < wanted.end; at += LANES, distances += LANES) {
        unsigned doubtful =
            at + LANES <= wanted.end
                ? finish_vector(&held, &x, row, &y, at, LANES, overlaps, distances)
                : finish_vector(&held, &x, row, &y, at, wanted.end - at, overlaps, distances);
        for (; doubtful; doubtful &= doubtful - 1) {
            int lane = __builtin_ctz(doubtful);
            distances[lane] = pbd_sparse_distance(metric, rows, row, columns, at + lane, ctx);
        }
    }
}

static void finish_listed(const pbd_metric *metric, const pbd_sparse_points *rows, int64_t row,
                          const pbd_sparse_points *columns, const pbd_overlap_list *listed,
                          double *distances, pbd_context *ctx)
{
    const int64_t count = listed->count;
    double own[PBD_SWEEP_COLUMNS], sizes[PBD_SWEEP_COLUMNS];
    for (int64_t i = 0; i < count; i++) {
        own[i] = columns->own[listed->columns[i]];
        sizes[i] = columns->sizes[listed->columns[i]];
    }
    const pbd_metric held = *metric;
    const pbd_sparse_points x = *rows,
                            y = {.own = own, .sizes = sizes, .backgrounds = columns->backgrounds};
    for (int64_t at = 0; at < count; at += LANES) {
        const int64_t lanes = pbd_min(LANES, count - at);
        unsigned doubtful =
            finish_vector(&held, &x, row, &y, at, lanes, listed->overlaps, distances + at);
        for (; doubtful; doubtful &= doubtful - 1) {
            const int64_t i = at + __builtin_ctz(doubtful);
            distances[i] = pbd_sparse_distance(metric, rows, row, columns, listed->columns[i], ctx);
        }
    }
}

static void filter(double *overlaps, const float *thresholds, float threshold, pbd_range columns,
                   pbd_overlap_list *passed)
{
    int64_t count = passed->count;
    for (int64_t at = columns.begin; at < columns.end; at += LANES) {
        const int64_t lanes = pbd_min(LANES, columns.end - at);
        const vec overlap = load(overlaps + at, lanes);
        const vec least = vec_min(vec_load_floats(thresholds + at), vec_splat(threshold));
        for (unsigned bits = vec_bits(overlap > least); bits; bits &= bits - 1) {
            const int64_t column = at + __builtin_ctz(bits);
            passed->columns[count] = (int32_t)column;
            passed->overlaps[count++] = overlaps[column];
        }
        store(overlaps + at, (vec){0}, lanes);
    }
    passed->count = count;
}

/* The same bits as pbd_overlap. */
PBD_INLINE vec overlap_of(pbd_term term, double x, vec y)
{
    if (term == PBD_SQUARED_DIFFERENCE)
        return 2 * x * y;
    if (term == PBD_ONE_IS_ZERO)
        return vec_select(y != 0, vec_splat(2), (vec){0});
    return vec_max(vec_min(y * (x < 0 ? -2.0 : 2.0), vec_splat(2 * fabs(x))), (vec){0});
}

PBD_INLINE void add_lanes(pbd_term term, double x, const double *values, int64_t lanes,
                          double *overlaps)
{
    store(overlaps, load(overlaps, lanes) + overlap_of(term, x, load(values, lanes)), lanes);
}

/* Whole vectors start at multiples of their length, and so lie within cache lines. */
PBD_INLINE void add_term(pbd_term term, double x, const double *values, pbd_range wanted,
                         double *overlaps)
{
    int64_t at = pbd_min(pbd_round_up(wanted.begin, LANES), wanted.end);
    add_lanes(term, x, values + wanted.begin, at - wanted.begin, overlaps + wanted.begin);
#pragma GCC unroll 4
    for (; at + LANES <= wanted.end; at += LANES)
        add_lanes(term, x, values + at, LANES, overlaps + at);
    add_lanes(term, x, values + at, wanted.end - at, overlaps + at);
}

static void add(pbd_term term, double x, const double *values, pbd_range wanted, double *overlaps)
{
    if (term == PBD_SQUARED_DIFFERENCE)
        add_term(PBD_SQUARED_DIFFERENCE, x, values, wanted, overlaps);
    else if (term == PBD_ONE_IS_ZERO)
        add_term(PBD_ONE_IS_ZERO, x, values, wanted, overlaps);
    else
        add_term(PBD_ABSOLUTE_DIFFERENCE, x, values, wanted, overlaps);
}

static void multiply(const double *table, const pbd_sparse_points *columns, int64_t first,
                     double *products)
{
    enum { VECTORS = PBD_TABLE_ROWS / LANES };
    for (int64_t column = first, count = columns->count; column < count; column++) {
        const pbd_feature *entry = columns->entries + columns->starts[column];
        const pbd_feature *end = columns->entries + columns->starts[column + 1];
        const double background = columns->backgrounds[column];
        vec sums[VECTORS] = {0};
        for (; entry < end; entry++) {
            const vec y = vec_splat(entry->value) - background;
#pragma GCC unroll 8
            for (int v = 0; v < VECTORS; v++)
                sums[v] += vec_load(table + entry->feature * PBD_TABLE_ROWS + v * LANES) * y;
        }
#pragma GCC unroll 16
        for (int row = 0; row < PBD_TABLE_ROWS; row++)
            products[row * count + column] = sums[row / LANES][row % LANES];
    }
}

const pbd_sparse_kernel PBD_KERNEL(pbd_sparse_kernel) = {multiply, add, finish, finish_listed,
                                                         filter};
