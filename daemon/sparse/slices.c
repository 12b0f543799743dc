/* Keys are renumbered slice by slice, so that sorting them puts each slice in one run, as in
 * compressed rows. */
#include "sparse/slices.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "sparse/lines.h"
#include "sparse/route.h"

#include <stdlib.h>

void pbd_slices_assign(const pbd_team *team, const pbd_vector *vector, pbd_slices *s)
{
    const int members = pbd_team_size(team), me = pbd_team_member(team);
    s->type = vector->type;
    s->fill = vector->fill;
    s->own = pbd_even_part((pbd_range){0, s->count}, members, me);
}

bool pbd_slices_redistribute(pbd_team *team, const pbd_vector *vector, pbd_slices *s,
                             pbd_context *ctx)
{
    pbd_slices_assign(team, vector, s);
    return pbd_vector_entries(vector, &s->entries, ctx) && pbd_slices_route(team, s, ctx);
}

bool pbd_slices_route(pbd_team *team, pbd_slices *s, pbd_context *ctx)
{
    const int members = pbd_team_size(team);
    int64_t *lasts = pbd_new(members, sizeof *lasts, ctx->err);
    for (int member = 0; lasts && member < members; member++)
        lasts[member] = pbd_share(s->count, members, member + 1) * s->length - 1;
    bool ok =
        lasts && pbd_key_by_lines(&s->entries, s->count, s->length, s->stride, ctx) &&
        pbd_route(team, &s->entries, pbd_group_by_range, &(pbd_key_ranges){members, lasts}, ctx) &&
        pbd_entries_sort(s->entries.at, s->entries.count, ctx);
    free(lasts);
    return ok;
}

static pbd_range entries_between(const pbd_slices *s, int64_t first_key, int64_t end_key)
{
    return (pbd_range){pbd_entries_rank(&s->entries, first_key - 1),
                       pbd_entries_rank(&s->entries, end_key - 1)};
}

bool pbd_slices_densify(const pbd_slices *s, pbd_range indices, void *buffer, pbd_context *ctx)
{
    const int64_t size = pbd_type_size(s->type), count = indices.end - indices.begin;
    const pbd_range held = entries_between(s, indices.begin * s->length, indices.end * s->length);
    bool ok = pbd_fill_yielding(buffer, count * s->length, size, s->fill, ctx);
    for (int64_t i = held.begin; ok && i < held.end; ok = pbd_yield_at(i++, ctx)) {
        const pbd_entry *entry = &s->entries.at[i];
        int64_t slice = entry->key / s->length - indices.begin, place = entry->key % s->length;
        pbd_word_set(buffer, (place / s->stride * count + slice) * s->stride + place % s->stride,
                     size, entry->value);
    }
    return ok;
}

typedef struct {
    pbd_range indices, places;
} slice_request;

/* Appends what this worker holds of a wish. */
static bool serve(const pbd_slices *s, slice_request wanted, pbd_entries *entries, pbd_context *ctx)
{
    const int64_t end = pbd_min(wanted.indices.end, s->own.end);
    const bool whole = wanted.places.end - wanted.places.begin == s->length;
    for (int64_t first = pbd_max(wanted.indices.begin, s->own.begin), last; first < end;
         first = last + 1) {
        last = whole ? end - 1 : first;
        pbd_range held = entries_between(s, first * s->length + wanted.places.begin,
                                         last * s->length + wanted.places.end);
        const int64_t count = held.end - held.begin;
        if (!pbd_entries_reserve(entries, count, ctx) ||
            !pbd_entries_copy(entries->at + entries->count, s->entries.at + held.begin, count,
                              ctx) ||
            !pbd_yield_at(first, ctx))
            return false;
        entries->count += count;
    }
    return true;
}

bool pbd_slices_fetch(pbd_team *team, const pbd_slices *s, pbd_range indices, pbd_range places,
                      pbd_entries *entries, pbd_context *ctx)
{
    const int members = pbd_team_size(team);
    slice_request mine = {indices, places},
                  *requests = pbd_new(members, sizeof *requests, ctx->err);
    int64_t *sizes = requests ? pbd_new(members, sizeof *sizes, ctx->err) : NULL;
    bool ok = sizes && pbd_entries_reserve(entries, 0, ctx) &&
              pbd_team_allgather(team, &mine, requests, sizeof mine);
    for (int member = 0; ok && member < members; member++) {
        int64_t before = entries->count;
        ok = serve(s, requests[member], entries, ctx);
        sizes[member] = entries->count - before;
    }
    ok = ok && pbd_route_groups(team, entries, sizes, ctx);
    free(sizes);
    free(requests);
    return ok;
}

bool pbd_slices_fetch_dense(pbd_team *team, const pbd_slices *s, pbd_range indices,
                            pbd_range places, void *buffer, pbd_context *ctx)
{
    const int64_t size = pbd_type_size(s->type), length = places.end - places.begin;
    pbd_entries entries = {0};
    bool ok = pbd_slices_fetch(team, s, indices, places, &entries, ctx) &&
              pbd_fill_yielding(buffer, (indices.end - indices.begin) * length, size, s->fill, ctx);
    for (int64_t i = 0; ok && i < entries.count; ok = pbd_yield_at(i++, ctx)) {
        int64_t slice = entries.at[i].key / s->length, place = entries.at[i].key % s->length;
        pbd_word_set(buffer, (slice - indices.begin) * length + place - places.begin, size,
                     entries.at[i].value);
    }
    pbd_entries_free(&entries, ctx);
    return ok;
}
