/* The index is made by a counting sort of the columns' entries by feature. */
#include "dist/sparse/inverted_index.h"

#include "base/memory.h"

#include <string.h>

enum {
    AT_ONCE = 4,
    AHEAD = 16,         /* entries whose postings are prefetched */
    DENSE_SPARSITY = 8, /* columns for each posting of a dense feature, at most */
    LEAST_DENSE = 8,    /* postings */
    LINE_VALUES = PBD_LINE / sizeof(double),
};

static bool count_postings(const pbd_inverted_index *index, const pbd_sparse_points *columns,
                           pbd_range range, pbd_context *ctx)
{
    for (int64_t at = 0; at < 1LL << index->bits; at++) {
        index->slots[at] = (pbd_posting_list){.feature = -1};
        if (!pbd_yield_at(at, ctx))
            return false;
    }
    for (int64_t i = columns->starts[range.begin]; i < columns->starts[range.end]; i++) {
        pbd_posting_list *list = pbd_postings_of(index, columns->entries[i].feature);
        list->feature = columns->entries[i].feature;
        list->end++;
        if (!pbd_yield_at(i, ctx))
            return false;
    }
    return true;
}

static bool place_postings(const pbd_inverted_index *index, const pbd_sparse_points *columns,
                           pbd_range range, pbd_context *ctx)
{
    for (int64_t at = 0, used = 0; at < 1LL << index->bits; at++) {
        pbd_posting_list *list = &index->slots[at];
        list->begin = used;
        used += list->end;
        list->end = list->begin;
        if (!pbd_yield_at(at, ctx))
            return false;
    }
    const pbd_feature *entries = columns->entries;
    const int64_t last = columns->starts[range.end] - 1;
    for (int32_t column = (int32_t)range.begin; column < range.end; column++)
        for (int64_t i = columns->starts[column]; i < columns->starts[column + 1]; i++) {
            const int64_t soon = entries[pbd_min(i + AHEAD, last)].feature,
                          later = entries[pbd_min(i + 2 * AHEAD, last)].feature;
            __builtin_prefetch(&index->slots[pbd_first_slot(index, later)].end);
            __builtin_prefetch(index->postings + pbd_postings_of(index, soon)->end + 1);
            index->postings[pbd_postings_of(index, entries[i].feature)->end++] =
                (pbd_posting){entries[i].value - columns->backgrounds[column], column};
            if (!pbd_yield_at(i, ctx))
                return false;
        }
    return true;
}

static bool is_frequent(const pbd_inverted_index *index, const pbd_posting_list *list)
{
    const int64_t count = list->end - list->begin;
    return count >= LEAST_DENSE &&
           count * DENSE_SPARSITY >= index->columns.end - index->columns.begin;
}

static bool spread_frequent(pbd_inverted_index *index, pbd_context *ctx)
{
    const int64_t length = pbd_round_up(index->columns.end - index->origin, LINE_VALUES);
    int64_t count = 0;
    for (int64_t at = 0; at < 1LL << index->bits; at++) {
        count += is_frequent(index, &index->slots[at]);
        if (!pbd_yield_at(at, ctx))
            return false;
    }
    if (count == 0)
        return true;
    index->dense_bytes = count * length * (int64_t)sizeof(double);
    double *next = index->dense = pbd_metered(index->dense_bytes, ctx);
    bool ok = next != NULL;
    for (pbd_posting_list *list = index->slots; ok && count > 0; list++) {
        if (is_frequent(index, list)) {
            list->dense = memset(next, 0, (size_t)length * sizeof *next);
            for (int64_t i = list->begin; i < list->end; i++)
                next[index->postings[i].column - index->origin] = index->postings[i].value;
            next += length;
            count--;
        }
        ok = pbd_yield_after(list->dense ? length : 1, ctx);
    }
    return ok;
}

bool pbd_inverted_index_make(pbd_inverted_index *index, const pbd_sparse_points *columns,
                             pbd_range range, pbd_term term, pbd_context *ctx)
{
    *index =
        (pbd_inverted_index){.columns = range, .origin = range.begin / LINE_VALUES * LINE_VALUES};
    const int64_t stored = columns->starts[range.end] - columns->starts[range.begin];
    const int64_t distinct = pbd_min(stored, columns->features);
    index->bits = 64 - __builtin_clzll((uint64_t)(distinct + distinct / 4 + 1));
    index->direct = columns->features <= 1LL << index->bits;
    index->bytes = ((int64_t)sizeof(pbd_posting_list) << index->bits) +
                   (stored + PBD_POSTING_GROUP) * (int64_t)sizeof(pbd_posting);
    if (!(index->slots = pbd_metered(index->bytes, ctx)))
        return false;
    index->postings = (pbd_posting *)(index->slots + (1LL << index->bits));
    for (int i = 0; i < PBD_POSTING_GROUP; i++)
        index->postings[stored + i] = (pbd_posting){.column = (int32_t)range.begin};
    return count_postings(index, columns, range, ctx) &&
           place_postings(index, columns, range, ctx) &&
           (!pbd_term_adds_densely(term) || spread_frequent(index, ctx));
}

void pbd_inverted_index_free(pbd_inverted_index *index, pbd_context *ctx)
{
    pbd_metered_free(index->slots, index->bytes, ctx);
    pbd_metered_free(index->dense, index->dense_bytes, ctx);
    *index = (pbd_inverted_index){0};
}

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED double overlap_with(pbd_term term, pbd_row_scan m, double x, const pbd_posting *p)
{
    if (term != PBD_PEAK)
        return pbd_overlap(term, x, p->value, m.power);
    const double mine = m.rows->own[m.row], theirs = m.columns->own[p->column];
    return pbd_overlap(term, x, p->value, mine > theirs ? mine : theirs);
}

/* A feature's postings are of different columns, so some can be read before any is written. */
SPECIALISED void add_postings(pbd_term term, pbd_row_scan m, double x, const pbd_posting *begin,
                              const pbd_posting *p, double *overlaps)
{
    for (; p - begin >= AT_ONCE && p[-AT_ONCE].column >= m.first; p -= AT_ONCE) {
        double sums[AT_ONCE];
        int32_t columns[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) {
            columns[i] = p[-1 - i].column;
            sums[i] = overlaps[columns[i]] + overlap_with(term, m, x, p - 1 - i);
        }
        for (int i = 0; i < AT_ONCE; i++)
            overlaps[columns[i]] = sums[i];
    }
    for (; p > begin && p[-1].column >= m.first; p--)
        overlaps[p[-1].column] += overlap_with(term, m, x, p - 1);
}

static void add_dense(pbd_term term, const pbd_inverted_index *index, int64_t first, double x,
                      const pbd_posting_list *list, double *overlaps, const pbd_context *ctx)
{
    const pbd_range wanted = {pbd_max(first, index->columns.begin) - index->origin,
                              index->columns.end - index->origin};
    pbd_sparse_kernel_for(ctx->isa)->add(term, x, list->dense, wanted, overlaps + index->origin);
}

SPECIALISED bool add_overlaps(pbd_term term, const pbd_inverted_index *index, pbd_row_scan m,
                              double *overlaps, pbd_context *ctx)
{
    const pbd_sparse_points *rows = m.rows;
    const int64_t row = m.row;
    for (int64_t i = rows->starts[row]; i < rows->starts[row + 1]; i += AHEAD) {
        const int64_t count = pbd_min(AHEAD, rows->starts[row + 1] - i);
        const pbd_posting_list *lists[AHEAD];
        int64_t steps = count;
        for (int k = 0; k < count; k++) {
            lists[k] = pbd_postings_of(index, rows->entries[i + k].feature);
            __builtin_prefetch(index->postings + lists[k]->begin);
            __builtin_prefetch(index->postings + lists[k]->end);
            steps += lists[k]->end - lists[k]->begin;
        }
        for (int k = 0; k < count; k++) {
            const double x = rows->entries[i + k].value - rows->backgrounds[row];
            if (lists[k]->dense)
                add_dense(term, index, m.first, x, lists[k], overlaps, ctx);
            else
                add_postings(term, m, x, index->postings + lists[k]->begin,
                             index->postings + lists[k]->end, overlaps);
        }
        if (!pbd_yield_after(steps, ctx))
            return false;
    }
    return true;
}

bool pbd_add_overlaps(pbd_term term, const pbd_inverted_index *index, pbd_row_scan scan,
                      double *overlaps, pbd_context *ctx)
{
    switch (term) {
    case PBD_SQUARED_DIFFERENCE:
        return add_overlaps(PBD_SQUARED_DIFFERENCE, index, scan, overlaps, ctx);
    case PBD_ABSOLUTE_DIFFERENCE:
        return add_overlaps(PBD_ABSOLUTE_DIFFERENCE, index, scan, overlaps, ctx);
    case PBD_ONE_IS_ZERO:
        return add_overlaps(PBD_ONE_IS_ZERO, index, scan, overlaps, ctx);
    default:
        return add_overlaps(term, index, scan, overlaps, ctx);
    }
}
