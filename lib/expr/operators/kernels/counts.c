/* The kernels that count: binary search in a sorted slice, the tally of positions, and the
 * inversions of ranks. */
#include "expr/operators/kernels/batch.h"
#include "simd/lanes.h"

#include <math.h>
#include <string.h>

enum { TOGETHER = 8, MOST_BUCKETS = 1 << 16, WINDOW = LANES > 8 ? LANES : 8 };

/* A guide table, which narrows a search to the sorted values in one of some equal intervals. A
 * greater value never has an earlier bucket, so rounding does no harm. */
typedef struct {
    double origin, scale, last;
    uint32_t starts[MOST_BUCKETS + 1];
} guide_table;

PBD_INLINE int32_t bucket_of(const guide_table *guide, elem x)
{
    const double place = ((double)x - guide->origin) * guide->scale;
    const double inside = place > 0 ? place : 0;
    return (int32_t)(inside < guide->last ? inside : guide->last);
}

/* False if a guide would not repay its making. Its intervals leave out the extreme values. */
static bool make_guide(guide_table *guide, const pbd_batch *batch, int64_t slice)
{
    const pbd_batch_vector *sorted = &batch->in[0];
    const int64_t length = sorted->length, buckets = pbd_min(4 * length, MOST_BUCKETS);
    if (length < WINDOW || length > UINT32_MAX || batch->out.length < pbd_max(buckets, length / 4))
        return false;
    const int64_t extreme = length / 64;
    const double low = (double)*element(sorted, slice, extreme),
                 high = (double)*element(sorted, slice, length - 1 - extreme);
    guide->origin = low - (high - low) / 32;
    guide->scale = (double)buckets / ((high - low) * (1 + 1.0 / 16));
    guide->last = (double)buckets - 1;
    if (!(guide->scale > 0 && isfinite(guide->scale) && isfinite(guide->origin)))
        return false;
    memset(guide->starts, 0, (size_t)(buckets + 1) * sizeof *guide->starts);
    for (int64_t i = 0; i < length; i++) {
        guide->starts[bucket_of(guide, *element(sorted, slice, i)) + 1]++;
        if (!pbd_yield_at(i, batch->ctx))
            return false;
    }
    for (int64_t b = 0; b < buckets; b++)
        guide->starts[b + 1] += guide->starts[b];
    return true;
}

/* Gives each x a window of the sorted values to search, and returns their common length. */
PBD_INLINE int64_t narrow(const guide_table *guide, const elem *x, int64_t length, int64_t *before)
{
    int64_t widest = 0;
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++) {
        const uint32_t *start = &guide->starts[bucket_of(guide, x[k])];
        before[k] = start[0];
        widest = pbd_max(widest, start[1] - start[0]);
    }
    widest = pbd_max(widest, WINDOW);
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++)
        before[k] = pbd_min(before[k], length - widest);
    return widest;
}

PBD_INLINE int64_t count_in_window(const elem *window, elem x, bool or_equal)
{
    int64_t count = 0;
    for (int i = 0; i < WINDOW; i += LANES) {
        const vec values = vec_load(window + i), limit = vec_splat(x);
        count += __builtin_popcount(vec_bits(or_equal ? values <= limit : values < limit));
    }
    return count;
}

/* Several searches go down together and without branches, which hides the latency of their loads.
 */
PBD_INLINE bool search(const pbd_batch *batch, pbd_op op)
{
    const pbd_batch_vector out = batch->out, sorted = batch->in[0], wanted = batch->in[1];
    const bool or_equal = op == PBD_OP_COUNT_AT_MOST;
    guide_table guide;
    for (int64_t s = 0; s < batch->slices; s++) {
        const bool guided = make_guide(&guide, batch, s);
        const elem *table = element(&sorted, s, 0);
        for (int64_t i = 0; i < out.length && yield_at(batch, s, 1, i + TOGETHER - 1);
             i += TOGETHER) {
            int64_t before[TOGETHER] = {0};
            elem x[TOGETHER];
#pragma GCC unroll 8
            for (int k = 0; k < TOGETHER; k++)
                x[k] = *element(&wanted, s, pbd_min(i + k, out.length - 1));
            int64_t left = guided ? narrow(&guide, x, sorted.length, before) : sorted.length;
            if (left == WINDOW && sorted.position == 1) {
#pragma GCC unroll 8
                for (int k = 0; k < TOGETHER; k++)
                    before[k] += count_in_window(table + before[k], x[k], or_equal);
                left = 0;
            }
            for (int64_t half; left > 0; left = left > 1 ? left - half : 0) {
                half = left / 2;
                const int64_t step = pbd_max(half, 1);
#pragma GCC unroll 8
                for (int k = 0; k < TOGETHER; k++) {
                    const elem probe = table[(before[k] + step - 1) * sorted.position];
                    before[k] += -(int64_t)(or_equal ? probe <= x[k] : probe < x[k]) & step;
                }
            }
#pragma GCC unroll 8
            for (int k = 0; k < TOGETHER; k++) {
                const elem next = table[pbd_min(before[k], sorted.length - 1) * sorted.position];
                *integer(&out, s, pbd_min(i + k, out.length - 1)) =
                    op == PBD_OP_LOCATE ? -(int64_t)(next == x[k]) & (before[k] + 1) : before[k];
            }
        }
    }
    return true;
}

static bool count_below(const pbd_batch *batch)
{
    return search(batch, PBD_OP_COUNT_BELOW);
}

static bool count_at_most(const pbd_batch *batch)
{
    return search(batch, PBD_OP_COUNT_AT_MOST);
}

static bool locate(const pbd_batch *batch)
{
    return search(batch, PBD_OP_LOCATE);
}

static bool tally(const pbd_batch *batch)
{
    const pbd_batch_vector out = batch->out, positions = batch->in[0];
    for (int64_t s = 0; s < batch->slices; s++) {
        for (int64_t i = 0; i < out.length && pbd_yield_at(i, batch->ctx); i++)
            *integer(&out, s, i) = 0;
        int64_t *counts = integer(&out, s, 0);
        for (int64_t done = 0; done < positions.length; done += PBD_YIELD_EVERY) {
            const int64_t some = pbd_min(PBD_YIELD_EVERY, positions.length - done);
            const int64_t *next = integer(&positions, s, done);
            for (int64_t i = 0; i < some; i++, next += positions.position) {
                const uint64_t at = (uint64_t)*next - 1;
                if (at < (uint64_t)out.length)
                    counts[(int64_t)at * out.position]++;
            }
            if (!pbd_yield_after(some, batch->ctx))
                return true;
        }
    }
    return true;
}

/* A Fenwick tree counts the greater ranks among those that have come. */
static bool inversions(const pbd_batch *batch)
{
    const pbd_batch_vector ranks = batch->in[0];
    int64_t *tree = batch->scratch;
    for (int64_t s = 0; s < batch->slices; s++) {
        double pairs = 0;
        for (int64_t i = 0; i < ranks.length && pbd_yield_at(i, batch->ctx); i++)
            tree[i] = 0;
        for (int64_t i = 0; i < ranks.length && pbd_yield_at(i, batch->ctx); i++) {
            const int64_t rank = pbd_min(pbd_max(*integer(&ranks, s, i), 1), ranks.length);
            int64_t greater = i;
            for (int64_t k = rank; k > 0; k &= k - 1)
                greater -= tree[k - 1];
            for (int64_t k = rank; k <= ranks.length; k += k & -k)
                tree[k - 1]++;
            pairs += (double)greater;
        }
        ((double *)batch->out.data)[s * batch->out.slice] = pairs;
    }
    return true;
}

const pbd_batch_kernels PBD_KERNEL(pbd_counts) = {{PBD_COUNTS(BATCH_ENTRY)}};
