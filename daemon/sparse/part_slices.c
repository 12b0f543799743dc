/* A part is read in pieces, by loops that have no branch on the values. */
#include "sparse/part_slices.h"

#include "base/arithmetic.h"
#include "base/words.h"

enum { PIECE = 1024 };

/* Writes the places of the values that have any of `bits`, and returns how many there are. */
static inline __attribute__((always_inline)) int64_t
find_sized(const void *values, int64_t size, uint64_t bits, int64_t count, int32_t *places)
{
    int64_t found = 0;
#pragma GCC unroll 8
    for (int32_t i = 0; i < count; i++) {
        places[found] = i;
        found += (pbd_word(values, i, size) & bits) != 0;
    }
    return found;
}

/* The same for the piece from `first` on. Both `first` and the part's range count in the array. */
static int64_t find_entries(const pbd_part *part, int64_t first, int32_t places[PIECE])
{
    const int64_t size = pbd_type_size(part->array.type);
    const int64_t count = pbd_min(PIECE, part->range.end - first);
    const char *values = (const char *)part->data + (first - part->range.begin) * size;
    const uint64_t bits = ~((uint64_t)pbd_type_is_float(part->array.type) << (8 * size - 1));
    return size == 8   ? find_sized(values, 8, bits, count, places)
           : size == 4 ? find_sized(values, 4, bits, count, places)
                       : find_sized(values, 1, bits, count, places);
}

bool pbd_part_count_entries(const pbd_part *part, int64_t most, int64_t *count, pbd_context *ctx)
{
    int32_t places[PIECE];
    *count = 0;
    for (int64_t first = part->range.begin; first < part->range.end && *count <= most;
         first += PIECE) {
        *count += find_entries(part, first, places);
        if (!pbd_yield_after(PIECE, ctx))
            return false;
    }
    return true;
}

bool pbd_slices_of_part(pbd_team *team, const pbd_part *part, pbd_slices *s, pbd_context *ctx)
{
    const int64_t size = pbd_type_size(part->array.type);
    pbd_entries *entries = &s->entries;
    int32_t places[PIECE];
    s->type = part->array.type;
    s->fill = 0;
    s->own = pbd_even_part((pbd_range){0, s->count}, pbd_team_size(team), pbd_team_member(team));
    if (!pbd_entries_reserve(entries, 0, ctx))
        return false;
    for (int64_t first = part->range.begin; first < part->range.end; first += PIECE) {
        const int64_t count = find_entries(part, first, places);
        if (!pbd_entries_reserve(entries, count, ctx) || !pbd_yield_after(PIECE, ctx))
            return false;
        for (int64_t i = 0; i < count; i++) {
            const int64_t key = first + places[i];
            entries->at[entries->count++] =
                (pbd_entry){key, pbd_word(part->data, key - part->range.begin, size)};
        }
    }
    return pbd_slices_route(team, s, ctx);
}
