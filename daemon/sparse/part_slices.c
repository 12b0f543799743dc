/* A part is read in pieces. */
#include "sparse/part_slices.h"

#include "base/arithmetic.h"
#include "base/words.h"
#include "vector/kernels/blocks.h"

enum { PIECE = 1024 };

/* Lists the places of the entries in the piece from `first` on, and returns how many there are.
 * Both `first` and the part's range count in the array. */
static int64_t find_entries(const pbd_part *part, int64_t first, int32_t places[PIECE])
{
    const int64_t size = pbd_type_size(part->array.type);
    const int64_t count = pbd_min(PIECE, part->range.end - first);
    const char *values = (const char *)part->data + (first - part->range.begin) * size;
    const uint64_t bits = ~((uint64_t)pbd_type_is_float(part->array.type) << (8 * size - 1));
    return pbd_blocks_of_process()->find(values, count, size, bits, places);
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
