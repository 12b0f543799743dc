#include "sparse/route.h"

#include "base/memory.h"

#include <stdlib.h>

bool pbd_route_groups(pbd_team *team, pbd_entries *entries, const int64_t *sizes, pbd_error *err)
{
    int members = pbd_team_size(team);
    if (members == 1)
        return true;
    int64_t *coming = pbd_new(members, sizeof *coming, err), arriving = 0;
    pbd_entries arrived = {0};
    bool ok = coming && pbd_team_announce(team, sizes, coming, err);
    for (int member = 0; ok && member < members; member++)
        arriving += coming[member];
    ok = ok && pbd_entries_reserve(&arrived, arriving, err) &&
         pbd_team_deal(team, (pbd_blocks){entries->at, sizes}, (pbd_blocks){arrived.at, coming},
                       sizeof(pbd_entry), err);
    arrived.count = ok ? arriving : 0;
    pbd_entries_free(entries);
    *entries = arrived;
    free(coming);
    return ok;
}

bool pbd_route(pbd_team *team, pbd_entries *entries, pbd_grouping *member_of, const void *context,
               pbd_error *err)
{
    int members = pbd_team_size(team);
    if (members == 1)
        return true;
    int64_t *sizes = pbd_new(members, sizeof *sizes, err);
    bool ok = sizes && pbd_entries_reserve(entries, 0, err) &&
              pbd_entries_group(entries, member_of, context, members, sizes, err) &&
              pbd_route_groups(team, entries, sizes, err);
    free(sizes);
    return ok;
}

static int holder_of(const void *context, pbd_entry *entry)
{
    const pbd_partitioning *partitioning = context;
    return pbd_locate_key(partitioning, entry->key).partition % partitioning->workers;
}

bool pbd_route_home(pbd_team *team, pbd_entries *entries, const pbd_partitioning *partitioning,
                    pbd_error *err)
{
    return pbd_route(team, entries, holder_of, partitioning, err);
}

bool pbd_route_build(pbd_team *team, pbd_entries *entries, pbd_vector *vector, pbd_error *err)
{
    bool ok = pbd_route_home(team, entries, &vector->partitioning, err) &&
              pbd_vector_build(vector, entries, err);
    pbd_entries_free(entries);
    return ok;
}

pbd_vector *pbd_repartition(pbd_team *team, const pbd_vector *from, const pbd_partitioning *to,
                            pbd_error *err)
{
    pbd_entries entries = {0};
    pbd_vector *vector = pbd_vector_new(from->type, from->fill, to, from->worker, err);
    if (vector && pbd_vector_entries(from, &entries, err) &&
        pbd_route_build(team, &entries, vector, err))
        return vector;
    pbd_vector_free(vector);
    return NULL;
}

bool pbd_ask_values(pbd_team *team, const pbd_vector *vector, pbd_entries *questions,
                    const pbd_partitioning *asker, pbd_error *err)
{
    return pbd_route_home(team, questions, &vector->partitioning, err) &&
           pbd_vector_answer(vector, questions, err) && pbd_route_home(team, questions, asker, err);
}

void pbd_part_set(const pbd_part *part, const pbd_entries *entries)
{
    int64_t size = pbd_type_size(part->array.type);
    for (int64_t i = 0; i < entries->count; i++)
        pbd_word_set(part->data, entries->at[i].key - part->range.begin, size,
                     entries->at[i].value);
}

bool pbd_densify(pbd_team *team, const pbd_vector *vector, const pbd_part *part, pbd_error *err)
{
    pbd_partitioning ranges = pbd_ranges(&part->cut, vector->partitioning.workers);
    pbd_entries entries = {0};
    bool ok =
        pbd_vector_entries(vector, &entries, err) && pbd_route_home(team, &entries, &ranges, err);
    if (ok) {
        pbd_words_fill(part->data, part->range.end - part->range.begin, pbd_type_size(vector->type),
                       vector->fill);
        pbd_part_set(part, &entries);
    }
    pbd_entries_free(&entries);
    return ok;
}

static bool nonzero_entries(const pbd_part *x, pbd_entries *entries, pbd_error *err)
{
    int64_t count = x->range.end - x->range.begin, size = pbd_type_size(x->array.type), nonzero = 0;
    for (int64_t i = 0; i < count; i++)
        nonzero += pbd_word(x->data, i, size) != 0;
    if (!pbd_entries_reserve(entries, nonzero, err))
        return false;
    for (int64_t i = 0; entries->count < nonzero; i++) {
        entries->at[entries->count] = (pbd_entry){x->range.begin + i, pbd_word(x->data, i, size)};
        entries->count += entries->at[entries->count].value != 0;
    }
    return true;
}

bool pbd_sparsify(pbd_team *team, const pbd_part *part, pbd_vector *vector, pbd_error *err)
{
    pbd_entries entries = {0};
    return nonzero_entries(part, &entries, err) && pbd_route_build(team, &entries, vector, err);
}

/* Each key is found a bit at a time, from the top, by counting the keys below a trial. */
bool pbd_select_keys(pbd_team *team, const pbd_entries *sorted, int64_t repeated, int64_t repeats,
                     int64_t *ranks, int64_t count, pbd_error *err)
{
    int64_t *found = pbd_new(2 * count, sizeof *found, err);
    if (!found)
        return false;
    int64_t *below = found + count;
    bool ok = true;
    for (int64_t r = 0; r < count; r++)
        found[r] = INT64_MIN;
    for (uint64_t bit = (uint64_t)1 << 63; ok && bit; bit >>= 1) {
        for (int64_t r = 0; r < count; r++) {
            int64_t last = (int64_t)((uint64_t)found[r] + bit - 1);
            below[r] = pbd_entries_rank(sorted, last) + (repeated <= last ? repeats : 0);
        }
        ok = pbd_team_sum(team, below, (int)count, err);
        for (int64_t r = 0; r < count; r++)
            found[r] = (int64_t)((uint64_t)found[r] + (below[r] < ranks[r] ? bit : 0));
    }
    memcpy(ranks, found, (size_t)count * sizeof *ranks);
    free(found);
    return ok;
}
