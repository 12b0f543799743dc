/* Values are sorted by the first 32 bits in which they differ, which is enough to tell most apart.
 * Those that still tie are sorted again. */
#include "dist/ranks.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Those 32 bits, above the value's place. */
typedef uint64_t item;

_Static_assert(sizeof(uint64_t) + 2 * sizeof(item) == PBD_RANK_ROOM, "a key, and two items");

enum { PLACE_BITS = 32, FEW = 24, SHORT_DIGIT = 8, LONG_DIGIT = 11 };

/* Keys order as their values do, with one zero. */
static uint64_t key_of(double value)
{
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | 1ULL << 63);
}

static void sort_by_insertion(item *items, int64_t count)
{
    for (int64_t i = 1, j; i < count; i++) {
        const item next = items[i];
        for (j = i; j > 0 && items[j - 1] > next; j--)
            items[j] = items[j - 1];
        items[j] = next;
    }
}

/* It skips the digits that have no `varying` bit, and leaves the result in `items`. */
static void sort_by_digits(item *items, item *spare, int64_t count, uint64_t varying)
{
    const int bits = count < 1 << LONG_DIGIT ? SHORT_DIGIT : LONG_DIGIT, mask = (1 << bits) - 1;
    item *from = items, *to = spare;
    for (int shift = PLACE_BITS; shift < 64; shift += bits) {
        if ((varying >> shift & mask) == 0)
            continue;
        uint32_t next[1 << LONG_DIGIT], start = 0;
        memset(next, 0, sizeof *next << bits);
        for (int64_t i = 0; i < count; i++)
            next[from[i] >> shift & mask]++;
        for (int digit = 0; digit <= mask; digit++) {
            const uint32_t with_digit = next[digit];
            next[digit] = start;
            start += with_digit;
        }
        for (int64_t i = 0; i < count; i++)
            to[next[from[i] >> shift & mask]++] = from[i];
        item *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, (size_t)count * sizeof *items);
}

typedef struct {
    const uint64_t *keys;
    item *items, *spare;
    double *ranks;
} ranking;

static void rank_ties(const ranking *r, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        r->ranks[(uint32_t)r->items[i]] = (double)(begin + end + 1) / 2;
}

/* Ranks the items that belong from `begin` to `end`. */
static void rank_between(const ranking *r, int64_t begin, int64_t end)
{
    item *items = r->items;
    uint64_t varying = 0;
    for (int64_t i = begin; i < end; i++)
        varying |= r->keys[(uint32_t)items[i]] ^ r->keys[(uint32_t)items[begin]];
    const int shared = __builtin_clzll(varying | 1);
    for (int64_t i = begin; i < end; i++)
        items[i] =
            r->keys[(uint32_t)items[i]] << shared >> PLACE_BITS << PLACE_BITS | (uint32_t)items[i];
    if (end - begin <= FEW)
        sort_by_insertion(items + begin, end - begin);
    else
        sort_by_digits(items + begin, r->spare, end - begin, varying << shared);
    const bool ties_are_equal = (uint32_t)(varying << shared) == 0;
    for (int64_t first = begin, past; first < end; first = past) {
        for (past = first + 1; past < end && (items[past] ^ items[first]) >> PLACE_BITS == 0;)
            past++;
        if (past - first == 1 || ties_are_equal)
            rank_ties(r, first, past);
        else
            rank_between(r, first, past);
    }
}

void pbd_rank(double *ranks, const double *values, int64_t count, void *room)
{
    uint64_t *keys = room;
    const ranking r = {keys, keys + count, keys + 2 * count, ranks};
    bool missing = false;
    for (int64_t i = 0; i < count; i++) {
        keys[i] = key_of(values[i]);
        r.items[i] = (item)i;
        missing |= isnan(values[i]);
    }
    if (!missing)
        rank_between(&r, 0, count);
    for (int64_t i = 0; i < count && missing; i++)
        ranks[i] = NAN;
}
