/* A comparison while its job runs: opening it, running a share of its pairs, and closing it. */
#include "base/memory.h"
#include "jobs/metric/comparison.h"
#include "jobs/metric/integers.h"
#include "jobs/metric/mostly_zeros.h"
#include "jobs/metric/source.h"
#include "jobs/metric/statistics.h"
#include "sparse/part_slices.h"

#include <assert.h>

pbd_points pbd_comparison_points(const pbd_comparison *c, const pbd_task *task, int side)
{
    const pbd_point_set *operand = &c->sides[side];
    return (pbd_points){task->inputs[side % c->operand_count], operand->points.length,
                        operand->features, .point_major = operand->point_major};
}

static bool open_side(pbd_comparison *c, const pbd_task *task, int side, pbd_context *ctx)
{
    pbd_points *points = &c->points[side];
    pbd_slices *slices = &points->slices;
    *points = pbd_comparison_points(c, task, side);
    const bool mostly_zeros = c->by_entries && !c->zero_filled;
    if (!mostly_zeros && (c->sides[side].sparse || c->gives_entries || c->ranks_entries))
        points->sparse = task->vectors[side];
    if (!pbd_points_open(task->team, points, ctx) ||
        (mostly_zeros && !pbd_slices_of_part(task->team, points->part, slices, ctx)) ||
        !(c->rounds_integers || pbd_check_integers(points, side ? "Y" : "X", ctx)))
        return false;
    if (!c->ranks_entries)
        return true;
    bool ok = pbd_sparse_rank(&slices->entries, slices->type, slices->fill, slices->length, ctx);
    slices->type = PBD_F64;
    slices->fill = 0;
    return ok;
}

bool pbd_comparison_open(pbd_comparison *c, pbd_task *task, pbd_problem *problem, pbd_context *ctx)
{
    assert(!c->task);
    c->task = task;
    c->outer = ctx->phase;
    if (!pbd_comparison_settle(c, task, 1, ctx))
        return false;
    if (c->by_entries)
        *problem = pbd_comparison_problem(c, problem->pairs, PBD_F64);
    if (c->by_entries || c->sides[0].sparse || c->sides[1].sparse)
        pbd_strategy_note(task, pbd_sparse_strategies[!c->by_entries].name);
    for (int side = 0; side < c->operand_count; side++)
        if (!open_side(c, task, side, ctx))
            return false;
    if (c->by_entries)
        return true;
    /* The statistics, the preparation and the pairs share the phase by their estimated costs. */
    const double statistics = pbd_statistics_cost(c),
                 opening = statistics + pbd_point_source_cost(c);
    const double all = 1 + opening +
                       (double)c->sides[0].points.length * (double)c->sides[1].points.length *
                           pbd_comparison_cost(c) / (c->operand_count == 1 ? 2 : 1);
    pbd_phase_enter(0, statistics / all, ctx);
    bool ok = pbd_metric_complete(c, ctx);
    ctx->phase = c->outer;
    pbd_phase_enter(statistics / all, opening / all, ctx);
    ok = ok && pbd_point_source_open(c, problem->type, ctx);
    ctx->phase = c->outer;
    pbd_phase_enter(opening / all, 1, ctx);
    return ok;
}

void pbd_comparison_close(pbd_comparison *c, pbd_context *ctx)
{
    ctx->phase = c->outer;
    pbd_buffer_free(c->parameter);
    pbd_buffer_free(c->preparer.scratch);
    pbd_buffer_free(c->staged);
    for (int side = 0; side < c->operand_count; side++) {
        pbd_buffer_free(c->kept[side].data);
        pbd_points_close(&c->points[side], ctx);
    }
}

bool pbd_comparison_entries(const pbd_comparison *c, int side, pbd_range range,
                            pbd_sparse_points *points, pbd_context *ctx)
{
    assert(c->gives_entries);
    const pbd_slices *slices = &c->points[side % c->operand_count].slices;
    pbd_entries entries = {0};
    pbd_sparse_free(points, ctx);
    bool ok =
        pbd_slices_fetch(c->task->team, slices, range, (pbd_range){0, slices->length}, &entries,
                         ctx) &&
        pbd_sparse_prepare(points, &entries, slices->type, range, slices->length, &c->metric, ctx);
    pbd_entries_free(&entries, ctx);
    return ok;
}

/* A share of sparse pairs is cut into a grid of `counts` blocks, down and across. Returns the next
 * one that has pairs, from number `*next` on. After the last, it is empty. */
static pbd_pair_block next_block(pbd_pair_block all, pbd_triangle triangle, const int64_t counts[2],
                                 int64_t *next)
{
    for (pbd_pair_block block = all; *next < counts[0] * counts[1];) {
        block.rows = pbd_even_part(all.rows, counts[0], *next / counts[1]);
        block.columns = pbd_even_part(all.columns, counts[1], (*next)++ % counts[1]);
        if (!triangle || pbd_first_column(triangle, block.rows.begin) < block.columns.end)
            return block;
    }
    return (pbd_pair_block){0};
}

bool pbd_comparison_run(const pbd_comparison *c, const pbd_dist_work *work, pbd_context *ctx)
{
    if (!c->by_entries)
        return pbd_dist_run(work, ctx);
    const pbd_triangle triangle = work->problem.pairs.triangle;
    const bool x = work->transposed, y = !x;
    const pbd_pair_block all = pbd_share_block(&work->problem.pairs, work->share);
    const int64_t counts[2] = {
        pbd_ceil_div(all.rows.end - all.rows.begin, pbd_sparse_block_points(c->sides[x].stored)),
        pbd_ceil_div(all.columns.end - all.columns.begin,
                     pbd_sparse_block_points(c->sides[y].stored))};
    /* Every worker makes as many fetches as the one with the most blocks. */
    int64_t blocks = 0;
    for (int64_t next = 0; next_block(all, triangle, counts, &next).rows.end > 0;)
        if (!pbd_yield_at(blocks++, ctx))
            return false;
    pbd_sparse_points rows = {0}, columns = {0};
    bool ok = pbd_team_max(c->task->team, &blocks, 1);
    for (int64_t done = 0, next = 0; ok && done < blocks; done++) {
        const pbd_pair_block block = next_block(all, triangle, counts, &next);
        const pbd_phase outer = pbd_phase_enter_part(done, done + 1, blocks, ctx);
        ok = pbd_comparison_entries(c, x, pbd_dist_points(work, 0, block.rows), &rows, ctx) &&
             pbd_comparison_entries(c, y, pbd_dist_points(work, 1, block.columns), &columns, ctx) &&
             pbd_sparse_run(work, &block, &rows, &columns, ctx);
        ctx->phase = outer;
    }
    pbd_sparse_free(&rows, ctx);
    pbd_sparse_free(&columns, ctx);
    return ok;
}
