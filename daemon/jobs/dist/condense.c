/* The result is cut as the condensed vector of metric/given.h is, so each worker copies its own. */
#include "jobs/dist/condense.h"

#include "base/arithmetic.h"
#include "jobs/metric/given.h"

#include <string.h>

bool pbd_is_condensing(const pbd_plan *plan)
{
    return plan->input_count > 0 && pbd_says_precomputed(plan->spec->dist->metric);
}

static bool plan_given(pbd_given *given, const pbd_plan *plan, pbd_error *err)
{
    const Pbd__Dist *spec = plan->spec->dist;
    if (spec->form != PBD__DIST__FORM__CONDENSED || spec->count)
        return pbd_fail(err, PBD_USAGE,
                        "dist gives precomputed distances only condensed, which pbdctl prints as a "
                        "square: leave out the form");
    return pbd_given_plan(given, plan, spec->metric, spec->by_columns, 0, err);
}

bool pbd_condense_plan(pbd_plan *plan, pbd_error *err)
{
    pbd_given given;
    if (!plan_given(&given, plan, err))
        return false;
    given.condensed.points[0] = given.points;
    plan->takes_sparse = true;
    plan->results[plan->result_count++] = given.condensed;
    plan->scratch = given.scratch;
    return true;
}

bool pbd_condense_run(pbd_task *task, pbd_context *ctx)
{
    enum { PIECE = 4 * PBD_MIB };
    const pbd_part *result = task->results[0];
    const int64_t bytes =
        (result->range.end - result->range.begin) * pbd_type_size(result->array.type);
    pbd_given given = {0};
    bool ok = plan_given(&given, task->plan, ctx->err) && pbd_given_open(&given, task, ctx);
    for (int64_t at = 0; ok && at < bytes; at += PIECE, ok = pbd_yield(ctx))
        memcpy((char *)result->data + at, (const char *)given.triangle.data + at,
               (size_t)pbd_min(PIECE, bytes - at));
    pbd_given_close(&given);
    return ok;
}
