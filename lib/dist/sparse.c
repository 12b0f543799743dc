/* The index of a block of columns by feature, and the rows that pass it. */
#include "dist/sparse_pair.h"
#include "vector/meter.h"

#include <string.h>

PBD_DECLARE_KERNEL(pbd_sparse_kernel, pbd_sparse_kernel, f64);
static const pbd_sparse_kernel *const kernels[PBD_ISAS] = PBD_KERNEL_TABLE(pbd_sparse_kernel, f64);

enum {
    BLOCK_ENTRIES = 1 << 19,
    BLOCK_POINTS = 1 << 14, /* whose overlaps stay in the level 2 cache */
    AT_ONCE = 4,
    AHEAD = 16, /* entries of a row whose postings are asked for together */
};

int64_t pbd_sparse_block_points(int64_t entries)
{
    return pbd_max(1, pbd_min(BLOCK_POINTS, BLOCK_ENTRIES / pbd_max(1, entries)));
}

typedef struct __attribute__((packed)) {
    double value; /* above the background */
    int32_t column;
} posting;

/* The postings of a feature lie together, by column. */
typedef struct {
    int64_t feature, begin, end; /* an empty slot has the feature -1 */
} slot;

typedef struct {
    int bits; /* of a slot's number */
    slot *slots;
    double *overlaps; /* of one row with each column, and room for a second set: 0 between rows */
    posting *postings;
    int64_t bytes;
} feature_index;

static inline slot *slot_of(const feature_index *index, int64_t feature)
{
    uint64_t at = (uint64_t)feature * 0x9E3779B97F4A7C15 >> (64 - index->bits);
    while (index->slots[at].feature != feature && index->slots[at].feature >= 0)
        at = (at + 1) & ((1ULL << index->bits) - 1);
    return &index->slots[at];
}

static void fill_index(const feature_index *index, const pbd_sparse_points *columns)
{
    slot *const end = index->slots + (1LL << index->bits);
    for (slot *s = index->slots; s < end; s++)
        *s = (slot){.feature = -1};
    for (int64_t i = 0; i < columns->starts[columns->count]; i++) {
        slot *s = slot_of(index, columns->entries[i].feature);
        s->feature = columns->entries[i].feature;
        s->end++;
    }
    int64_t used = 0;
    for (slot *s = index->slots; s < end; s++) {
        s->begin = used;
        used += s->end;
        s->end = s->begin;
    }
    for (int32_t column = 0; column < columns->count; column++)
        for (int64_t i = columns->starts[column]; i < columns->starts[column + 1]; i++)
            index->postings[slot_of(index, columns->entries[i].feature)->end++] =
                (posting){columns->entries[i].value - columns->backgrounds[column], column};
}

static bool make_index(feature_index *index, const pbd_sparse_points *columns, pbd_error *err)
{
    const int64_t overlaps = 2 * columns->count;
    const int64_t stored = columns->starts[columns->count];
    const int64_t distinct = pbd_min(stored, columns->features);
    index->bits = 64 - __builtin_clzll((uint64_t)(distinct + distinct / 4 + 1));
    index->bytes = ((int64_t)sizeof(slot) << index->bits) + overlaps * (int64_t)sizeof(double) +
                   stored * (int64_t)sizeof(posting);
    if (!(index->slots = pbd_metered(index->bytes, err)))
        return false;
    index->overlaps = (double *)(index->slots + (1LL << index->bits));
    index->postings = (posting *)(index->overlaps + overlaps);
    memset(index->overlaps, 0, (size_t)overlaps * sizeof *index->overlaps);
    fill_index(index, columns);
    return true;
}

/* One row against the columns from `first` on. */
typedef struct {
    const pbd_sparse_points *rows, *columns;
    int64_t row, first;
    double power;
} meeting;

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED double overlap_with(pbd_term term, meeting m, double x, const posting *p)
{
    if (term != PBD_PEAK)
        return pbd_overlap(term, x, p->value, m.power);
    const double mine = m.rows->own[m.row], theirs = m.columns->own[p->column];
    return pbd_overlap(term, x, p->value, mine > theirs ? mine : theirs);
}

/* A feature's postings are of different columns, so some can be read before any is written. */
SPECIALISED void add_postings(pbd_term term, meeting m, double x, const posting *begin,
                              const posting *p, double *overlaps)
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

/* Each pair meets its features in their order. */
SPECIALISED void add_overlaps(pbd_term term, const feature_index *index, meeting m,
                              double *overlaps)
{
    const pbd_sparse_points *rows = m.rows;
    const int64_t row = m.row;
    for (int64_t i = rows->starts[row]; i < rows->starts[row + 1]; i += AHEAD) {
        const int64_t count = pbd_min(AHEAD, rows->starts[row + 1] - i);
        const slot *slots[AHEAD];
        for (int k = 0; k < count; k++) {
            slots[k] = slot_of(index, rows->entries[i + k].feature);
            __builtin_prefetch(index->postings + slots[k]->begin);
            __builtin_prefetch(index->postings + slots[k]->end);
        }
        for (int k = 0; k < count; k++)
            add_postings(term, m, rows->entries[i + k].value - rows->backgrounds[row],
                         index->postings + slots[k]->begin, index->postings + slots[k]->end,
                         overlaps);
    }
}

static void find_overlaps(pbd_term term, const feature_index *index, meeting m, double *overlaps)
{
    if (term == PBD_SQUARED_DIFFERENCE)
        add_overlaps(PBD_SQUARED_DIFFERENCE, index, m, overlaps);
    else if (term == PBD_ONE_IS_ZERO)
        add_overlaps(PBD_ONE_IS_ZERO, index, m, overlaps);
    else
        add_overlaps(term, index, m, overlaps);
}

bool pbd_sparse_run(const pbd_dist_work *work, const pbd_block *block,
                    const pbd_sparse_points *rows, const pbd_sparse_points *columns, pbd_error *err)
{
    const pbd_consumer *consumer = &work->consumer;
    const int64_t left = block->columns.begin;
    double spare[PBD_SWEEP_COLUMNS];
    feature_index index;
    bool ok = make_index(&index, columns, err);
    for (int64_t row = 0; ok && row < rows->count; row++) {
        pbd_pair next = {block->rows.begin + row, 0};
        pbd_range wanted =
            pbd_block_row(block, work->problem.pairs.triangle, next.row, block->columns);
        if (wanted.begin >= wanted.end)
            continue;
        const meeting m = {rows, columns, row, wanted.begin - left, work->metric.power};
        const int sets = 1 + pbd_counts_shared(&work->metric);
        for (int set = 0; set < sets; set++)
            find_overlaps(set ? PBD_ONE_IS_ZERO : pbd_term_of(&work->metric), &index, m,
                          index.overlaps + set * columns->count);
        for (next.column = wanted.begin; ok && next.column < wanted.end;
             next.column += PBD_SWEEP_COLUMNS) {
            pbd_line line = {consumer->place ? consumer->place(consumer->self, next) : spare,
                             {next.column, pbd_min(next.column + PBD_SWEEP_COLUMNS, wanted.end)}};
            kernels[work->isa]->finish(&work->metric, rows, row, columns,
                                       (pbd_range){next.column - left, line.columns.end - left},
                                       index.overlaps, line.values);
            if (consumer->take)
                consumer->take(consumer->self, next.row, &line);
        }
        for (int set = 0; set < sets; set++)
            memset(index.overlaps + set * columns->count + m.first, 0,
                   (size_t)(columns->count - m.first) * sizeof *index.overlaps);
        ok = work->source.proceed(work->source.self, (double)(row + 1) / (double)rows->count, err);
    }
    pbd_metered_free(index.slots, index.slots ? index.bytes : 0);
    return ok;
}
