/* The source and the consumers with which the tile loop searches blocks in local memory. */
#include "neighbours/exact/brute_force.h"

#include "base/memory.h"
#include "dist/sparse/near.h"
#include "neighbours/exact/kernel.h"

#include <string.h>

enum {
    AHEAD = 6, /* how far ahead scattered points are prefetched */
    SHORT_LINE = 256,
    /* From this k on, and up to so many columns for each, lists cost more than distances. */
    LONG_LIST = 32,
    COLUMNS_FOR_EACH = 64,
    BAND_BYTES = PBD_SEARCH_ALLOCATES / 3 * 2,
};

typedef struct {
    const pbd_search *search;
    pbd_subset sides[2];
    pbd_context *ctx;
} brute_force;

static int64_t point_of(const pbd_subset *subset, int64_t i)
{
    return subset->numbers ? subset->numbers[i] : subset->first + i;
}

static bool fetch(void *self, int side, pbd_range points, pbd_range features, void *buffer,
                  pbd_view *view, pbd_context *ctx)
{
    (void)ctx;
    const brute_force *m = self;
    const pbd_subset *subset = &m->sides[side];
    const pbd_point_block *block = subset->points;
    int64_t all = m->search->problem.features, length = features.end - features.begin;
    if (block->sparse.starts) {
        *view = (pbd_view){buffer, m->search->problem.type, length, 1};
        pbd_sparse_show(&block->sparse, points, features, view->type, buffer);
        return true;
    }
    if (!subset->numbers && !block->preparer) {
        *view =
            pbd_view_from(pbd_block_point(block, all, subset->first), points.begin, features.begin);
        return true;
    }
    *view = (pbd_view){buffer, block->preparer ? block->preparer->type : block->type, length, 1};
    int64_t size = pbd_type_size(view->type);
    for (int64_t i = points.begin; i < points.end; i++) {
        if (subset->numbers && i + AHEAD < subset->count)
            pbd_block_prefetch(block, all, subset->numbers[i + AHEAD], features);
        const char *values = pbd_block_point(block, all, point_of(subset, i)).data;
        buffer = mempcpy(buffer, values + features.begin * size, (size_t)(length * size));
    }
    return true;
}

static pbd_subset some_of(pbd_subset all, int64_t first, int64_t most)
{
    return (pbd_subset){all.points, all.first + first, pbd_min(most, all.count - first),
                        all.numbers ? all.numbers + first : NULL};
}

static bool check_line(const brute_force *m, int64_t row, pbd_subset columns, const void *distances)
{
    const pbd_type type = m->search->problem.type;
    const int64_t index = pbd_block_index(m->sides[0].points, point_of(&m->sides[0], row));
    for (int64_t i = 0; (i = pbd_next_nan(distances, type, i, columns.count)) < columns.count;
         i++) {
        const pbd_pair pair = {index, pbd_block_index(columns.points, point_of(&columns, i))};
        if (pair.row != pair.column)
            return pbd_refuse_distance(pair, NAN, m->search->refuses_nan, m->ctx);
    }
    return true;
}

static void offer(const brute_force *m, int64_t row, pbd_subset columns, const void *distances)
{
    /* A line may move all k places of its list, which the tile loop does not count as work. If the
     * work stops here, the tile loop's next yield point says so. */
    if (!pbd_yield_after(m->search->k, m->ctx) ||
        (m->search->refuses_nan && !check_line(m, row, columns, distances)))
        return;
    const pbd_subset *rows = &m->sides[0];
    const pbd_lists *lists = rows->points->lists;
    double spare[PBD_LONGEST_LINE];
    pbd_offer_kernel_for(lists->type, m->ctx->isa)
        ->offer_line(m->search, rows->points, point_of(rows, row), columns,
                     pbd_as_listed(m->search, lists, distances, columns.count, spare));
}

static void take_line(void *self, int64_t row, const pbd_line *line)
{
    const brute_force *m = self;
    const pbd_range columns = line->columns;
    offer(m, row, some_of(m->sides[1], columns.begin, columns.end - columns.begin), line->values);
}

/* A search of sparse points, and the same for pairs that only the row takes. */
typedef struct {
    brute_force both, one_way;
} sparse_search;

static void take_some(void *self, int64_t row, int64_t first, const int32_t *listed, int64_t count,
                      const double *distances, bool mutual)
{
    const sparse_search *s = self;
    const brute_force *m = mutual ? &s->both : &s->one_way;
    offer(m, row, (pbd_subset){m->sides[1].points, first, count, listed}, distances);
}

static double bound_of(void *self, int side, int64_t point)
{
    const pbd_lists *lists = ((const sparse_search *)self)->both.sides[side].points->lists;
    const double bound = pbd_distance_at(lists->bounds, lists->type, point);
    return lists->negated ? -bound : bound;
}

static bool wants(void *self, int side, int64_t point, int64_t other, double distance)
{
    const brute_force *m = &((const sparse_search *)self)->both;
    const pbd_lists *lists = m->sides[side].points->lists;
    const double bound = pbd_distance_at(lists->bounds, lists->type, point);
    const int64_t index = m->sides[!side].points->range.begin + other;
    distance = lists->type == PBD_F32 ? (float)distance : distance;
    distance = lists->negated ? -distance : distance;
    return distance == bound ? lists->hits || index < lists->indices[(point + 1) * lists->k - 1]
                             : distance < bound;
}

/* Sparse points come as whole blocks. */
static bool measure_entries(brute_force *m, const pbd_dist_work *work, pbd_context *ctx)
{
    const pbd_search *search = m->search;
    const pbd_point_block *rows = m->sides[0].points, *columns = m->sides[1].points;
    const pbd_pairs pairs = work->problem.pairs;
    const pbd_pair_block all = {{0, 0}, {pairs.rows, 0}, {0, pairs.rows}, {0, pairs.columns}};
    if (search->grouped || rows->indices || columns->indices)
        return pbd_sparse_run(work, &all, &rows->sparse, &columns->sparse, ctx);
    /* As another block, since within its own a row takes only the columns after it. */
    const pbd_point_block other = *columns;
    pbd_search one_way = *search;
    one_way.symmetric = false;
    sparse_search s = {*m, {&one_way, {m->sides[0], pbd_whole_block(&other)}, ctx}};
    const pbd_sparse_collector collector = {
        .self = &s,
        .most_ties = rows->lists->hits ? INT64_MAX : search->k + search->one_set,
        .symmetric = search->symmetric,
        .wants_nan = search->refuses_nan != NULL,
        .bound = bound_of,
        .wants = wants,
        .take = take_some,
    };
    return pbd_sparse_run_near(work, &all, &rows->sparse, &columns->sparse, &collector, ctx);
}

/* The consumer for k = 1 when the sides are swapped: a line is one column against many rows. */
static void take_column(void *self, int64_t column, const pbd_line *line)
{
    brute_force *m = self;
    pbd_lists *lists = m->sides[1].points->lists;
    const int64_t first = m->sides[1].first + line->columns.begin;
    const int64_t count = line->columns.end - line->columns.begin;
    double spare[PBD_SWEEP_COLUMNS];
    pbd_offer_kernel_for(lists->type, m->ctx->isa)
        ->offer_column(lists, (pbd_range){first, first + count},
                       pbd_block_index(m->sides[0].points, point_of(&m->sides[0], column)),
                       pbd_as_listed(m->search, lists, line->values, count, spare));
}

static bool measure(brute_force *m, bool triangle, pbd_consumer consumer, int64_t budget,
                    pbd_context *ctx)
{
    const pbd_pairs pairs = {m->sides[0].count, m->sides[1].count, triangle};
    if (pbd_pairs_count(&pairs) == 0)
        return true;
    pbd_dist_work work = pbd_work_of(m->search, pairs, m->search->problem.input_size, budget);
    work.source = (pbd_point_source){m, fetch};
    work.consumer = consumer;
    return work.problem.by_entries ? measure_entries(m, &work, ctx) : pbd_dist_run(&work, ctx);
}

static bool measure_band(brute_force m, char *band, pbd_context *ctx)
{
    const pbd_type type = m.search->problem.type;
    const int64_t width = m.sides[1].count;
    pbd_dist_output output = {{m.sides[0].count, width, false}, type, type, .data = band};
    bool ok = measure(&m, false, pbd_form_values(&output), PBD_SEARCH_ALLOCATES - BAND_BYTES, ctx);
    for (int64_t row = 0; ok && row < m.sides[0].count; row++) {
        take_line(&m, row, &(pbd_line){band + row * width * pbd_type_size(type), {0, width}});
        ok = pbd_yield(ctx);
    }
    return ok;
}

/* The tile loop gives a line in pieces, each of which would be sorted and merged. Here a band of
 * rows waits for its lines to be whole. */
static bool measure_in_bands(const pbd_search *search, pbd_subset rows, pbd_subset columns,
                             pbd_context *ctx)
{
    const int64_t width = pbd_min(columns.count, PBD_LONGEST_LINE);
    const int64_t height =
        BAND_BYTES / (width * (int64_t)sizeof(double)) / PBD_TILE_ROWS * PBD_TILE_ROWS;
    char *band =
        pbd_buffer(pbd_min(height, rows.count) * width * (int64_t)sizeof(double), ctx->err);
    bool ok = band != NULL;
    for (int64_t column = 0; ok && column < columns.count; column += width)
        for (int64_t row = 0; ok && row < rows.count; row += height) {
            const brute_force m = {
                search, {some_of(rows, row, height), some_of(columns, column, width)}, ctx};
            const int64_t done = column * rows.count + row * m.sides[1].count;
            const pbd_phase outer = pbd_phase_enter_part(
                done, done + m.sides[0].count * m.sides[1].count, rows.count * columns.count, ctx);
            ok = measure_band(m, band, ctx);
            ctx->phase = outer;
        }
    pbd_buffer_free(band);
    return ok;
}

bool pbd_brute_force(const pbd_search *search, pbd_subset rows, pbd_subset columns,
                     pbd_context *ctx)
{
    const bool plain = !search->symmetric && !columns.points->sparse.starts;
    if (plain && search->k >= LONG_LIST && columns.count > SHORT_LINE &&
        columns.count / COLUMNS_FOR_EACH <= search->k)
        return measure_in_bands(search, rows, columns, ctx);
    /* Short lines cost more to offer than to measure, so for k = 1 they run along the rows. */
    if (plain && search->k == 1 && !search->one_set && !search->grouped && !rows.numbers &&
        columns.count < pbd_min(rows.count, SHORT_LINE)) {
        brute_force m = {search, {columns, rows}, ctx};
        return measure(&m, false, (pbd_consumer){&m, .take = take_column}, PBD_SEARCH_ALLOCATES,
                       ctx);
    }
    const bool triangle = rows.points == columns.points && !rows.numbers && !columns.numbers;
    brute_force m = {search, {rows, triangle ? rows : columns}, ctx};
    return measure(&m, triangle, (pbd_consumer){&m, .take = take_line}, PBD_SEARCH_ALLOCATES, ctx);
}
