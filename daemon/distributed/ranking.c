/* Distributed order and rank, by a sample sort as in sort.c. The elements travel as integer keys,
 * so that NaN is no special case, and in their original order, so that the sort is stable. */
#include "base/memory.h"
#include "distributed/counting.h"
#include "distributed/routing.h"

#include <stdlib.h>

typedef struct {
    pbd_routing routing;
    pbd_global_range counted; /* the elements before the operator's count */
    int64_t *keys;            /* that have arrived */
    pbd_global_range places;  /* of those in the sorted vector */
    void *found;              /* their order or their ranks, among themselves */
} distributed_ranking;

static bool open_routing(distributed_ranking *r, pbd_global_op *op, const int64_t *keys)
{
    int members = pbd_team_size(op->team);
    int64_t *lasts = pbd_global_buffer(op, members, 8);
    pbd_splitter *splitters = lasts ? pbd_splitters(op, PBD_I64, keys, r->counted) : NULL;
    if (!splitters)
        return false;
    for (int member = 0; member < members; member++) {
        int64_t key = splitters[member].value.i64;
        lasts[member] = key - (!splitters[member].or_equal && key > INT64_MIN);
    }
    free(splitters);
    return pbd_routing_open(&r->routing, op, keys, r->counted.mine.end - r->counted.mine.begin,
                            (pbd_key_ranges){members, lasts});
}

/* They are kept in `out`. */
static bool make_keys(distributed_ranking *r, pbd_global_op *op)
{
    int64_t total = pbd_min(pbd_max(*(const int64_t *)op->everywhere[1], 0), op->in->cut.count);
    pbd_range mine = {pbd_min(op->in->range.begin, total), pbd_min(op->in->range.end, total)};
    int64_t count = mine.end - mine.begin, *keys = op->out.data;
    r->counted = (pbd_global_range){mine, total};
    for (int64_t at = 0; at < count; at += PBD_YIELD_EVERY) {
        op->kernels->keys(keys + at, pbd_element_at(op->in->data, at, op->size),
                          pbd_min(PBD_YIELD_EVERY, count - at), mine.begin + at);
        if (!pbd_yield(op->ctx))
            return false;
    }
    return true;
}

static bool rank_among_arrivals(distributed_ranking *r, pbd_global_op *op)
{
    const int64_t *keys = op->out.data;
    if (!open_routing(r, op, keys) || !(r->keys = pbd_routing_send(&r->routing, keys, 0)))
        return false;
    int64_t count = r->routing.arrived;
    return (r->found = pbd_global_buffer(op, count, 8)) &&
           pbd_global_exscan(op, count, &r->places) &&
           pbd_local_kernel(op, op->graph->nodes[op->node].op, PBD_I64, pbd_flat(r->found, count),
                            pbd_flat(r->keys, count), pbd_flat(&count, 1));
}

/* The elements past the count stay where they are. */
static bool number_the_rest(const distributed_ranking *r, const pbd_global_op *op)
{
    const pbd_part *out = &op->out;
    for (int64_t at = pbd_max(r->counted.total, out->range.begin); at < out->range.end; at++) {
        pbd_number number = pbd_number_of(out->array.type, (double)(at + 1));
        ((pbd_number *)out->data)[at - out->range.begin] = number;
        if (!pbd_yield_at(at, op->ctx))
            return false;
    }
    return true;
}

bool pbd_distributed_order(pbd_global_op *op)
{
    enum { AHEAD = 32 };
    distributed_ranking r;
    if (!make_keys(&r, op))
        return false;
    pbd_counted_keys counted = {op->out.data, .places = r.counted.mine};
    if (!pbd_counting_find_span(&counted, op))
        return false;
    if (counted.span)
        return pbd_counting_order(&counted, op) && number_the_rest(&r, op);
    if (!rank_among_arrivals(&r, op))
        return false;
    int64_t *order = r.found, count = r.routing.arrived,
            *positions = pbd_routing_send(&r.routing, NULL, r.counted.mine.begin + 1);
    for (int64_t i = 0; positions && i < count; i++) {
        __builtin_prefetch(&positions[order[pbd_min(i + AHEAD, count - 1)] - 1]);
        order[i] = positions[order[i] - 1];
        if (!pbd_yield_at(i, op->ctx))
            return false;
    }
    return positions &&
           pbd_redistribute(op->team, &op->out, PBD_STORE, pbd_region_of(r.places.mine), order) &&
           number_the_rest(&r, op);
}

/* A member's least or greatest key, and how many of its keys equal that. */
typedef struct {
    int64_t key, count;
} tie;

static bool find_ends(const distributed_ranking *r, tie ends[2])
{
    tie least = {INT64_MAX, 0}, greatest = {INT64_MIN, 0};
    for (int64_t i = 0; i < r->routing.arrived; i++) {
        int64_t key = r->keys[i];
        if (__builtin_expect(key <= least.key, false))
            least = (tie){key, key == least.key ? least.count + 1 : 1};
        if (__builtin_expect(key >= greatest.key, false))
            greatest = (tie){key, key == greatest.key ? greatest.count + 1 : 1};
        if (!pbd_yield_at(i, r->routing.op->ctx))
            return false;
    }
    ends[0] = least, ends[1] = greatest;
    return true;
}

/* Counts the keys of earlier members that equal this one's least, and of later ones its greatest.
 */
static bool find_shared_ties(const distributed_ranking *r, tie shared[2])
{
    pbd_team *team = r->routing.op->team;
    tie(*ends)[2] = pbd_new(pbd_team_size(team), sizeof *ends, r->routing.op->ctx->err);
    bool ok = ends && find_ends(r, shared) && pbd_team_allgather(team, shared, ends, sizeof *ends);
    shared[0].count = shared[1].count = 0;
    for (int member = 0; ok && member < pbd_team_size(team); member++) {
        bool later = member > pbd_team_member(team);
        if (member != pbd_team_member(team) && ends[member][!later].key == shared[later].key)
            shared[later].count += ends[member][!later].count;
    }
    free(ends);
    return ok;
}

bool pbd_distributed_rank(pbd_global_op *op)
{
    distributed_ranking r;
    tie shared[2] = {0};
    if (!make_keys(&r, op) || !rank_among_arrivals(&r, op) || !find_shared_ties(&r, shared))
        return false;
    double *ranks = r.found;
    for (int64_t i = 0; i < r.routing.arrived; i++) {
        int64_t shift = (r.keys[i] == shared[1].key ? shared[1].count : 0) -
                        (r.keys[i] == shared[0].key ? shared[0].count : 0);
        ranks[i] += (double)(2 * r.places.mine.begin + shift) / 2;
        if (!pbd_yield_at(i, op->ctx))
            return false;
    }
    return pbd_routing_reply(&r.routing, ranks, 8, op->out.data) && number_the_rest(&r, op);
}
