/* Finding the overlaps of sparse points. Each row looks up its features in an inverted index of the
 * columns, and adds to a dense accumulator, as in Gustavson's sparse matrix product. Rows that are
 * dense enough are instead scattered into a small table, which each column is multiplied with. */
#include "dist/sparse/near.h"
#include "dist/sparse/pair.h"

#include <string.h>

PBD_DECLARE_KERNEL(pbd_sparse_kernel, pbd_sparse_kernel, f64);
static const pbd_sparse_kernel *const kernels[PBD_ISAS] = PBD_KERNEL_TABLE(pbd_sparse_kernel, f64);

enum {
    BLOCK_ENTRIES = 1 << 19,
    BLOCK_POINTS = 1 << 14, /* whose overlaps stay in the level 2 cache */
    TABLE_FEATURES = 1 << 14,
    TABLE_SPARSITY = 22, /* values for each entry, at most */
    AT_ONCE = 4,
    LISTED_COST = 4, /* of a listed column, in columns of a whole line */
    AHEAD = 16,      /* entries of a row whose postings are prefetched together */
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
} index_slot;

typedef struct {
    int bits; /* of a slot's number */
    bool direct;
    index_slot *slots;
    double *overlaps; /* of one row with each column, and room for a second set: 0 between rows */
    posting *postings;
    int64_t bytes;
} inverted_index;

/* Fibonacci hashing with linear probing, unless each feature can have a slot of its own. */
static inline index_slot *slot_of(const inverted_index *index, int64_t feature)
{
    if (index->direct)
        return &index->slots[feature];
    uint64_t at = (uint64_t)feature * 0x9E3779B97F4A7C15 >> (64 - index->bits);
    while (index->slots[at].feature != feature && index->slots[at].feature >= 0)
        at = (at + 1) & ((1ULL << index->bits) - 1);
    return &index->slots[at];
}

static bool count_postings(const inverted_index *index, const pbd_sparse_points *columns,
                           pbd_context *ctx)
{
    for (int64_t at = 0; at < 1LL << index->bits; at++) {
        index->slots[at] = (index_slot){.feature = -1};
        if (!pbd_yield_at(at, ctx))
            return false;
    }
    for (int64_t i = 0; i < columns->starts[columns->count]; i++) {
        index_slot *s = slot_of(index, columns->entries[i].feature);
        s->feature = columns->entries[i].feature;
        s->end++;
        if (!pbd_yield_at(i, ctx))
            return false;
    }
    return true;
}

static bool place_postings(const inverted_index *index, const pbd_sparse_points *columns,
                           pbd_context *ctx)
{
    for (int64_t at = 0, used = 0; at < 1LL << index->bits; at++) {
        index_slot *s = &index->slots[at];
        s->begin = used;
        used += s->end;
        s->end = s->begin;
        if (!pbd_yield_at(at, ctx))
            return false;
    }
    for (int32_t column = 0; column < columns->count; column++)
        for (int64_t i = columns->starts[column]; i < columns->starts[column + 1]; i++) {
            index->postings[slot_of(index, columns->entries[i].feature)->end++] =
                (posting){columns->entries[i].value - columns->backgrounds[column], column};
            if (!pbd_yield_at(i, ctx))
                return false;
        }
    return true;
}

/* A counting sort of the columns' entries by feature. */
static bool make_index(inverted_index *index, const pbd_sparse_points *columns, pbd_context *ctx)
{
    const int64_t overlaps = 2 * columns->count;
    const int64_t stored = columns->starts[columns->count];
    const int64_t distinct = pbd_min(stored, columns->features);
    index->bits = 64 - __builtin_clzll((uint64_t)(distinct + distinct / 4 + 1));
    index->direct = columns->features <= 1LL << index->bits;
    index->bytes = ((int64_t)sizeof(index_slot) << index->bits) +
                   overlaps * (int64_t)sizeof(double) + stored * (int64_t)sizeof(posting);
    if (!(index->slots = pbd_metered(index->bytes, ctx)))
        return false;
    index->overlaps = (double *)(index->slots + (1LL << index->bits));
    index->postings = (posting *)(index->overlaps + overlaps);
    memset(index->overlaps, 0, (size_t)overlaps * sizeof *index->overlaps);
    return count_postings(index, columns, ctx) && place_postings(index, columns, ctx);
}

/* Columns in the order in which a row met them. */
typedef struct {
    int32_t *listed; /* with a place to spare */
    bool *is_listed;
    int64_t count;
} column_set;

static inline void add_column(column_set *set, int32_t column)
{
    set->listed[set->count] = column;
    set->count += !set->is_listed[column];
    set->is_listed[column] = true;
}

/* Whether the set costs less than a whole line. Once it does not, it need not be complete. */
static inline bool is_short(const column_set *set, int64_t line)
{
    return set->count * LISTED_COST <= line;
}

/* One row against the columns from `first` on. */
typedef struct {
    const pbd_sparse_points *rows, *columns;
    int64_t row, first;
    double power;
    column_set *met; /* NULL, or it takes the columns that share a feature with the row */
} row_scan;

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED double overlap_with(pbd_term term, row_scan m, double x, const posting *p)
{
    if (term != PBD_PEAK)
        return pbd_overlap(term, x, p->value, m.power);
    const double mine = m.rows->own[m.row], theirs = m.columns->own[p->column];
    return pbd_overlap(term, x, p->value, mine > theirs ? mine : theirs);
}

/* A feature's postings are of different columns, so some can be read before any is written. */
SPECIALISED void add_postings(pbd_term term, row_scan m, double x, const posting *begin,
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

SPECIALISED void meet_postings(pbd_term term, row_scan m, double x, const posting *begin,
                               const posting *p, double *overlaps)
{
    column_set met = *m.met;
    for (; p > begin && p[-1].column >= m.first; p--) {
        const int32_t column = p[-1].column;
        overlaps[column] += overlap_with(term, m, x, p - 1);
        add_column(&met, column);
    }
    m.met->count = met.count;
}

/* Each pair adds its features in rising order, whatever the block. */
SPECIALISED bool add_overlaps(pbd_term term, const inverted_index *index, row_scan m,
                              double *overlaps, pbd_context *ctx)
{
    const pbd_sparse_points *rows = m.rows;
    const int64_t row = m.row;
    for (int64_t i = rows->starts[row]; i < rows->starts[row + 1]; i += AHEAD) {
        const int64_t count = pbd_min(AHEAD, rows->starts[row + 1] - i);
        const index_slot *slots[AHEAD];
        int64_t steps = count;
        for (int k = 0; k < count; k++) {
            slots[k] = slot_of(index, rows->entries[i + k].feature);
            __builtin_prefetch(index->postings + slots[k]->begin);
            __builtin_prefetch(index->postings + slots[k]->end);
            steps += slots[k]->end - slots[k]->begin;
        }
        for (int k = 0; k < count; k++) {
            const double x = rows->entries[i + k].value - rows->backgrounds[row];
            const posting *begin = index->postings + slots[k]->begin,
                          *end = index->postings + slots[k]->end;
            if (m.met && is_short(m.met, m.columns->count - m.first))
                meet_postings(term, m, x, begin, end, overlaps);
            else
                add_postings(term, m, x, begin, end, overlaps);
        }
        if (!pbd_yield_after(steps, ctx))
            return false;
    }
    return true;
}

static bool find_overlaps(pbd_term term, const inverted_index *index, row_scan m, double *overlaps,
                          pbd_context *ctx)
{
    if (term == PBD_SQUARED_DIFFERENCE)
        return add_overlaps(PBD_SQUARED_DIFFERENCE, index, m, overlaps, ctx);
    if (term == PBD_ONE_IS_ZERO)
        return add_overlaps(PBD_ONE_IS_ZERO, index, m, overlaps, ctx);
    return add_overlaps(term, index, m, overlaps, ctx);
}

typedef struct {
    const pbd_dist_work *work;
    const pbd_pair_block *block;
    const pbd_sparse_points *rows, *columns;
} sparse_pass;

/* The columns that a row wants, numbered from the block's first. They may end before they begin. */
static pbd_range wanted_by(const sparse_pass *p, int64_t row)
{
    const pbd_range all = p->block->columns;
    const pbd_range wanted =
        pbd_block_row(p->block, p->work->problem.pairs.triangle, p->block->rows.begin + row, all);
    return (pbd_range){wanted.begin - all.begin, wanted.end - all.begin};
}

static bool deliver(const sparse_pass *p, int64_t row, const double *overlaps, pbd_context *ctx)
{
    const pbd_consumer *consumer = &p->work->consumer;
    const pbd_range wanted = wanted_by(p, row);
    const int64_t left = p->block->columns.begin;
    double spare[PBD_SWEEP_COLUMNS];
    for (int64_t at = wanted.begin; at < wanted.end; at += PBD_SWEEP_COLUMNS) {
        const pbd_range piece = {at, pbd_min(at + PBD_SWEEP_COLUMNS, wanted.end)};
        const pbd_pair first = {p->block->rows.begin + row, left + at};
        pbd_line line = {consumer->place ? consumer->place(consumer->self, first) : spare,
                         {first.column, left + piece.end}};
        kernels[ctx->isa]->finish(&p->work->metric, p->rows, row, p->columns, piece, overlaps,
                                  line.values, ctx);
        if (consumer->take)
            consumer->take(consumer->self, first.row, &line);
    }
    return pbd_yield_with((double)(row + 1) / (double)p->rows->count, ctx);
}

static bool run_by_index(const sparse_pass *p, pbd_context *ctx)
{
    const pbd_metric *metric = &p->work->metric;
    const int64_t count = p->columns->count;
    const int sets = 1 + pbd_counts_shared(metric);
    inverted_index index;
    bool ok = make_index(&index, p->columns, ctx);
    for (int64_t row = 0; ok && row < p->rows->count; row++) {
        const pbd_range wanted = wanted_by(p, row);
        if (wanted.begin >= wanted.end)
            continue;
        const row_scan m = {p->rows, p->columns, row, wanted.begin, metric->power, NULL};
        for (int set = 0; ok && set < sets; set++)
            ok = find_overlaps(set ? PBD_ONE_IS_ZERO : pbd_term_of(metric), &index, m,
                               index.overlaps + set * count, ctx);
        ok = ok && deliver(p, row, index.overlaps, ctx);
        for (int set = 0; set < sets; set++)
            memset(index.overlaps + set * count + m.first, 0,
                   (size_t)(count - m.first) * sizeof *index.overlaps);
    }
    pbd_metered_free(index.slots, index.bytes, ctx);
    return ok;
}

typedef struct {
    const pbd_sparse_seeker *seeker;
    double apart; /* the distance of strangers */
    column_set met;
    /* The columns that every row must meet: those that are not ordinary, or want strangers. */
    int32_t *open;
    int64_t open_count;
} near_pass;

static bool is_of_no_use(const near_pass *n, const pbd_sparse_points *points, int64_t point)
{
    return isnan(points->own[point]) && !n->seeker->wants_nan;
}

/* Adds to the columns that a row has met those others that either side may want. */
static void meet_strangers(const sparse_pass *p, near_pass *n, row_scan m)
{
    const pbd_sparse_seeker *seeker = n->seeker;
    const pbd_metric *metric = &p->work->metric;
    int64_t left = seeker->row_wants(seeker->self, m.row, n->apart) ? seeker->strangers : 0;
    for (int32_t column = (int32_t)m.first; left > 0 && column < p->columns->count; column++)
        if (!n->met.is_listed[column] && pbd_is_ordinary(metric, p->columns, column)) {
            add_column(&n->met, column);
            left--;
        }
    int64_t kept = 0;
    for (int64_t i = 0; i < n->open_count; i++) {
        const int32_t column = n->open[i];
        if (column >= m.first && (!pbd_is_ordinary(metric, p->columns, column) ||
                                  seeker->column_wants(seeker->self, column, m.row, n->apart)))
            add_column(&n->met, n->open[kept++] = column);
    }
    n->open_count = kept;
}

static bool deliver_met(const sparse_pass *p, const near_pass *n, int64_t row,
                        const double *overlaps, pbd_context *ctx)
{
    double distances[PBD_SWEEP_COLUMNS];
    for (int64_t at = 0; at < n->met.count; at += PBD_SWEEP_COLUMNS) {
        const int64_t count = pbd_min(PBD_SWEEP_COLUMNS, n->met.count - at);
        kernels[ctx->isa]->finish_listed(&p->work->metric, p->rows, row, p->columns,
                                         n->met.listed + at, count, overlaps, distances, ctx);
        n->seeker->take(n->seeker->self, row, n->met.listed + at, count, distances);
    }
    return pbd_yield_with((double)(row + 1) / (double)p->rows->count, ctx);
}

static bool search_row(const sparse_pass *p, near_pass *n, const inverted_index *index, int64_t row,
                       pbd_context *ctx)
{
    const pbd_metric *metric = &p->work->metric;
    const pbd_range wanted = wanted_by(p, row);
    const int64_t line = wanted.end - wanted.begin;
    if (line <= 0 || is_of_no_use(n, p->rows, row))
        return true;
    const row_scan m = {p->rows, p->columns, row, wanted.begin, metric->power, &n->met};
    if (!find_overlaps(pbd_term_of(metric), index, m, index->overlaps, ctx))
        return false;
    const bool listed = pbd_is_ordinary(metric, p->rows, row) && is_short(&n->met, line);
    if (listed)
        meet_strangers(p, n, m);
    const bool ok = listed ? deliver_met(p, n, row, index->overlaps, ctx)
                           : deliver(p, row, index->overlaps, ctx);
    if (!listed)
        memset(index->overlaps + m.first, 0, (size_t)line * sizeof *index->overlaps);
    for (int64_t i = 0; i < n->met.count; i++) {
        index->overlaps[n->met.listed[i]] = 0;
        n->met.is_listed[n->met.listed[i]] = false;
    }
    n->met.count = 0;
    return ok;
}

static bool search_by_index(const sparse_pass *p, near_pass n, pbd_context *ctx)
{
    const int64_t count = p->columns->count;
    const int64_t bytes = (2 * count + 1) * (int64_t)sizeof(int32_t) + count;
    if (!(n.open = pbd_metered(bytes, ctx)))
        return false;
    n.met = (column_set){n.open + count, (bool *)(n.open + 2 * count + 1), 0};
    memset(n.met.is_listed, 0, (size_t)count);
    for (int32_t column = 0; column < count; column++)
        if (!is_of_no_use(&n, p->columns, column))
            n.open[n.open_count++] = column;
    inverted_index index;
    bool ok = make_index(&index, p->columns, ctx);
    for (int64_t row = 0; ok && row < p->rows->count; row++)
        ok = search_row(p, &n, &index, row, ctx);
    pbd_metered_free(index.slots, index.bytes, ctx);
    pbd_metered_free(n.open, bytes, ctx);
    return ok;
}

/* Writes twice the entries of a group of rows into the table, or takes them out again. */
static void set_table(double *table, const pbd_sparse_points *rows, pbd_range group, bool filled)
{
    for (int64_t row = group.begin; row < group.end; row++)
        for (int64_t i = rows->starts[row]; i < rows->starts[row + 1]; i++)
            table[rows->entries[i].feature * PBD_TABLE_ROWS + (row - group.begin)] =
                filled ? 2 * (rows->entries[i].value - rows->backgrounds[row]) : 0;
}

static bool run_by_table(const sparse_pass *p, pbd_context *ctx)
{
    const int64_t cells = p->rows->features * PBD_TABLE_ROWS, count = p->columns->count;
    const int64_t bytes = (cells + count * PBD_TABLE_ROWS) * (int64_t)sizeof(double);
    double *table = pbd_metered(bytes, ctx);
    if (!table)
        return false;
    memset(table, 0, (size_t)cells * sizeof *table);
    bool ok = true;
    for (int64_t first = 0; ok && first < p->rows->count; first += PBD_TABLE_ROWS) {
        const pbd_range group = pbd_batch_at((pbd_range){0, p->rows->count}, first, PBD_TABLE_ROWS);
        int64_t left = count;
        for (int64_t row = group.begin; row < group.end; row++)
            left = pbd_min(left, pbd_max(0, wanted_by(p, row).begin));
        set_table(table, p->rows, group, true);
        kernels[ctx->isa]->multiply(table, p->columns, left, table + cells);
        set_table(table, p->rows, group, false);
        for (int64_t row = group.begin; ok && row < group.end; row++)
            ok = deliver(p, row, table + cells + (row - first) * count, ctx);
    }
    pbd_metered_free(table, bytes, ctx);
    return ok;
}

/* Both ways add the same products in the same order. The table adds zeros between them, but a whole
 * vector at a time. */
static bool suits_table(const sparse_pass *p)
{
    const pbd_sparse_points *rows = p->rows;
    const int64_t places = pbd_round_up(rows->count, PBD_TABLE_ROWS);
    return pbd_term_of(&p->work->metric) == PBD_SQUARED_DIFFERENCE && rows->count > 0 &&
           rows->features <= TABLE_FEATURES &&
           rows->starts[rows->count] * TABLE_SPARSITY > places * rows->features;
}

bool pbd_sparse_run(const pbd_dist_work *work, const pbd_pair_block *block,
                    const pbd_sparse_points *rows, const pbd_sparse_points *columns,
                    pbd_context *ctx)
{
    const sparse_pass p = {work, block, rows, columns};
    return suits_table(&p) ? run_by_table(&p, ctx) : run_by_index(&p, ctx);
}

bool pbd_sparse_run_near(const pbd_dist_work *work, const pbd_pair_block *block,
                         const pbd_sparse_points *rows, const pbd_sparse_points *columns,
                         const pbd_sparse_seeker *seeker, pbd_context *ctx)
{
    const sparse_pass p = {work, block, rows, columns};
    const near_pass n = {seeker, .apart = pbd_strangers_distance(&work->metric)};
    return isnan(n.apart) || suits_table(&p) ? pbd_sparse_run(work, block, rows, columns, ctx)
                                             : search_by_index(&p, n, ctx);
}
