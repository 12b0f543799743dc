/* The dist job: the distances between the rows or columns of X, or from those to Y's. This file
 * checks the request and describes the result, and one of strategies.c computes it. */
#include "jobs/dist/dist.h"

#include "jobs/dist/condense.h"
#include "jobs/dist/strategies.h"

#include <inttypes.h>

static bool check_form(const Pbd__Dist *spec, const pbd_comparison *c, pbd_error *err)
{
    if ((unsigned)spec->form > PBD__DIST__FORM__TRIPLES)
        return pbd_fail(err, PBD_USAGE, "dist has no form %d", (int)spec->form);
    return c->operand_count == 1 || spec->form != PBD__DIST__FORM__CONDENSED ||
           pbd_fail(err, PBD_USAGE,
                    "the condensed form is for X alone: with Y, use square or triples");
}

static bool describe_result(const Pbd__Dist *spec, const pbd_comparison *c, pbd_pairs pairs,
                            pbd_array *result, pbd_error *err)
{
    const pbd_dim x = c->sides[0].points, y = c->sides[1].points;
    const pbd_dim each = {.length = pbd_pairs_count(&pairs)}, three = {.length = 3};
    pbd_type type = c->type;
    if (spec->form == PBD__DIST__FORM__CONDENSED)
        *result = (pbd_array){type, PBD_ROW_MAJOR, 1, {each}, PBD_CONDENSED, .points = {x}};
    else if (spec->form == PBD__DIST__FORM__SQUARE)
        *result = (pbd_array){type, PBD_ROW_MAJOR, 2, {x, y}, .content = PBD_VALUES};
    else if (pbd_comparison_table_type(c, &type, err))
        *result = (pbd_array){type, PBD_ROW_MAJOR, 2, {each, three}, PBD_TRIPLES, .points = {x, y}};
    else
        return false;
    return pbd_array_bytes(result) < INT64_MAX ||
           pbd_fail(err, PBD_NO_MEMORY,
                    "the distances of %" PRId64 " points to %" PRId64 " need more than 8 EiB",
                    x.length, y.length);
}

static bool narrow_to_piece(const Pbd__Dist *spec, pbd_array *result, pbd_error *err)
{
    int64_t length = result->dims[0].length;
    if (spec->first < 0 || spec->count < 0 || spec->first > (spec->count ? length : 0))
        return pbd_fail(err, PBD_INVALID,
                        "a result of length %" PRId64 " has no piece of %" PRId64 " from %" PRId64,
                        length, spec->count, spec->first);
    if (spec->count == 0)
        return true;
    result->dims[0] = (pbd_dim){.length = pbd_min(spec->count, length - spec->first)};
    if (result->content == PBD_CONDENSED)
        *result = (pbd_array){.type = result->type, .ndim = 1, .dims = {result->dims[0]}};
    return true;
}

static bool lay_out(pbd_dist_job *job, const pbd_plan *plan, int workers, pbd_error *err)
{
    const Pbd__Dist *spec = plan->spec->dist;
    pbd_comparison *c = &job->comparison;
    pbd_array *result = &job->result;
    if (!pbd_comparison_plan(c, plan, "dist", spec->metric, spec->by_columns, err))
        return false;
    job->is_symmetric = c->operand_count == 1 && spec->form == PBD__DIST__FORM__SQUARE;
    const pbd_pairs pairs = {c->sides[0].points.length, c->sides[1].points.length,
                             .triangle = c->operand_count == 1 && !job->is_symmetric};
    if (!check_form(spec, c, err) || !describe_result(spec, c, pairs, result, err) ||
        !narrow_to_piece(spec, result, err))
        return false;
    job->problem = pbd_comparison_problem(c, pairs, result->type);
    job->cut = pbd_cut_array(result, job->workers = workers);
    job->width = result->content == PBD_TRIPLES ? 3 : 1;
    job->before = spec->first * pbd_array_stride(result, 0);
    job->is_piece = spec->count > 0;
    job->transposed = result->content == PBD_VALUES && pairs.columns == 1 && !pairs.triangle;
    if (job->transposed)
        job->problem.pairs = (pbd_pairs){.rows = 1, .columns = pairs.rows};
    return true;
}

bool pbd_dist_job_plan(pbd_plan *plan, pbd_error *err)
{
    pbd_dist_job job;
    if (!lay_out(&job, plan, plan->workers, err))
        return false;
    const pbd_strategy *strategy = pbd_strategy_choose(pbd_dist_strategies, plan, &job);
    plan->takes_sparse = true;
    plan->results[plan->result_count++] = job.result;
    plan->scratch = pbd_plus(strategy->bytes(&job), job.comparison.scratch);
    return true;
}

bool pbd_dist_job_run(pbd_task *task, bool rounds_integers, pbd_context *ctx)
{
    pbd_dist_job job;
    if (task->results[0]->cut.count == 0)
        return true;
    if (!lay_out(&job, task->plan, pbd_team_size(task->team), ctx->err))
        return false;
    job.comparison.rounds_integers = rounds_integers;
    /* If opening turns to entries, no strategy needs more planned memory than the plan's. */
    const bool ok = pbd_comparison_open(&job.comparison, task, &job.problem, ctx) &&
                    pbd_strategy_run(pbd_strategy_choose(pbd_dist_strategies, task->plan, &job),
                                     &job, task, ctx);
    pbd_comparison_close(&job.comparison, ctx);
    return ok;
}

static bool plan_dist(pbd_plan *plan, pbd_error *err)
{
    return pbd_is_condensing(plan) ? pbd_condense_plan(plan, err) : pbd_dist_job_plan(plan, err);
}

static bool run_dist(pbd_task *task, pbd_context *ctx)
{
    return pbd_is_condensing(task->plan) ? pbd_condense_run(task, ctx)
                                         : pbd_dist_job_run(task, false, ctx);
}

const pbd_job_kind pbd_job_dist = {
    .name = "dist", .kind = PBD__JOB__KIND_DIST, .plan = plan_dist, .run = run_dist};
