/* The entries are counted only if the shapes leave something to gain, and only until there are too
 * many. Costs are in features of the tile loop. */
#include "jobs/metric/mostly_zeros.h"

#include "sparse/part_slices.h"

#include <math.h>

enum {
    LEAST_COST = 1 << 28,
    LEAST_GAIN = 2,
    PAIR_COST = 48,
    VALUE_COST = 32,     /* to find the entries */
    ENTRY_COST = 2000,   /* to sort, fetch and index one */
    LEAST_SPARSITY = 20, /* values for each entry */
};

/* Whether it pays if the points of each side have so many entries on average. */
static bool pays(const pbd_comparison *c, const int64_t stored[2], double speed)
{
    pbd_comparison sparse = *c;
    sparse.by_entries = true;
    double pairs = c->operand_count == 1 ? 0.5 : 1, reading = 0;
    for (int side = 0; side < 2; side++) {
        const pbd_point_set *set = &c->sides[side];
        sparse.sides[side].stored = stored[side];
        pairs *= (double)set->points.length;
        if (side < c->operand_count)
            reading += (double)set->points.length *
                       ((double)set->features * VALUE_COST + (double)stored[side] * ENTRY_COST);
    }
    const double dense = pairs * pbd_comparison_cost(c) / speed;
    return dense >= LEAST_COST &&
           (reading + pairs * (PAIR_COST + pbd_comparison_cost(&sparse))) * LEAST_GAIN < dense;
}

static void turn_to_entries(pbd_comparison *c, const int64_t stored[2])
{
    c->sides[0].stored = stored[0];
    c->sides[1].stored = stored[1];
    c->gives_entries = c->by_entries = true;
    c->ranks_entries = c->metric.preparation == PBD_RANKED;
    if (c->ranks_entries)
        c->metric.preparation = PBD_CENTRED;
}

bool pbd_comparison_settle(pbd_comparison *c, const pbd_task *task, double speed, pbd_context *ctx)
{
    if (c->is_settled)
        return true;
    c->is_settled = true;
    int64_t stored[2] = {1, 1};
    if (c->sides[0].sparse || c->sides[1].sparse || isinf(pbd_sparse_entry_cost(&c->metric)) ||
        pbd_strategy_is_forced(task->plan, "dense_blocks") || !pays(c, stored, speed))
        return true;
    for (int side = 0; side < c->operand_count; side++) {
        const int64_t points = c->sides[side].points.length;
        const int64_t most = points * c->sides[side].features / LEAST_SPARSITY;
        int64_t count;
        if (!pbd_part_count_entries(task->inputs[side], most, &count, ctx) ||
            !pbd_team_sum(task->team, &count, 1))
            return false;
        /* A pair of empty points is summed directly, which is slow. */
        if (count > most || count < points)
            return true;
        stored[1] = stored[side] = pbd_ceil_div(count, points);
    }
    if (!pays(c, stored, speed))
        return true;
    turn_to_entries(c, stored);
    return true;
}

void pbd_comparison_settle_as(pbd_comparison *c, const pbd_comparison *other)
{
    c->is_settled = true;
    if (other->by_entries && !c->by_entries)
        turn_to_entries(c, (int64_t[]){other->sides[0].stored, other->sides[1].stored});
}
