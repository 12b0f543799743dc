/* Running sums and extremes. The vector is cut into leaves by its shape alone, and each leaf starts
 * from the totals of the leaves before it, which are added in their order. So the bits do not
 * depend on the workers, and a sum of terms that are not negative never falls. */
#include "spread/operation.h"

enum { LEAF = 1024 };

static int64_t leaves_before(const pbd_cut *cut, int64_t position)
{
    return position / cut->chunk * pbd_ceil_div(cut->chunk, LEAF) +
           pbd_ceil_div(position % cut->chunk, LEAF);
}

/* Either finds the `totals` of this member's leaves, or writes its result. */
static bool run_leaves(const pbd_operation *op, pbd_number carry, pbd_number *totals,
                       pbd_error *err)
{
    const int64_t held = pbd_held(op->in), chunk = op->in->cut.chunk;
    int64_t tile[LEAF];
    for (int64_t at = 0, leaf = 0, count; at < held; at += count, leaf++) {
        count = pbd_min(pbd_min(LEAF, chunk - at % chunk), held - at);
        if (totals)
            totals[leaf] = carry;
        bool fits = op->kernels->running(op->graph->nodes[op->node].op, tile,
                                         pbd_past(op->in->data, at, op->size), count,
                                         totals ? &totals[leaf] : &carry);
        if (!totals && !fits)
            return pbd_graph_blame(op->graph, op->node, err);
        if (!totals)
            pbd_operation_publish(op, at, tile, count);
        if (!pbd_may_pass(op->leave, leaf * LEAF))
            return false;
    }
    return true;
}

bool pbd_spread_running(pbd_operation *op, pbd_error *err)
{
    const pbd_cut *cut = &op->in->cut;
    pbd_op kind = op->graph->nodes[op->node].op;
    /* Nobody starts from the totals of the last part. */
    int64_t needed = leaves_before(cut, pbd_cut_range(cut, cut->parts - 1).begin);
    pbd_range mine = {pbd_min(leaves_before(cut, op->in->range.begin), needed),
                      pbd_min(leaves_before(cut, op->in->range.end), needed)};
    pbd_number *totals = pbd_operation_buffer(op, needed, sizeof *totals, err);
    return totals &&
           (mine.begin == mine.end ||
            run_leaves(op, op->kernels->carry(kind, NULL, 0), totals + mine.begin, err)) &&
           pbd_operation_pool(op, totals, sizeof *totals, (pbd_tenure){mine, needed}, err) &&
           run_leaves(op, op->kernels->carry(kind, totals, mine.begin), NULL, err);
}
