#include "neighbours/cells.h"

#include "neighbours/gauge.h"

#include <math.h>
#include <string.h>

enum { SAMPLE = 16, POINTS_AT_ONCE = 1 << 13, MOST_TALLIES = 1 << 18 };

/* At least `count` points so far are equal to this one. */
typedef struct {
    int32_t point, count;
} tally;

typedef struct {
    const pbd_search *search;
    pbd_point_block points;
    int64_t features, smallest;
    bool minds_copies, met_copies;
    pbd_error *err;
} halving;

int64_t pbd_cells_scratch(int64_t points)
{
    return points * (int64_t)sizeof(uint64_t) +
           pbd_min(points, MOST_TALLIES) * (int64_t)sizeof(tally);
}

static inline double value_of(const halving *h, int64_t point, int64_t feature)
{
    return pbd_value_at(h->points.data, h->points.type, point * h->features + feature);
}

static bool proceed(const halving *h)
{
    return h->search->proceed(h->search->self, 0, h->err);
}

/* A key has a point's number in its low half, and in its high half something that orders as one of
 * the point's values does. No two are equal. */
static int32_t point_of(uint64_t key)
{
    return (int32_t)(uint32_t)key;
}

static uint64_t key_of(int32_t point, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint64_t)(bits ^ ((0U - (bits >> 31)) | 1U << 31)) << 32 | (uint32_t)point;
}

/* Moves the `wanted` least keys to the front. The pivots are scattered, so that no natural order of
 * the points is slow, and the inner loop has no branch to mispredict. */
static void select_least(uint64_t *keys, int64_t count, int64_t wanted)
{
    for (uint64_t random = keys[0]; wanted > 0 && wanted < count;) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        uint64_t *chosen = keys + ((random >> 32) * (uint64_t)count >> 32), pivot = *chosen;
        *chosen = keys[count - 1];
        int64_t less = 0;
        for (int64_t i = 0; i < count - 1; i++) {
            uint64_t key = keys[i];
            keys[i] = keys[less];
            keys[less] = key;
            less += key < pivot;
        }
        keys[count - 1] = keys[less];
        keys[less] = pivot;
        if (less >= wanted) {
            count = less;
        } else {
            keys += less + 1;
            count -= less + 1;
            wanted -= less + 1;
        }
    }
}

/* By a sample. -1 if its points are all equal. */
static int64_t widest_feature(const halving *h, const uint64_t *keys, int64_t count)
{
    int64_t widest = -1, sample[SAMPLE];
    double greatest = 0;
    for (int64_t i = 0; i < SAMPLE; i++)
        sample[i] = point_of(keys[i * count / SAMPLE]);
    for (int64_t f = 0; f < h->features; f++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t i = 0; i < SAMPLE; i++) {
            double value = value_of(h, sample[i], f);
            low = value < low ? value : low;
            high = value > high ? value : high;
        }
        widest = high - low > greatest ? f : widest;
        greatest = high - low > greatest ? high - low : greatest;
    }
    return widest;
}

/* It stops early if it minds copies, and meets some. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of `count`
static bool halve(halving *h, uint64_t *keys, int64_t count)
{
    if (count <= h->smallest || h->met_copies)
        return true;
    const int64_t widest = widest_feature(h, keys, count), f = pbd_max(0, widest);
    h->met_copies = h->minds_copies && widest < 0;
    const halving own = *h;
    const double origin = value_of(&own, point_of(keys[count / 2]), f);
    for (int64_t i = 0; i < count; i++)
        keys[i] = key_of(point_of(keys[i]), (float)(value_of(&own, point_of(keys[i]), f) - origin));
    int64_t half = (int64_t)1 << (63 - __builtin_clzll((uint64_t)count - 1));
    select_least(keys, count, half);
    return (count < POINTS_AT_ONCE || proceed(h)) && halve(h, keys, half) &&
           halve(h, keys + half, count - half);
}

/* Returns the number of ordinary points, which come first and in their order. */
static int64_t make_keys(const halving *h, uint64_t *keys)
{
    const halving own = *h;
    int64_t ordinary = 0, odd = pbd_block_count(&own.points);
    for (int32_t point = 0; point < pbd_block_count(&own.points); point++) {
        bool is_ordinary = true;
        for (int64_t f = 0; f < own.features; f++)
            is_ordinary &= fabs(value_of(&own, point, f)) <= PBD_GREATEST_VALUE;
        keys[is_ordinary ? ordinary++ : --odd] = key_of(point, 0);
    }
    return ordinary;
}

static uint64_t hash_of(const halving *h, int32_t point)
{
    uint64_t hash = 0;
    for (int64_t f = 0; f < h->features; f++) {
        double value = value_of(h, point, f);
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = (hash ^ hash >> 32 ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15;
    }
    return hash;
}

/* Points that share a tally wear each other's count down, so the commonest keeps it. */
static int64_t count_copy(const halving *h, tally *of, int32_t point)
{
    const int64_t bytes = h->features * pbd_type_size(h->points.type);
    const char *data = h->points.data;
    if (of->count == 0)
        of->point = point;
    if (memcmp(data + of->point * bytes, data + point * bytes, (size_t)bytes) == 0)
        return ++of->count;
    of->count--;
    return 1;
}

/* Moves the keys that stay to the front, and returns their number. */
static int64_t leave_out_copies(const halving *h, uint64_t *keys, int64_t count, int64_t copies)
{
    const uint64_t size = (uint64_t)pbd_min(count, MOST_TALLIES);
    tally *tallies = memset(keys + pbd_block_count(&h->points), 0, size * sizeof *tallies);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = keys[i], slot = (hash_of(h, point_of(key)) >> 32) * size >> 32;
        keys[i] = keys[kept];
        keys[kept] = key;
        kept += count_copy(h, tallies + slot, point_of(key)) <= copies;
    }
    return kept;
}

bool pbd_cells_make(const pbd_search *search, const pbd_point_block *points, int64_t smallest,
                    int64_t copies, int32_t *order, pbd_cells *cells, pbd_error *err)
{
    halving h = {search, *points, search->problem.features, smallest, copies > 0, .err = err};
    uint64_t *keys = search->scratch;
    cells->in_cells = cells->ordinary = make_keys(&h, keys);
    bool ok = halve(&h, keys, cells->in_cells);
    if (ok && h.met_copies) {
        h.minds_copies = h.met_copies = false;
        cells->in_cells = leave_out_copies(&h, keys, make_keys(&h, keys), copies);
        ok = proceed(&h) && halve(&h, keys, cells->in_cells);
    }
    for (int64_t i = 0; i < pbd_block_count(points); i++)
        order[i] = point_of(keys[i]);
    return ok;
}
