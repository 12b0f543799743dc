/* The distances of all pairs of a block. A row's overlaps come from an inverted index of the
 * columns. Rows that are dense enough are instead scattered into a small table, which each column
 * is multiplied with. */
#include "dist/sparse/inverted_index.h"

#include <string.h>

PBD_DECLARE_KERNEL(pbd_sparse_kernel, pbd_sparse_kernel, f64);
static const pbd_sparse_kernel *const kernels[PBD_ISAS] = PBD_KERNEL_TABLE(pbd_sparse_kernel, f64);

enum {
    BLOCK_ENTRIES = 1 << 19,
    BLOCK_POINTS = 1 << 14, /* whose overlaps stay in the level 2 cache */
    TABLE_FEATURES = 1 << 14,
    TABLE_SPARSITY = 22, /* values for each entry, at most */
};

const pbd_sparse_kernel *pbd_sparse_kernel_for(pbd_isa isa)
{
    return kernels[isa];
}

int64_t pbd_sparse_block_points(int64_t entries)
{
    return pbd_max(1, pbd_min(BLOCK_POINTS, BLOCK_ENTRIES / pbd_max(1, entries)));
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
    const int64_t bytes = sets * count * (int64_t)sizeof(double);
    double *overlaps = pbd_metered(bytes, ctx);
    if (!overlaps)
        return false;
    memset(overlaps, 0, (size_t)bytes);
    pbd_inverted_index index;
    bool ok = pbd_inverted_index_make(&index, p->columns, (pbd_range){0, count},
                                      pbd_term_of(metric), ctx);
    for (int64_t row = 0; ok && row < p->rows->count; row++) {
        const pbd_range wanted = wanted_by(p, row);
        if (wanted.begin >= wanted.end)
            continue;
        const pbd_row_scan scan = {p->rows, p->columns, row, wanted.begin, metric->power};
        for (int set = 0; ok && set < sets; set++)
            ok = pbd_add_overlaps(set ? PBD_ONE_IS_ZERO : pbd_term_of(metric), &index, scan,
                                  overlaps + set * count, ctx);
        ok = ok && deliver(p, row, overlaps, ctx);
        for (int set = 0; set < sets; set++)
            memset(overlaps + set * count + scan.first, 0,
                   (size_t)(count - scan.first) * sizeof *overlaps);
    }
    pbd_inverted_index_free(&index, ctx);
    pbd_metered_free(overlaps, bytes, ctx);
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
bool pbd_sparse_suits_table(const pbd_metric *metric, const pbd_sparse_points *rows)
{
    const int64_t places = pbd_round_up(rows->count, PBD_TABLE_ROWS);
    return pbd_term_of(metric) == PBD_SQUARED_DIFFERENCE && rows->count > 0 &&
           rows->features <= TABLE_FEATURES &&
           rows->starts[rows->count] * TABLE_SPARSITY > places * rows->features;
}

bool pbd_sparse_run(const pbd_dist_work *work, const pbd_pair_block *block,
                    const pbd_sparse_points *rows, const pbd_sparse_points *columns,
                    pbd_context *ctx)
{
    const sparse_pass p = {work, block, rows, columns};
    return pbd_sparse_suits_table(&work->metric, rows) ? run_by_table(&p, ctx)
                                                       : run_by_index(&p, ctx);
}
