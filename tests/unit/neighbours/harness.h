/* Runs lib/neighbours on points in memory. */
#pragma once

#include "base/memory.h"
#include "neighbours/choice.h"
#include "simd/isa.h"
#include "unit.h"

typedef struct {
    pbd_context ctx;
    double reported;
} watched_context;

static inline bool watch_progress(pbd_context *ctx)
{
    watched_context *watched = (watched_context *)ctx;
    assert_true(ctx->done >= watched->reported - 1e-9 && ctx->done <= 1 + 1e-9);
    watched->reported = ctx->done;
    return true;
}

static inline pbd_search search_of(const char *method, int64_t features, int64_t k)
{
    pbd_search search = {.problem = {{0}, features, PBD_F64, .input_size = sizeof(double)},
                         k,
                         .filter = &pbd_no_filter,
                         .one_set = true};
    assert_true(pbd_metric_find(&search.metric, method, 3, false, 0, &(pbd_error){0}));
    return search;
}

/* The neighbours of each of `count` points, as hits. Returns the filter's cost. */
static inline double find(pbd_search search, const double *values, int64_t count, double radius,
                          pbd_hits *hits, pbd_isa isa)
{
    pbd_error err;
    watched_context watched = {.ctx = {&err, isa, .yield = watch_progress, .phase = {0, 0.5}}};
    pbd_context *ctx = &watched.ctx;
    const int64_t k = search.k;
    search.problem.pairs = (pbd_pairs){count, count, false};
    search.scratch = pbd_buffer(pbd_search_scratch(&search), &err);
    void *index = pbd_buffer(pbd_filter_bytes(&search, count), &err);
    double *bounds = calloc(count * (k + 1), sizeof *bounds), work = 0;
    *hits = (pbd_hits){0, count * (k ? k : count),
                       .items = calloc(count * (k ? k : count), sizeof(pbd_hit))};
    pbd_lists lists = {PBD_F64,
                       {0, count},
                       bounds,
                       k,
                       count,
                       bounds + count,
                       calloc(count * k + 1, sizeof(int64_t)),
                       radius,
                       .hits = k ? NULL : hits};
    pbd_point_block rows = {values, PBD_F64, {0, count}, .lists = &lists}, columns = rows;
    assert_true(pbd_lists_clear(&lists, ctx));
    assert_true(pbd_filter_build(&search, &columns, index, ctx));
    ctx->phase = (pbd_phase){0.5, 1};
    assert_true(
        pbd_search_blocks(&search, &rows, search.symmetric ? &rows : &columns, index, &work, ctx));
    for (int64_t at = 0; at < count * k; at++)
        if (lists.indices[at] < count)
            pbd_hits_add(hits, (pbd_hit){at / k, lists.indices[at], bounds[count + at]});
    free(bounds);
    free(lists.indices);
    pbd_buffer_free(index);
    pbd_buffer_free(search.scratch);
    return work;
}
