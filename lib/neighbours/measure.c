#include "neighbours/measure.h"

#include "dist/forms.h"
#include "neighbours/kernel.h"

#include <string.h>

enum {
    AHEAD = 6, /* picked points that are on their way from memory */
    CACHED_BYTES = 256 * PBD_KIB,
};

PBD_DECLARE_KERNEL(pbd_offer_kernel, pbd_offer_kernel, f64);
PBD_DECLARE_KERNEL(pbd_offer_kernel, pbd_offer_kernel, f32);

const pbd_offer_kernel *pbd_offer_kernel_for(pbd_type type, pbd_isa isa)
{
    static const pbd_offer_kernel *const kernels[][PBD_ISAS] = {
        [PBD_F64] = PBD_KERNEL_TABLE(pbd_offer_kernel, f64),
        [PBD_F32] = PBD_KERNEL_TABLE(pbd_offer_kernel, f32),
    };
    return kernels[type][isa];
}

/* Distances in the type of the lists, which may be narrower than that of the arithmetic. */
static const void *as_listed(const pbd_search *search, const pbd_lists *lists,
                             const void *distances, int64_t count, float *room)
{
    if (lists->type == search->problem.type)
        return distances;
    for (int64_t i = 0; i < count; i++)
        room[i] = (float)((const double *)distances)[i];
    return room;
}

static pbd_dist_work work_of(const pbd_search *search, pbd_pairs pairs, pbd_source source,
                             pbd_consumer consumer)
{
    pbd_dist_work work = {.problem = search->problem,
                          .metric = search->metric,
                          .share = {0, pbd_pairs_count(&pairs)},
                          .isa = search->isa,
                          .source = source,
                          .consumer = consumer};
    work.problem.pairs = pairs;
    return work;
}

typedef struct {
    const pbd_search *search;
    pbd_subset sides[2];
    double pairs; /* taken since the last report */
} measuring;

static int64_t point_of(const pbd_subset *subset, int64_t i)
{
    return subset->picks ? subset->picks[i] : subset->first + i;
}

static bool fetch(void *self, int side, pbd_range points, pbd_range features, void *buffer,
                  pbd_view *view, pbd_error *err)
{
    (void)err;
    const measuring *m = self;
    const pbd_subset *subset = &m->sides[side];
    const pbd_point_block *block = subset->points;
    int64_t all = m->search->problem.features, length = features.end - features.begin;
    if (block->sparse.starts) {
        pbd_sparse_show(&block->sparse, points, features, buffer);
        *view = (pbd_view){buffer, PBD_F64, length, 1};
        return true;
    }
    if (!subset->picks && !block->preparer) {
        *view = pbd_block_point(block, all, subset->first + points.begin);
        view->data = (const char *)view->data + features.begin * pbd_type_size(view->type);
        return true;
    }
    *view = (pbd_view){buffer, block->preparer ? block->preparer->type : block->type, length, 1};
    int64_t size = pbd_type_size(view->type);
    for (int64_t i = points.begin; i < points.end; i++) {
        if (subset->picks && i + AHEAD < subset->count)
            pbd_block_prefetch(block, all, subset->picks[i + AHEAD], features);
        const char *values = pbd_block_point(block, all, point_of(subset, i)).data;
        buffer = mempcpy(buffer, values + features.begin * size, (size_t)(length * size));
    }
    return true;
}

static bool proceed(void *self, double done, pbd_error *err)
{
    (void)done;
    measuring *m = self;
    double pairs = m->pairs;
    m->pairs = 0;
    return m->search->proceed(m->search->self, pairs, err);
}

static void take_line(void *self, int64_t row, const pbd_line *line)
{
    measuring *m = self;
    const pbd_subset *rows = &m->sides[0];
    const pbd_lists *lists = rows->points->lists;
    pbd_subset columns = m->sides[1];
    columns.count = line->columns.end - line->columns.begin;
    columns.first += line->columns.begin;
    columns.picks = columns.picks ? columns.picks + line->columns.begin : NULL;
    float room[PBD_SWEEP_COLUMNS];
    pbd_offer_kernel_for(lists->type, m->search->isa)
        ->offer_line(m->search, rows->points, point_of(rows, row), columns,
                     as_listed(m->search, lists, line->values, columns.count, room));
    m->pairs += (double)columns.count;
}

bool pbd_measure_all(const pbd_search *search, pbd_subset rows, pbd_subset columns, pbd_error *err)
{
    bool triangle = rows.points == columns.points && !rows.picks && !columns.picks;
    measuring m = {search, {rows, triangle ? rows : columns}, 0};
    pbd_pairs pairs = {rows.count, m.sides[1].count, triangle};
    pbd_dist_work work = work_of(search, pairs, (pbd_source){&m, fetch, proceed},
                                 (pbd_consumer){&m, .take = take_line});
    if (work.share.end == 0)
        return true;
    if (search->by_entries) {
        pbd_block all = {{0, 0}, {pairs.rows, 0}, {0, pairs.rows}, {0, pairs.columns}};
        return pbd_sparse_run(&work, &all, &rows.points->sparse, &columns.points->sparse, err);
    }
    work.schedule = pbd_schedule_make(&work.problem, &work.share, 1, PBD_SEARCH_ALLOCATES);
    return pbd_dist_run(&work, err);
}

static bool fetch_differences(void *self, int side, pbd_range points, pbd_range features,
                              void *buffer, pbd_view *view, pbd_error *err)
{
    (void)err;
    const pbd_picks *picks = self;
    const pbd_type type = picks->search->problem.type;
    const int64_t length = features.end - features.begin;
    if (side == 0)
        *view =
            (pbd_view){memset(buffer, 0, (size_t)(length * pbd_type_size(type))), type, length, 1};
    else
        *view = pbd_offer_kernel_for(type, picks->search->isa)
                    ->subtract(picks, points, features, buffer);
    return true;
}

static bool proceed_with_picks(void *self, double done, pbd_error *err)
{
    (void)done;
    const pbd_search *search = ((const pbd_picks *)self)->search;
    return search->proceed(search->self, 0, err);
}

static bool measure_picks(pbd_picks *picks)
{
    const pbd_search *search = picks->search;
    const pbd_lists *lists = picks->queries->lists;
    const pbd_type type = search->problem.type;
    double distances[PBD_MOST_PICKS];
    float room[PBD_MOST_PICKS];
    pbd_output line = {{1, picks->count, false}, type, type, 0, distances, 0};
    pbd_dist_work work =
        work_of(search, line.pairs, (pbd_source){picks, fetch_differences, proceed_with_picks},
                pbd_form_values(&line));
    work.problem.input_size = pbd_type_size(type);
    work.schedule = pbd_schedule_make(&work.problem, &work.share, 1, CACHED_BYTES);
    if (!pbd_dist_run(&work, picks->err))
        return false;
    pbd_offer_kernel_for(lists->type, search->isa)
        ->offer_picks(picks, as_listed(search, lists, distances, picks->count, room));
    return true;
}

bool pbd_picks_measure(pbd_picks *picks)
{
    picks->failed = picks->failed || (picks->count > 0 && !measure_picks(picks));
    picks->measured += picks->count;
    picks->count = 0;
    return !picks->failed;
}
