/* The loops of vector/kernels/blocks.h, which are compiled for each instruction set. */
#include "vector/kernels/blocks.h"

#include "simd/lanes.h"
#include "vector/partition.h"
#include "vector/stripes.h"

/* A vectorised merge. It compares a vector of keys with as many stored ones, all against all, and
 * advances in the list whose last key is less. No branch depends on the keys. */
PBD_INLINE void rank_among(const void *stored, int64_t key_size, int64_t stored_count,
                           const int64_t *keys, int64_t count, int64_t *ranks)
{
    int64_t i = 0, j = 0, settled = 0;
    ivec below = {0}, some;
    while (i + LANES <= count && j + LANES <= stored_count) {
        memcpy(&some, keys + i, sizeof some);
        ivec more = {0};
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            more -= some > (int64_t)pbd_word(stored, j + lane, key_size);
        below += more;
        memcpy(ranks + i, &below, sizeof below);
        int64_t done =
            -(int64_t)(keys[i + LANES - 1] <= (int64_t)pbd_word(stored, j + LANES - 1, key_size));
        below = (below & ~done) | (j & done);
        settled = (settled & ~done) | (j & done);
        i += LANES & done;
        j += LANES & ~done;
    }
    for (; i < count; ranks[i++] = settled)
        while (settled < stored_count && (int64_t)pbd_word(stored, settled, key_size) < keys[i])
            settled++;
}

static void rank(const void *stored, int64_t key_size, int64_t stored_count, const int64_t *keys,
                 int64_t count, int64_t *ranks)
{
    if (key_size == 8)
        rank_among(stored, 8, stored_count, keys, count, ranks);
    else
        rank_among(stored, 4, stored_count, keys, count, ranks);
}

static int64_t differing(const void *values, int64_t count, int64_t size, uint64_t fill)
{
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found += pbd_word(values, i, size) != fill;
    return found;
}

/* Vectors find the words of 8 bytes that are not 0, and only their values are looked at. */
PBD_INLINE int64_t find_sized(const char *values, int64_t count, int64_t size, uint64_t bits,
                              int32_t *places)
{
    enum { WORD = 8, WORDS = 64, AHEAD = 4096 };
    const int64_t each = WORD / size;
    int64_t at = 0, found = 0;
    for (; at + WORDS * each <= count; at += WORDS * each) {
        uint64_t set = 0;
#pragma GCC unroll 32
        for (int word = 0; word < WORDS; word += LANES) {
            const double *from = (const double *)(values + at * size) + word;
            __builtin_prefetch((const char *)from + AHEAD);
            set |= (uint64_t)vec_bits((ivec)vec_load(from) != 0) << word;
        }
        for (; set; set &= set - 1)
            for (int64_t i = at + __builtin_ctzll(set) * each, end = i + each; i < end; i++) {
                places[found] = (int32_t)i;
                found += (pbd_word(values, i, size) & bits) != 0;
            }
    }
    for (; at < count; at++) {
        places[found] = (int32_t)at;
        found += (pbd_word(values, at, size) & bits) != 0;
    }
    return found;
}

static int64_t find(const void *values, int64_t count, int64_t size, uint64_t bits, int32_t *places)
{
    return size == 8   ? find_sized(values, count, 8, bits, places)
           : size == 4 ? find_sized(values, count, 4, bits, places)
                       : find_sized(values, count, 1, bits, places);
}

PBD_INLINE vec terms_at(const double *terms, int64_t at, int64_t count)
{
    return at + LANES <= count ? vec_load(terms + at) : vec_load_first(terms + at, count - at);
}

/* The error-free extraction of Rump, Ogita and Oishi. Adding a large power of two and taking it
 * away again leaves the leading bits of a term, and a block of those adds up without rounding. The
 * rest goes on to a smaller power. */
static bool distil(const double *terms, int64_t count, double few[PBD_DISTILLED])
{
    _Static_assert(PBD_BLOCK <= 1 << 11, "the sum of a block must stay below the power");
    vec largest = {0}, sums[PBD_DISTILLED] = {0};
    for (int64_t at = 0; at < count; at += LANES)
        largest = vec_max(vec_abs(terms_at(terms, at, count)), largest);
    double powers[PBD_DISTILLED] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        double power = ((vec)((ivec)largest & 0x7ff0000000000000))[lane] * 0x1p13;
        powers[0] = power > powers[0] ? power : powers[0];
    }
    for (int level = 1; level < PBD_DISTILLED; level++)
        powers[level] = powers[level - 1] * 0x1p-40;
    /* A term that is not finite, or too large to have such a power, leaves NaN. */
    ivec left = {0};
    for (int64_t at = 0; at < count; at += LANES) {
        vec rest = terms_at(terms, at, count);
#pragma GCC unroll 4
        for (int level = 0; level < PBD_DISTILLED; level++) {
            vec leading = rest + powers[level] - powers[level];
            sums[level] += leading;
            rest -= leading;
        }
        left |= rest != 0;
    }
    for (int level = 0; level < PBD_DISTILLED; level++) {
        few[level] = 0;
        for (int lane = 0; lane < LANES; lane++)
            few[level] += sums[level][lane];
    }
    return !vec_any(left);
}

static void globalise(int parts, int shift, int partition, int64_t *keys, int64_t count)
{
    const int64_t within = ((int64_t)1 << shift) - 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t round = (int64_t)((uint64_t)keys[i] >> shift);
        int64_t stripe = round * parts + pbd_stripe_in_round(parts, partition, round);
        keys[i] = stripe << shift | (keys[i] & within);
    }
}

const pbd_block_kernels PBD_KERNEL(pbd_block_kernels) = {rank, differing, find, distil, globalise};
