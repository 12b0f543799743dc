/* Each exchange groups the entries by destination, and makes one all-to-all. */
#include "sparse/route.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <stdlib.h>

bool pbd_route_groups(pbd_team *team, pbd_entries *entries, const int64_t *sizes, pbd_context *ctx)
{
    int members = pbd_team_size(team);
    if (members == 1)
        return true;
    int64_t *coming = pbd_new(members, sizeof *coming, ctx->err), arriving = 0;
    pbd_entries arrived = {0};
    bool ok = coming && pbd_team_alltoall(team, sizes, coming);
    for (int member = 0; ok && member < members; member++)
        arriving += coming[member];
    /* Where none leave or arrive, a copy would only give back spare room. */
    const int me = pbd_team_member(team);
    if (ok && entries->at && arriving == sizes[me] && arriving == entries->capacity) {
        coming[me] = 0;
        ok = pbd_team_alltoallv(team, (pbd_blocks){entries->at, coming},
                                (pbd_blocks){entries->at, coming}, sizeof(pbd_entry));
        free(coming);
        return ok;
    }
    ok = ok && pbd_entries_reserve(&arrived, arriving, ctx) &&
         pbd_team_alltoallv(team, (pbd_blocks){entries->at, sizes},
                            (pbd_blocks){arrived.at, coming}, sizeof(pbd_entry));
    arrived.count = ok ? arriving : 0;
    pbd_entries_free(entries, ctx);
    *entries = arrived;
    free(coming);
    return ok;
}

bool pbd_route(pbd_team *team, pbd_entries *entries, pbd_grouping *member_of, const void *state,
               pbd_context *ctx)
{
    int members = pbd_team_size(team);
    if (members == 1)
        return true;
    int64_t *sizes = pbd_new(members, sizeof *sizes, ctx->err);
    bool ok = sizes && pbd_entries_reserve(entries, 0, ctx) &&
              pbd_entries_group(entries, member_of, state, members, sizes, ctx) &&
              pbd_route_groups(team, entries, sizes, ctx);
    free(sizes);
    return ok;
}

/* To the worker that holds each key. */
static bool route_to_owners(pbd_team *team, pbd_entries *entries,
                            const pbd_partitioning *partitioning, pbd_context *ctx)
{
    return pbd_route(team, entries, pbd_group_by_worker, partitioning, ctx);
}

bool pbd_route_build(pbd_team *team, pbd_entries *entries, pbd_vector *vector, pbd_context *ctx)
{
    bool ok = route_to_owners(team, entries, &vector->partitioning, ctx) &&
              pbd_vector_build(vector, entries, ctx);
    pbd_entries_free(entries, ctx);
    return ok;
}

pbd_vector *pbd_repartition(pbd_team *team, const pbd_vector *from, const pbd_partitioning *to,
                            pbd_context *ctx)
{
    pbd_entries entries = {0};
    pbd_vector *vector = pbd_vector_new(from->type, from->fill, to, from->worker, ctx->err);
    if (vector && pbd_vector_entries(from, &entries, ctx) &&
        pbd_route_build(team, &entries, vector, ctx))
        return vector;
    pbd_entries_free(&entries, ctx);
    pbd_vector_free(vector, ctx);
    return NULL;
}

bool pbd_route_look_up(pbd_team *team, const pbd_vector *vector, pbd_entries *questions,
                       const pbd_partitioning *asker, pbd_context *ctx)
{
    return route_to_owners(team, questions, &vector->partitioning, ctx) &&
           pbd_vector_look_up(vector, questions, ctx) &&
           route_to_owners(team, questions, asker, ctx);
}

bool pbd_part_set(const pbd_part *part, const pbd_entries *entries, pbd_context *ctx)
{
    const int64_t size = pbd_type_size(part->array.type), first = part->range.begin;
    const pbd_entries all = *entries;
    void *data = part->data;
    bool ok = true;
    for (int64_t i = 0; ok && i < all.count; ok = pbd_yield_at(i++, ctx))
        pbd_word_set(data, all.at[i].key - first, size, all.at[i].value);
    return ok;
}

bool pbd_densify(pbd_team *team, const pbd_vector *vector, const pbd_part *part, pbd_context *ctx)
{
    pbd_partitioning ranges = pbd_ranges(&part->cut, vector->partitioning.workers);
    pbd_entries entries = {0};
    bool ok = pbd_vector_entries(vector, &entries, ctx) &&
              route_to_owners(team, &entries, &ranges, ctx) &&
              pbd_fill_yielding(part->data, part->range.end - part->range.begin,
                                pbd_type_size(vector->type), vector->fill, ctx) &&
              pbd_part_set(part, &entries, ctx);
    pbd_entries_free(&entries, ctx);
    return ok;
}

static bool nonzero_entries(const pbd_part *x, pbd_entries *entries, pbd_context *ctx)
{
    const int64_t count = x->range.end - x->range.begin, size = pbd_type_size(x->array.type),
                  first = x->range.begin;
    const char *values = x->data;
    int64_t nonzero = 0;
    bool ok = true;
    for (int64_t at = 0; ok && at < count; at += PBD_YIELD_EVERY, ok = pbd_yield(ctx))
        nonzero +=
            pbd_block_stored(values + at * size, pbd_min(PBD_YIELD_EVERY, count - at), size, 0);
    ok = ok && pbd_entries_reserve(entries, nonzero, ctx);
    pbd_entry *to = entries->at;
    for (int64_t i = 0, kept = 0; ok && kept < nonzero; ok = pbd_yield_at(i++, ctx)) {
        uint64_t value = pbd_word(values, i, size);
        to[kept] = (pbd_entry){first + i, value};
        kept += value != 0;
    }
    entries->count = ok ? nonzero : 0;
    return ok;
}

bool pbd_sparsify(pbd_team *team, const pbd_part *part, pbd_vector *vector, pbd_context *ctx)
{
    pbd_entries entries = {0};
    bool ok = nonzero_entries(part, &entries, ctx) && pbd_route_build(team, &entries, vector, ctx);
    pbd_entries_free(&entries, ctx);
    return ok;
}

/* Each key is found by bisection on its bits, with an allreduce of the counts below each trial
 * key. */
bool pbd_select_keys(pbd_team *team, const pbd_entries *sorted, int64_t repeated, int64_t repeats,
                     int64_t *ranks, int64_t count, pbd_context *ctx)
{
    int64_t *found = pbd_new(2 * count, sizeof *found, ctx->err);
    if (!found)
        return false;
    int64_t *below = found + count;
    bool ok = true;
    for (int64_t r = 0; r < count; r++)
        found[r] = INT64_MIN;
    for (uint64_t bit = (uint64_t)1 << 63; ok && bit; bit >>= 1) {
        for (int64_t r = 0; ok && r < count; ok = pbd_yield_at(r++, ctx)) {
            int64_t last = (int64_t)((uint64_t)found[r] + bit - 1);
            below[r] = pbd_entries_rank(sorted, last) + (repeated <= last ? repeats : 0);
        }
        ok = ok && pbd_team_sum(team, below, count);
        for (int64_t r = 0; r < count; r++)
            found[r] = (int64_t)((uint64_t)found[r] + (below[r] < ranks[r] ? bit : 0));
    }
    memcpy(ranks, found, (size_t)count * sizeof *ranks);
    free(found);
    return ok;
}
