/* A sparse matrix times another, by Gustavson's method: a row of the result is a sum of multiples
 * of rows of the right side. Each worker fetches those that its rows of the left side name. It
 * numbers them and their columns anew, so that its memory follows the entries and not the shapes.
 *
 * A sum is NaN where it has met fewer values that are not finite than its row of the left side and
 * its column of the right have, since an absent 0 then meets one. */
#include "algebra/index_set.h"
#include "algebra/terms.h"
#include "base/memory.h"
#include "jobs/algebra/sparse_product.h"
#include "sparse/lines_fetch.h"
#include "sparse/route.h"

#include <stdlib.h>

enum { WORD = sizeof(int64_t), MOST_ARRAYS = 3, AHEAD = 8 /* entries */ };

typedef union {
    double real;
    int64_t integer;
} sum;

typedef struct {
    const pbd_sparse_product *product;
    pbd_team *team;
    bool exact; /* the sums are integers */
    pbd_lines left;
    int64_t *named; /* the new number of the index of each of its entries */

    /* The fetched rows: each entry's key is the new number of its column, and its value a sum. */
    pbd_entries right;
    int64_t *starts;
    int64_t width, *columns; /* the old numbers */

    /* For each new column. */
    sum *sums;
    int64_t *present, *not_finite, *met;
    pbd_index_set touched;
    int64_t spoiled_count, *spoiled; /* the columns that have a value that is not finite */

    pbd_lines_writer writer;
    int array_count;
    struct {
        void *at;
        int64_t bytes;
    } arrays[MOST_ARRAYS];
} multiplication;

/* Zeroed words, which last until the product ends. */
static void *new_array(multiplication *m, int64_t count, pbd_context *ctx)
{
    void *array = pbd_metered(count * WORD, ctx);
    m->arrays[m->array_count].at = array;
    m->arrays[m->array_count++].bytes = count * WORD;
    return array && pbd_fill_yielding(array, count, WORD, 0, ctx) ? array : NULL;
}

static bool renumber_by_table(int64_t *indices, int64_t count, int64_t range, pbd_entries *distinct,
                              pbd_context *ctx)
{
    int64_t *table = pbd_metered(range * WORD, ctx);
    bool ok = table && pbd_fill_yielding(table, range, WORD, 0, ctx) &&
              pbd_entries_reserve(distinct, pbd_min(count, range), ctx);
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        table[indices[i]] = 1;
    for (int64_t index = 0; ok && index < range; ok = pbd_yield_at(index++, ctx))
        if (table[index])
            distinct->at[table[index] = distinct->count++].key = index;
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        indices[i] = table[indices[i]];
    pbd_metered_free(table, range * WORD, ctx);
    return ok;
}

/* Lists the distinct indices in order, as keys, and replaces each index by its place among them. */
static bool renumber(int64_t *indices, int64_t count, int64_t range, pbd_entries *distinct,
                     pbd_context *ctx)
{
    if (range <= 2 * count)
        return renumber_by_table(indices, count, range, distinct, ctx);
    bool ok = pbd_entries_reserve(distinct, count, ctx);
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        distinct->at[i] = (pbd_entry){indices[i], (uint64_t)i};
    ok = ok && pbd_entries_sort(distinct->at, count, ctx);
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx)) {
        const pbd_entry entry = distinct->at[i];
        if (i == 0 || entry.key != distinct->at[distinct->count - 1].key)
            distinct->at[distinct->count++].key = entry.key;
        indices[entry.value] = distinct->count - 1;
    }
    return ok;
}

static bool list_left_indices(multiplication *m, pbd_context *ctx)
{
    bool ok = (m->named = new_array(m, m->left.entries.count, ctx)) != NULL;
    for (int64_t k = 0; ok && k < m->left.listed; k++) {
        const pbd_sparse_line line = pbd_line_at(&m->left, k);
        for (int64_t at = 0; ok && at < line.count; ok = pbd_yield_at(at++, ctx))
            m->named[m->left.starts[k] + at] = pbd_line_index(&line, at);
        ok = ok && pbd_yield_after(1 + line.count, ctx);
    }
    return ok;
}

static bool fetch_rows(multiplication *m, const pbd_lines *right, pbd_context *ctx)
{
    bool ok = list_left_indices(m, ctx) &&
              renumber(m->named, m->left.entries.count, right->count, &m->right, ctx);
    const int64_t rows = m->right.count;
    ok = ok && (m->starts = new_array(m, rows + 1, ctx)) != NULL;
    for (int64_t row = 0; ok && row < rows; ok = pbd_yield_at(row++, ctx))
        m->starts[row] = m->right.at[row].key;
    ok = ok && pbd_lines_fetch(m->team, right, &m->right, ctx);
    for (int64_t row = 0, at = 0; ok && row < rows; ok = pbd_yield_at(row++, ctx)) {
        const int64_t base = m->starts[row] * right->length;
        m->starts[row] = at;
        for (; ok && at < m->right.count && m->right.at[at].key - base < right->length;
             ok = pbd_yield_at(at++, ctx))
            m->right.at[at].key -= base;
        if (!ok)
            return false;
    }
    if (ok)
        m->starts[rows] = m->right.count;
    return ok;
}

/* Gives every worker an entry for each value of the right side that is not finite, whose key is its
 * column. */
static bool find_spoilers(const multiplication *m, const pbd_lines *right, pbd_entries *found,
                          pbd_context *ctx)
{
    const int size = pbd_team_size(m->team);
    const pbd_type type = right->entries.type;
    int64_t *sizes = pbd_new(size, sizeof *sizes, ctx->err);
    bool ok = sizes != NULL;
    for (int64_t k = 0; ok && k < right->listed; k++) {
        const pbd_sparse_line line = pbd_line_at(right, k);
        const int64_t count = pbd_count_not_finite(line.values, type, line.count);
        ok = pbd_entries_reserve(found, count, ctx) && pbd_yield_after(1 + line.count, ctx);
        for (int64_t at = 0; ok && count && at < line.count; ok = pbd_yield_at(at++, ctx))
            if (!isfinite(pbd_real_term(line.values, type, at)))
                found->at[found->count++] = (pbd_entry){.key = pbd_line_index(&line, at)};
    }
    const int64_t own = found->count;
    ok = ok && pbd_entries_reserve(found, own * (size - 1), ctx);
    for (int member = 1; ok && own && member < size; member++, found->count += own)
        ok = pbd_entries_copy(found->at + found->count, found->at, own, ctx);
    for (int member = 0; ok && member < size; member++)
        sizes[member] = own;
    ok = ok && pbd_route_groups(m->team, found, sizes, ctx);
    free(sizes);
    return ok;
}

static bool make_accumulator(multiplication *m, const pbd_entries *distinct, pbd_context *ctx)
{
    const int64_t width = m->width = distinct->count;
    int64_t *memory = new_array(m, 6 * width + pbd_index_set_bytes(width) / WORD, ctx);
    if (!memory)
        return false;
    int64_t **arrays[] = {&m->columns, &m->present, &m->not_finite, &m->met, &m->spoiled};
    for (size_t i = 0; i < PBD_COUNT(arrays); i++, memory += width)
        *arrays[i] = memory;
    m->sums = (sum *)memory;
    m->touched = pbd_index_set_in(memory + width, width);
    bool ok = true;
    for (int64_t c = 0; ok && c < width; ok = pbd_yield_at(c++, ctx))
        m->columns[c] = distinct->at[c].key;
    return ok;
}

static uint64_t as_sum(const multiplication *m, uint64_t value)
{
    const pbd_type type = m->product->right.type;
    if (m->exact)
        return type == PBD_I32 ? (uint64_t)(int32_t)value : value;
    return pbd_word(&(double){pbd_real_of_word(value, type)}, 0, WORD);
}

static bool number_columns(multiplication *m, const pbd_entries *spoilers, pbd_context *ctx)
{
    const int64_t stored = m->right.count, count = stored + spoilers->count;
    pbd_entries distinct = {0};
    int64_t *indices = pbd_metered(count * WORD, ctx);
    bool ok = indices != NULL;
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        indices[i] = i < stored ? m->right.at[i].key : spoilers->at[i - stored].key;
    ok = ok && renumber(indices, count, m->product->columns, &distinct, ctx) &&
         make_accumulator(m, &distinct, ctx);
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        if (i < stored)
            m->right.at[i] = (pbd_entry){indices[i], as_sum(m, m->right.at[i].value)};
        else if (m->not_finite[indices[i]]++ == 0)
            m->spoiled[m->spoiled_count++] = indices[i];
    pbd_entries_free(&distinct, ctx);
    pbd_metered_free(indices, count * WORD, ctx);
    return ok;
}

static bool prepare(multiplication *m, const pbd_task *task, pbd_context *ctx)
{
    const pbd_sparse_product *p = m->product;
    pbd_lines right = {0};
    pbd_entries spoilers = {0};
    bool ok = pbd_lines_open(&m->left, m->team, &p->left, task->vectors[p->transposed], 0, ctx) &&
              pbd_lines_open(&right, m->team, &p->right, task->vectors[!p->transposed], 0, ctx) &&
              fetch_rows(m, &right, ctx) && find_spoilers(m, &right, &spoilers, ctx);
    pbd_lines_close(&right, ctx);
    ok = ok && number_columns(m, &spoilers, ctx);
    pbd_entries_free(&spoilers, ctx);
    return ok;
}

static sum value_of(const pbd_entry *entry)
{
    return (sum){.integer = (int64_t)entry->value};
}

/* Adds a multiple of some entries of the right side. False if an integer overflows. */
static bool add_multiple(const multiplication *m, sum factor, pbd_range some, bool counts)
{
    const pbd_entry *const first = m->right.at + some.begin, *const end = m->right.at + some.end;
    const pbd_index_set touched = m->touched;
    sum *const sums = m->sums;
    bool overflows = false;
    for (const pbd_entry *e = first; m->exact && e < end; e++) {
        int64_t term, *total = &sums[e->key].integer;
        overflows |= __builtin_mul_overflow(factor.integer, value_of(e).integer, &term);
        overflows |= __builtin_add_overflow(*total, term, total);
        pbd_index_set_add(&touched, e->key);
    }
    for (const pbd_entry *e = m->exact ? end : first; e < end; e++) {
        sums[e->key].real += factor.real * value_of(e).real;
        pbd_index_set_add(&touched, e->key);
    }
    for (const pbd_entry *e = first; counts && e < end; e++)
        m->met[e->key] += !isfinite(factor.real) + !isfinite(value_of(e).real);
    return !overflows;
}

/* The rows that the left side names lie anywhere. `entry` is the one of that side which is due. */
__attribute__((always_inline)) static inline void prefetch_rows(const multiplication *m,
                                                                int64_t entry)
{
    if (entry + 2L * AHEAD >= m->left.entries.count)
        return;
    __builtin_prefetch(m->starts + m->named[entry + 2L * AHEAD]);
    const char *row = (const char *)(m->right.at + m->starts[m->named[entry + AHEAD]]);
    for (int64_t line = 0; line < 4; line++)
        __builtin_prefetch(row + line * PBD_LINE);
}

static bool sum_row(const multiplication *m, const pbd_sparse_line *line, bool counts,
                    pbd_context *ctx)
{
    const pbd_type type = m->left.entries.type;
    const int64_t *named =
        m->named +
        ((const char *)line->values - (const char *)m->left.entries.values) / pbd_type_size(type);
    for (int64_t at = 0; at < line->count; at++) {
        const sum factor = m->exact ? (sum){.integer = pbd_integer_term(line->values, type, at)}
                                    : (sum){.real = pbd_real_term(line->values, type, at)};
        const pbd_range row = {m->starts[named[at]], m->starts[named[at] + 1]};
        prefetch_rows(m, named + at - m->named);
        for (int64_t done = 0; done <= row.end - row.begin; done += PBD_YIELD_EVERY) {
            const pbd_range some = pbd_batch_at(row, done, PBD_YIELD_EVERY);
            if (!add_multiple(m, factor, some, counts))
                return pbd_fail_overflow(ctx->err);
            if (!pbd_yield_after(1 + some.end - some.begin, ctx))
                return false;
        }
    }
    return true;
}

/* Writes and clears the sums. If the left row has values that are not finite, the other columns
 * are NaN. */
static bool write_row(multiplication *m, int64_t row, int64_t not_finite, pbd_context *ctx)
{
    const pbd_type type = m->product->result.type;
    const int64_t present = pbd_index_set_drain(&m->touched, m->present);
    const int64_t count = not_finite ? m->product->columns : present;
    const bool counts = not_finite || m->spoiled_count;
    int64_t indices[PBD_BLOCK];
    sum sums[PBD_BLOCK], values[PBD_BLOCK];
    for (int64_t first = 0, next = 0; first < count; first += PBD_BLOCK) {
        const int64_t some = pbd_min(PBD_BLOCK, count - first);
        for (int64_t i = 0; i < some; i++) {
            indices[i] = not_finite ? first + i : m->columns[m->present[next]];
            sums[i].real = NAN;
            if (next == present || m->columns[m->present[next]] != indices[i])
                continue;
            const int64_t c = m->present[next++];
            if (!counts || m->met[c] == not_finite + m->not_finite[c])
                sums[i] = m->sums[c];
            m->sums[c].integer = 0;
            if (counts)
                m->met[c] = 0;
        }
        pbd_terms_copy(values, type, sums, m->exact ? PBD_I64 : PBD_F64, some);
        if (!pbd_lines_write(&m->writer, row, indices, values,
                             pbd_block_drop(indices, values, some, pbd_type_size(type), 0), ctx))
            return false;
    }
    return true;
}

/* A spoiled column is in every row, so then none is passed over. */
static bool multiply(multiplication *m, pbd_context *ctx)
{
    const pbd_lines *left = &m->left;
    const int64_t rows = m->spoiled_count ? left->own.end - left->own.begin : left->listed;
    bool ok = true;
    for (int64_t k = 0; ok && k < rows; k++) {
        const pbd_sparse_line line =
            m->spoiled_count ? pbd_line_numbered(left, left->own.begin + k) : pbd_line_at(left, k);
        const int64_t not_finite =
            pbd_count_not_finite(line.values, left->entries.type, line.count);
        for (int64_t i = 0; i < m->spoiled_count; i++)
            pbd_index_set_add(&m->touched, m->spoiled[i]);
        ok = (line.count == 0 || sum_row(m, &line, not_finite || m->spoiled_count, ctx)) &&
             write_row(m, line.number, not_finite, ctx) &&
             (k % PBD_BLOCK || pbd_yield_with((double)k / (double)rows, ctx));
    }
    return ok;
}

/* Room for all entries that this worker's rows may get saves moving them as they grow. */
static int64_t likely_entries(const multiplication *m, pbd_context *ctx)
{
    int64_t entries = 0;
    for (int64_t k = 0; k < m->left.listed && !ctx->stopped; k++) {
        int64_t terms = 0;
        for (int64_t at = m->left.starts[k];
             terms < m->width && at < m->left.starts[k + 1] && pbd_yield_after(1, ctx); at++)
            terms += m->starts[m->named[at] + 1] - m->starts[m->named[at]];
        entries += pbd_min(terms, m->width);
    }
    return pbd_min(entries, pbd_meter_left(ctx) / 4 / (int64_t)sizeof(pbd_entry));
}

bool pbd_sparse_by_sparse(const pbd_sparse_product *product, pbd_task *task, pbd_context *ctx)
{
    multiplication m = {product, task->team, .exact = product->result.type == PBD_I64};
    const pbd_range own =
        pbd_lines_owned(task->team, &product->left, 0, pbd_team_member(task->team));
    bool ok =
        prepare(&m, task, ctx) &&
        pbd_lines_begin(&m.writer, &product->result, 0, own, 0, likely_entries(&m, ctx), ctx) &&
        multiply(&m, ctx);
    for (int i = 0; i < m.array_count; i++)
        pbd_metered_free(m.arrays[i].at, m.arrays[i].bytes, ctx);
    pbd_entries_free(&m.right, ctx);
    pbd_lines_close(&m.left, ctx);
    ok = ok && pbd_lines_finish(&m.writer, task->team, task->sparse_results[0], ctx);
    pbd_lines_writer_close(&m.writer, ctx);
    return ok;
}
