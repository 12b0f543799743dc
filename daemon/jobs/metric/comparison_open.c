/* A comparison while its job runs. */
#include "base/memory.h"
#include "jobs/metric/comparison.h"
#include "jobs/metric/statistics.h"
#include "jobs/metric/supply.h"

#include <float.h>
#include <inttypes.h>

static bool check_exact(int64_t value, int side, pbd_error *err)
{
    const double rounded = (double)value;
    return (rounded < 0x1p63 && (int64_t)rounded == value) ||
           pbd_fail(err, PBD_LIMIT,
                    "%c holds the integer %" PRId64 ", and distances are computed in f64, which "
                    "would round it: subtract an origin first, or convert the values to f64",
                    "XY"[side], value);
}

/* Two such integers could be at a distance of 0. SciPy rounds them. */
static bool check_integers(const pbd_points *points, int side, pbd_error *err)
{
    const pbd_part *part = points->part;
    const pbd_entries *entries = &points->dealt.entries;
    if (points->sparse) {
        for (int64_t i = 0; i < entries->count; i++)
            if (!check_exact((int64_t)entries->at[i].value, side, err))
                return false;
        return check_exact((int64_t)points->dealt.fill, side, err);
    }
    const int64_t *values = part->data, count = part->range.end - part->range.begin;
    uint64_t bits = 0;
    for (int64_t i = 0; i < count; i++)
        bits |= (uint64_t)values[i] + (1ULL << DBL_MANT_DIG);
    for (int64_t i = 0; i < count && bits >> (DBL_MANT_DIG + 1); i++)
        if (!check_exact(values[i], side, err))
            return false;
    return true;
}

static bool open_side(pbd_comparison *c, const pbd_task *task, int side, pbd_error *err)
{
    const pbd_operand *operand = &c->sides[side];
    const bool as_entries = operand->sparse || c->gives_entries || c->ranks_entries;
    pbd_points *points = &c->points[side];
    pbd_slices *dealt = &points->dealt;
    *points = (pbd_points){task->inputs[side], operand->points.length, operand->features,
                           operand->point_major, .sparse = as_entries ? task->vectors[side] : NULL};
    if (!pbd_points_open(task->team, points, err) ||
        (operand->type == PBD_I64 && !c->metric.scipy && !check_integers(points, side, err)))
        return false;
    if (!c->ranks_entries)
        return true;
    bool ok =
        pbd_sparse_rank(&dealt->entries, dealt->type, dealt->fill, dealt->length, task->isa, err);
    dealt->type = PBD_F64;
    dealt->fill = 0;
    return ok;
}

static bool complete_metric(pbd_comparison *c, const pbd_task *task, pbd_error *err)
{
    pbd_evidence evidence = {task->team,       task->isa, c->points,
                             c->operand_count, NULL,      pbd_feature_noun(c)};
    const int last = c->operand_count;
    pbd_points given;
    if (last < task->plan->input_count) {
        given = (pbd_points){task->inputs[last], 1, task->inputs[last]->cut.count, true,
                             .sparse = task->plan->sparse_inputs[last].parts ? task->vectors[last]
                                                                             : NULL};
        evidence.given = &given;
    }
    return pbd_metric_complete(&c->metric, &evidence, &c->parameter, err);
}

bool pbd_comparison_open(pbd_comparison *c, const pbd_task *task, const pbd_problem *problem,
                         pbd_error *err)
{
    for (int side = 0; side < c->operand_count; side++)
        if (!open_side(c, task, side, err))
            return false;
    pbd_preparer preparer = {&c->metric, c->sides[0].features, problem->type, .isa = task->isa};
    return c->by_entries ||
           (complete_metric(c, task, err) &&
            pbd_supply_open(&c->source, task->team, c->points, c->operand_count, preparer, err));
}

void pbd_comparison_close(pbd_comparison *c)
{
    pbd_supply_close(&c->source);
    pbd_buffer_free(c->parameter);
    for (int side = 0; side < c->operand_count; side++)
        pbd_points_close(&c->points[side]);
}

bool pbd_comparison_entries(const pbd_comparison *c, pbd_team *team, int side, pbd_range range,
                            pbd_sparse_points *points, pbd_error *err)
{
    const pbd_slices *dealt = &c->points[side % c->operand_count].dealt;
    pbd_entries entries = {0};
    pbd_sparse_free(points);
    bool ok =
        pbd_slices_fetch(team, dealt, range, (pbd_range){0, dealt->length}, &entries, err) &&
        pbd_sparse_prepare(points, &entries, dealt->type, range, dealt->length, &c->metric, err);
    pbd_entries_free(&entries);
    return ok;
}
