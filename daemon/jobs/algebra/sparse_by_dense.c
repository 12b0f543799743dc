/* A sparse matrix times a dense one: the ways to divide it among the workers.
 *
 * Only stored entries are multiplied. If the dense side has values that are not finite, a second
 * product counts how many of those each sum has met. Where it has met fewer than its column has,
 * an absent 0 meets one, and the sum is NaN. */
#include "algebra/sparse_dense.h"
#include "algebra/terms.h"
#include "base/memory.h"
#include "jobs/algebra/partial_sums.h"
#include "jobs/algebra/sparse_panels.h"
#include "jobs/algebra/sparse_product.h"
#include "jobs/api/strategy.h"
#include "sparse/lines_fetch.h"

#include <float.h>
#include <stdlib.h>

enum {
    SLAB_BYTES = 32 * PBD_MIB,
    NARROWEST_STRIP = 128,
    STRIP_VALUES = 1 << 16,
    FEWEST_STRIPS = 4,
    /* A block of columns has so many entries for each row of its partial sums, and fewer only if
     * that gives few blocks. */
    ENTRIES_FOR_EACH = 64,
    FEWEST_ENTRIES_FOR_EACH = 2,
    FEWEST_BLOCKS = 8,
    MOST_BLOCKS = 1024,
};

typedef struct {
    const pbd_sparse_product *product;
    pbd_type type;
    bool counts; /* this is the second product */
    const pbd_part *right;
    pbd_part result;
    pbd_lines lines;
    pbd_extended_lines extended;
    pbd_sparse_dense *batch;
} multiplication;

static int64_t panel_bytes(const multiplication *m, int64_t rows)
{
    return pbd_dense_panel_bytes(rows, m->product->columns, m->type);
}

/* The second product uses the lines of the first. */
static bool open_lines(multiplication *m, const pbd_task *task, int dim, pbd_context *ctx)
{
    const pbd_sparse_product *p = m->product;
    m->extended.own = &m->lines;
    m->batch->type = m->type;
    m->batch->value_type = p->left.type;
    m->batch->scatters = dim == 1;
    m->batch->pattern = m->counts;
    return m->counts ||
           pbd_lines_open(&m->lines, task->team, &p->left, task->vectors[p->transposed], dim, ctx);
}

static bool extend_lines(multiplication *m, const pbd_task *task, pbd_range others,
                         pbd_context *ctx)
{
    return m->counts || pbd_lines_extend(&m->extended, task->team, &m->lines, others, ctx);
}

/* Multiplies some lines, whose rows are `own`, with the rows `others` of some indices. */
static bool multiply(const multiplication *m, pbd_range lines, char *own, pbd_range indices,
                     char *others, int64_t width, pbd_context *ctx)
{
    const int64_t row_bytes = pbd_dense_panel_bytes(1, width, m->type);
    m->batch->width = width;
    m->batch->length = m->lines.length;
    m->batch->indices = indices;
    m->batch->rows = others;
    for (int64_t number = lines.begin; number < lines.end; number++, own += row_bytes) {
        const pbd_sparse_line line = pbd_extended_line(&m->extended, number);
        if (!pbd_sparse_dense_add(m->batch,
                                  (pbd_compressed_line){line.keys, line.values, line.count,
                                                        line.key_size, line.base, own},
                                  ctx))
            return false;
    }
    return pbd_sparse_dense_flush(m->batch, ctx);
}

/* ---- Each worker has all of the sparse side, and takes strips of the dense side's columns. */

static int64_t strip_width(const pbd_sparse_product *p)
{
    return pbd_round_up(1 + STRIP_VALUES / (p->rows + p->inner), NARROWEST_STRIP);
}

static pbd_fit strips_apply(const void *state)
{
    const pbd_sparse_product *p = ((const multiplication *)state)->product;
    return p->columns >= FEWEST_STRIPS * NARROWEST_STRIP && p->inner * p->columns > p->stored
               ? PBD_SUITS
               : PBD_CAN;
}

static int64_t strips_bytes(const void *state)
{
    const pbd_sparse_product *p = ((const multiplication *)state)->product;
    const int64_t width = pbd_min(strip_width(p), pbd_round_up(p->columns, PBD_LINE / 4));
    const int64_t takers = pbd_min(p->plan->workers, pbd_ceil_div(p->columns, width));
    return pbd_times(pbd_plus(p->rows, p->inner), takers * width * 3 * (int64_t)sizeof(double));
}

static bool multiply_strip(const multiplication *m, pbd_team *team, pbd_range strip,
                           pbd_context *ctx)
{
    const pbd_sparse_product *p = m->product;
    const int64_t width = strip.end - strip.begin;
    char *factors = pbd_dense_panel_new(p->inner, width, m->type, ctx);
    char *sums = factors ? pbd_dense_panel_new(p->rows, width, m->type, ctx) : NULL;
    const bool ok =
        sums &&
        pbd_dense_panel_fetch(team, m->right, (pbd_dense_panel){1, strip, m->type, factors},
                              m->counts, ctx) &&
        multiply(m, (pbd_range){0, width ? p->rows : 0}, sums, (pbd_range){0, p->inner}, factors,
                 width, ctx) &&
        pbd_dense_panel_store(team, &m->result, (pbd_dense_panel){1, strip, m->type, sums}, ctx);
    pbd_buffer_free(sums);
    pbd_buffer_free(factors);
    return ok;
}

static bool run_strips(void *state, pbd_task *task, pbd_context *ctx)
{
    multiplication *m = state;
    const pbd_sparse_product *p = m->product;
    const int64_t width = strip_width(p), size = pbd_team_size(task->team);
    const pbd_range all = {0, pbd_ceil_div(p->columns, width)};
    const pbd_range own = pbd_rows_of_blocks(pbd_even_part(all, size, pbd_team_member(task->team)),
                                             width, p->columns);
    const int64_t rounds = pbd_ceil_div(all.end, size);
    bool ok = open_lines(m, task, 0, ctx) &&
              extend_lines(m, task, (pbd_range){0, own.end > 0 ? p->rows : 0}, ctx);
    for (int64_t round = 0; ok && round < rounds; round++)
        ok = multiply_strip(m, task->team, pbd_batch_at(own, round * width, width), ctx) &&
             pbd_yield_with((double)(round + 1) / (double)rounds, ctx);
    return ok;
}

/* ---- The sparse side lies by columns, and each block of them gives partial sums. */

static int64_t block_length(const pbd_sparse_product *p)
{
    const int64_t each = p->stored / p->rows;
    const int64_t blocks =
        pbd_max(each / ENTRIES_FOR_EACH, pbd_min(FEWEST_BLOCKS, each / FEWEST_ENTRIES_FOR_EACH));
    return pbd_ceil_div(p->inner, pbd_max(1, pbd_min(blocks, MOST_BLOCKS)));
}

static pbd_fit blocks_apply(const void *state)
{
    const pbd_sparse_product *p = ((const multiplication *)state)->product;
    return (p->left.order == PBD_COLUMN_MAJOR || p->rows == 1) && block_length(p) < p->inner
               ? PBD_SUITS
               : PBD_CAN;
}

static int64_t blocks_bytes(const void *state)
{
    const multiplication *m = state;
    const pbd_sparse_product *p = m->product;
    const int workers = p->plan->workers;
    return pbd_plus(
        pbd_plus(pbd_partial_sums_bytes(panel_bytes(m, p->rows),
                                        pbd_ceil_div(p->inner, block_length(p)), workers),
                 panel_bytes(m, pbd_plus(p->rows, p->inner))),
        pbd_times(pbd_panel_staging_bytes(&p->right), workers));
}

static bool sum_blocks(const multiplication *m, pbd_team *team, pbd_range taken,
                       pbd_partial_sums *sums, pbd_context *ctx)
{
    const pbd_sparse_product *p = m->product;
    const int64_t count = taken.end - taken.begin, length = block_length(p);
    char *factors = pbd_dense_panel_new(count, p->columns, m->type, ctx);
    bool ok = factors &&
              pbd_dense_panel_fetch(team, m->right, (pbd_dense_panel){0, taken, m->type, factors},
                                    m->counts, ctx);
    for (int64_t done = 0; ok && done < count; done += length) {
        char *partial = pbd_partial_sums_next(sums);
        ok = pbd_fill_yielding(partial, sums->count, pbd_type_size(m->type), 0, ctx) &&
             multiply(m, pbd_batch_at(taken, done, length), factors + panel_bytes(m, done),
                      (pbd_range){0, p->rows}, partial, p->columns, ctx) &&
             pbd_partial_sums_push(sums, ctx) && pbd_yield_with((double)done / (double)count, ctx);
    }
    pbd_buffer_free(factors);
    return ok;
}

static bool run_blocks(void *state, pbd_task *task, pbd_context *ctx)
{
    multiplication *m = state;
    const pbd_sparse_product *p = m->product;
    pbd_team *team = task->team;
    if (!open_lines(m, task, 1, ctx))
        return false;
    const int64_t stride = pbd_padded_width(p->columns, m->type);
    pbd_partial_sums sums = {m->type, p->rows * stride,
                             .blocks = pbd_blocks_begun_in(m->lines.own, block_length(p))};
    const pbd_range taken = pbd_rows_of_blocks(sums.blocks, block_length(p), p->inner);
    const pbd_range own =
        pbd_even_part((pbd_range){0, p->rows}, pbd_team_size(team), pbd_team_member(team));
    char *totals = pbd_buffer(panel_bytes(m, own.end - own.begin), ctx->err);
    const bool ok =
        totals && extend_lines(m, task, (pbd_range){m->lines.own.end, taken.end}, ctx) &&
        pbd_partial_sums_open(&sums, ctx->err) && sum_blocks(m, team, taken, &sums, ctx) &&
        pbd_partial_sums_total(team, &sums, (pbd_range){own.begin * stride, own.end * stride},
                               totals, ctx) &&
        pbd_dense_panel_store(team, &m->result, (pbd_dense_panel){0, own, m->type, totals}, ctx);
    pbd_partial_sums_close(&sums);
    pbd_buffer_free(totals);
    return ok;
}

/* ---- Each worker has rows of the sparse side, and gets all of the dense side in slabs of rows. */

static int64_t slab_rows(const multiplication *m)
{
    return pbd_min(m->product->inner, pbd_max(1, SLAB_BYTES / panel_bytes(m, 1)));
}

static int64_t rows_bytes(const void *state)
{
    const multiplication *m = state;
    const pbd_sparse_product *p = m->product;
    const int64_t each = panel_bytes(m, slab_rows(m)) + pbd_panel_staging_bytes(&p->right);
    return pbd_plus(panel_bytes(m, p->rows), pbd_times(each, pbd_min(p->plan->workers, p->rows)));
}

static bool run_rows(void *state, pbd_task *task, pbd_context *ctx)
{
    multiplication *m = state;
    const pbd_sparse_product *p = m->product;
    if (!open_lines(m, task, 0, ctx))
        return false;
    const pbd_range own = m->lines.own, needed = {0, own.end > own.begin ? p->inner : 0};
    const int64_t step = slab_rows(m);
    char *sums = pbd_dense_panel_new(own.end - own.begin, p->columns, m->type, ctx);
    char *slab =
        sums ? pbd_dense_panel_new(pbd_min(step, needed.end), p->columns, m->type, ctx) : NULL;
    bool ok = slab != NULL;
    for (int64_t done = 0; ok && done < p->inner; done += step) {
        const pbd_range some = pbd_batch_at(needed, done, step);
        ok = pbd_dense_panel_fetch(task->team, m->right, (pbd_dense_panel){0, some, m->type, slab},
                                   m->counts, ctx) &&
             multiply(m, own, sums, some, slab, p->columns, ctx) &&
             pbd_yield_with((double)done / (double)p->inner, ctx);
    }
    pbd_buffer_free(slab);
    ok = ok && pbd_dense_panel_store(task->team, &m->result,
                                     (pbd_dense_panel){0, own, m->type, sums}, ctx);
    pbd_buffer_free(sums);
    return ok;
}

static const pbd_strategy strategies[] = {
    {"dense_strips", strips_apply, strips_bytes, run_strips},
    {"sparse_columns", blocks_apply, blocks_bytes, run_blocks},
    {"sparse_rows", pbd_suits_any_work, rows_bytes, run_rows},
    {0},
};

/* ---- Values that are not finite */

static pbd_type count_type(const pbd_sparse_product *p)
{
    return p->inner >> FLT_MANT_DIG && p->result.type == PBD_F32 ? PBD_F64 : p->result.type;
}

static bool is_finite(pbd_team *team, const pbd_part *part, bool *finite, pbd_context *ctx)
{
    const int64_t count = part->range.end - part->range.begin;
    const pbd_type type = part->array.type;
    int64_t found = 0;
    bool ok = true;
    for (int64_t at = 0; ok && !found && at < count; at += PBD_YIELD_EVERY, ok = pbd_yield(ctx))
        found = pbd_count_not_finite((const char *)part->data + at * pbd_type_size(type), type,
                                     pbd_min(PBD_YIELD_EVERY, count - at));
    ok = ok && pbd_team_max(team, &found, 1);
    *finite = !found;
    return ok;
}

static int64_t column_of(const pbd_part *part, int64_t at)
{
    const pbd_array *matrix = &part->array;
    return matrix->order == PBD_ROW_MAJOR ? (part->range.begin + at) % matrix->dims[1].length
                                          : (part->range.begin + at) / matrix->dims[0].length;
}

static bool count_by_column(pbd_team *team, const pbd_part *part, int64_t *counts, pbd_context *ctx)
{
    const int64_t columns = part->array.dims[1].length;
    bool ok = pbd_fill_yielding(counts, columns, sizeof *counts, 0, ctx);
    for (int64_t at = 0; ok && at < part->range.end - part->range.begin;
         ok = pbd_yield_at(at++, ctx))
        if (!isfinite(pbd_real_term(part->data, part->array.type, at)))
            counts[column_of(part, at)]++;
    return ok && pbd_team_sum(team, counts, columns);
}

static bool meet_zeros(multiplication *m, const pbd_strategy *strategy, pbd_task *task,
                       pbd_context *ctx)
{
    const pbd_part result = m->result;
    const int64_t count = result.range.end - result.range.begin, word = sizeof(int64_t);
    const int64_t bytes = (m->product->columns + count) * word;
    int64_t *in_column = pbd_metered(bytes, ctx);
    if (!in_column)
        return false;
    m->counts = true;
    m->result.array.type = m->type = count_type(m->product);
    m->result.data = in_column + m->product->columns;
    bool ok = count_by_column(task->team, m->right, in_column, ctx) && strategy->run(m, task, ctx);
    for (int64_t at = 0; ok && at < count; ok = pbd_yield_at(at++, ctx))
        if (pbd_real_term(m->result.data, m->type, at) < (double)in_column[column_of(&result, at)])
            pbd_terms_copy((char *)result.data + at * pbd_type_size(result.array.type),
                           result.array.type, &(double){NAN}, PBD_F64, 1);
    pbd_metered_free(in_column, bytes, ctx);
    return ok;
}

int64_t pbd_sparse_by_dense_plan(pbd_sparse_product *product)
{
    const multiplication m = {product, .type = count_type(product)};
    const pbd_strategy *strategy = pbd_strategy_choose(strategies, product->plan, &m);
    product->result.order = strategy->run == run_strips ? PBD_COLUMN_MAJOR : PBD_ROW_MAJOR;
    return pbd_plus(strategy->bytes(&m), product->plan->workers * (int64_t)sizeof *m.batch);
}

bool pbd_sparse_by_dense(const pbd_sparse_product *product, const pbd_part *right, pbd_task *task,
                         pbd_context *ctx)
{
    multiplication m = {product, product->result.type, .right = right, .result = *task->results[0],
                        .batch = pbd_new(1, sizeof *m.batch, ctx->err)};
    m.result.array = product->result;
    const pbd_strategy *strategy = pbd_strategy_choose(strategies, product->plan, &m);
    bool finite = true;
    const bool ok = m.batch && is_finite(task->team, right, &finite, ctx) &&
                    pbd_strategy_run(strategy, &m, task, ctx) &&
                    (finite || meet_zeros(&m, strategy, task, ctx));
    pbd_extended_lines_close(&m.extended, ctx);
    pbd_lines_close(&m.lines, ctx);
    free(m.batch);
    return ok;
}
