/* Each round merges all reciprocal nearest neighbours. A cluster whose neighbour has merged is
 * stale: its edge is then only a lower bound, until it is searched for again.
 *
 * Searching for every stale cluster at once could take cubic time. So a round takes those with the
 * lowest bounds, as many as the merges have earned. It also takes the end of one chain of nearest
 * neighbours, which by itself would finish in three searches for each point. */
#include "jobs/clustering/ward/ward.h"

#include "base/memory.h"
#include "jobs/clustering/team/replicas.h"
#include "jobs/clustering/ward/share.h"
#include "jobs/neighbours/call.h"

enum {
    POINTS_FOR_A_FEATURE = 4, /* with fewer, the centroids are larger than the triangle */
    SEARCHES_FOR_A_MERGE = 8,
    FEWEST_SEARCHES = 4,
    USUAL_SEARCHES = 96,
    CLUSTERS_FOR_A_SEARCH = 16,
};

/* Values within these, either way, give squares and heights that their type can hold. */
static const double widest[] = {[PBD_F64] = 0x1p300, [PBD_F32] = 0x1p80};

/* All but the share is the same on every worker. Clusters go by their first points. */
typedef struct {
    const pbd_linking *linking;
    pbd_centroid_share share;
    int64_t points, merged, credit, alive_count, chain_length;
    int32_t *sizes;
    pbd_edge *nearest, *last;    /* the least edge of each cluster, and the one that made it */
    int32_t *changed, *searched; /* when, as the number of merges by then */
    bool *chained;
    int32_t *alive, *chain, *batch;
    pbd_edge *found;
    pbd_edge_heap *stale;
} ward_state;

pbd_fit pbd_ward_applies(const void *state)
{
    const pbd_linking *linking = state;
    const pbd_comparison *c = &linking->distances.comparison;
    const int64_t features = c->sides[0].features;
    if (linking->linkage != PBD_WARD || !linking->squares || linking->distances.is_given ||
        c->metric.formula != PBD_EUCLIDEAN || c->metric.parameter ||
        c->metric.preparation != PBD_AS_GIVEN || features == 0 ||
        features > PBD_MOST_FILTERED_FEATURES || linking->plan->finding.len)
        return PBD_CANNOT;
    return c->point_count > POINTS_FOR_A_FEATURE * features ? PBD_SUITS : PBD_CAN;
}

static int64_t most_searches(int64_t clusters)
{
    return pbd_max(USUAL_SEARCHES, clusters / CLUSTERS_FOR_A_SEARCH);
}

static int64_t divide(ward_state *w, char *memory)
{
    const int64_t numbers = w->points * (int64_t)sizeof(int32_t), edge = sizeof(pbd_edge);
    const int64_t most = most_searches(w->points);
    int64_t used = 0;
    w->sizes = pbd_arena_take(memory, &used, numbers);
    w->nearest = pbd_arena_take(memory, &used, w->points * edge);
    w->last = pbd_arena_take(memory, &used, w->points * edge);
    w->changed = pbd_arena_take(memory, &used, numbers);
    w->searched = pbd_arena_take(memory, &used, numbers);
    w->chained = pbd_arena_take(memory, &used, w->points);
    w->alive = pbd_arena_take(memory, &used, numbers);
    w->chain = pbd_arena_take(memory, &used, numbers);
    w->batch = pbd_arena_take(memory, &used, numbers);
    w->found = pbd_arena_take(memory, &used, (most + 1) * edge);
    w->stale = pbd_arena_take(memory, &used, pbd_edge_heap_bytes(most));
    return used;
}

int64_t pbd_ward_bytes(const void *state)
{
    const pbd_linking *linking = state;
    const pbd_dissimilarities *d = &linking->distances;
    const int64_t own =
        divide(&(ward_state){.points = d->points.length}, NULL) + pbd_centroid_share_bytes(linking);
    return pbd_plus(own * linking->workers + pbd_neighbour_lists_bytes(d, 1),
                    pbd_neighbour_search_bytes(d, linking->plan, 1));
}

static int32_t neighbour_of(const ward_state *w, int32_t cluster)
{
    return w->nearest[cluster].low + w->nearest[cluster].high - cluster;
}

static bool is_stale(const ward_state *w, int32_t cluster)
{
    const pbd_edge edge = w->nearest[cluster];
    return pbd_max(w->changed[edge.low], w->changed[edge.high]) > w->searched[cluster];
}

/* Rounding must not put a merge before those of its parts. */
static void record(ward_state *w, pbd_edge edge)
{
    const pbd_edge parts[] = {w->last[edge.low], w->last[edge.high]};
    for (int part = 0; part < 2; part++) {
        edge.length = fmax(edge.length, parts[part].length);
        if (pbd_edge_before(edge, parts[part]))
            edge.length = nextafter(edge.length, INFINITY);
    }
    w->linking->edges[w->merged++] = w->last[edge.low] = w->nearest[edge.low] = edge;
    w->sizes[edge.low] += w->sizes[edge.high];
    w->sizes[edge.high] = 0;
    w->changed[edge.low] = w->changed[edge.high] = (int32_t)w->merged;
    while (w->chained[edge.low] || w->chained[edge.high])
        w->chained[w->chain[--w->chain_length]] = false;
}

/* Collective: finds each point's nearest. Copies of a point are merged at once. */
static bool start(ward_state *w, pbd_task *task, pbd_context *ctx)
{
    pbd_dissimilarities d = w->linking->distances;
    pbd_neighbour_lists lists;
    bool ok = pbd_neighbour_lists_find(&lists, &d, 1, task, ctx) &&
              pbd_edges_fill(w->nearest, w->points, PBD_NO_EDGE, ctx) &&
              pbd_edges_fill(w->last, w->points, (pbd_edge){0}, ctx);
    for (int64_t i = lists.own.begin; ok && i < lists.own.end; ok = pbd_yield_at(i++, ctx)) {
        const pbd_hit near = pbd_neighbour_at(&lists, i, 0);
        w->nearest[i] = pbd_edge_of(near.distance, i, near.index);
    }
    pbd_neighbour_lists_free(&lists);
    ok = ok && pbd_replica_least(task->team, w->nearest, w->points, ctx);
    for (int32_t point = 0; ok && point < w->points; ok = pbd_yield_at(point++, ctx)) {
        const pbd_edge edge = w->nearest[point];
        w->sizes[point] = 1;
        w->changed[point] = w->searched[point] = 0;
        w->chained[point] = false;
        w->alive[point] = point;
        if (edge.length == 0 && edge.low < point && w->sizes[edge.low] > 0)
            record(w, edge);
    }
    return ok;
}

/* Puts the edges of the reciprocal pairs that some clusters are in after those of the tree. */
static int64_t find_pairs(const ward_state *w, const int32_t *clusters, int64_t count)
{
    int64_t pairs = 0;
    for (int64_t i = 0; i < count; i++) {
        const int32_t cluster = clusters[i], other = neighbour_of(w, cluster);
        if (!is_stale(w, cluster) && !is_stale(w, other) && neighbour_of(w, other) == cluster) {
            w->linking->edges[w->merged + pairs++] = w->nearest[cluster];
            w->searched[cluster] = -1;
        }
    }
    return pairs;
}

/* Collective. */
static bool merge_pairs(ward_state *w, int64_t pairs, pbd_context *ctx)
{
    pbd_centroids *own = &w->share.own;
    w->credit += pairs * SEARCHES_FOR_A_MERGE;
    for (int64_t count; (count = pbd_min(pairs, own->most_queries)) > 0; pairs -= count) {
        const pbd_edge *edges = w->linking->edges + w->merged;
        for (int64_t i = 0; i < count; i++)
            w->batch[i] = edges[i].high;
        if (!pbd_centroid_share_show(&w->share, w->batch, count))
            return false;
        for (int64_t i = 0; i < count; i++) {
            const int32_t size = w->sizes[edges[i].high];
            const int64_t kept = pbd_centroid_row(&w->share, edges[i].low);
            const int64_t gone = pbd_centroid_row(&w->share, edges[i].high);
            record(w, edges[i]);
            if (kept >= 0)
                pbd_centroids_absorb(own, kept, i, size, ctx->isa);
            if (gone >= 0)
                pbd_centroids_remove(own, gone);
        }
    }
    return true;
}

/* Follows the chain to a stale cluster, and returns that. The first edges were rounded otherwise
 * than the later ones, so near ties can also close the chain into a loop. */
static int32_t follow_chain(ward_state *w)
{
    for (int32_t next = 0;;) {
        if (w->chain_length > 0) {
            const int32_t end = w->chain[w->chain_length - 1];
            next = neighbour_of(w, end);
            if (is_stale(w, end) || w->chained[next])
                return end;
        }
        w->chained[w->chain[w->chain_length++] = next] = true;
    }
}

/* Fills the batch, and returns its length. */
static int64_t choose_batch(ward_state *w, int32_t chain_end, pbd_context *ctx)
{
    const int64_t clusters = w->points - w->merged;
    *w->stale = (pbd_edge_heap){
        PBD_NO_EDGE,
        .most = pbd_max(FEWEST_SEARCHES, pbd_min(w->credit, most_searches(clusters))) - 1};
    for (int64_t i = 0, kept = 0; i < w->alive_count; pbd_yield_at(i++, ctx)) {
        const int32_t cluster = w->alive[kept] = w->alive[i];
        if (w->sizes[cluster] == 0)
            continue;
        kept++;
        if (cluster != chain_end && is_stale(w, cluster))
            pbd_edge_heap_add(w->stale, (pbd_edge){w->nearest[cluster].length, cluster, cluster});
    }
    w->alive_count = clusters;
    w->batch[0] = chain_end;
    for (int64_t i = 0; i < w->stale->count; i++)
        w->batch[1 + i] = w->stale->edges[i].low;
    w->credit = pbd_max(0, w->credit - 1 - w->stale->count);
    return 1 + w->stale->count;
}

/* Collective: finds the nearest of each cluster in the batch. */
static bool search(ward_state *w, int64_t count, pbd_context *ctx)
{
    pbd_centroids *own = &w->share.own;
    bool ok = !ctx->stopped;
    for (int64_t done = 0; ok && done < count; done += own->most_queries) {
        const int64_t some = pbd_min(own->most_queries, count - done);
        ok = pbd_centroid_share_show(&w->share, w->batch + done, some) &&
             pbd_centroids_search(own, w->batch + done, some, w->found + done, ctx);
    }
    ok = ok && pbd_replica_least(w->share.team, w->found, count, ctx);
    for (int64_t i = 0; ok && i < count; i++) {
        w->nearest[w->batch[i]] = w->found[i];
        w->searched[w->batch[i]] = (int32_t)w->merged;
    }
    return ok;
}

static bool merge_all(ward_state *w, pbd_context *ctx)
{
    w->credit = w->alive_count = w->points;
    bool ok = merge_pairs(w, find_pairs(w, w->alive, w->points), ctx);
    while (ok && w->merged < w->points - 1) {
        const int32_t end = follow_chain(w);
        if (is_stale(w, end)) {
            const int64_t count = choose_batch(w, end, ctx);
            ok = search(w, count, ctx) && merge_pairs(w, find_pairs(w, w->batch, count), ctx);
        } else {
            w->linking->edges[w->merged] = w->nearest[end];
            ok = merge_pairs(w, 1, ctx);
        }
        ok = ok && pbd_yield_with(1 - pow(1 - (double)w->merged / (double)w->points, 2), ctx);
    }
    return ok;
}

static bool is_fit(double greatest, pbd_type type)
{
    return greatest == 0 || (greatest <= widest[type] && greatest >= 1 / widest[type]);
}

/* The centroids come after the first search, and so take its memory. */
bool pbd_ward_run(void *state, pbd_task *task, pbd_context *ctx)
{
    const double starting = 0.25;
    pbd_linking *linking = state;
    ward_state w = {linking, .points = linking->distances.points.length};
    char *memory = pbd_buffer(divide(&w, NULL), ctx->err);
    divide(&w, memory);
    const pbd_phase outer = pbd_phase_enter(0, starting, ctx);
    bool ok = memory && start(&w, task, ctx) &&
              pbd_centroid_share_fetch(&w.share, linking, w.sizes, task, ctx);
    ctx->phase = outer;
    pbd_phase_enter(starting, 1, ctx);
    linking->is_unfit = !is_fit(w.share.own.greatest, linking->distances.type);
    ok =
        ok && (linking->is_unfit || (pbd_centroids_index(&w.share.own, ctx) && merge_all(&w, ctx) &&
                                     pbd_edges_sort(linking->edges, w.points - 1, ctx)));
    pbd_buffer_free(w.share.own.memory);
    pbd_buffer_free(memory);
    return ok;
}
