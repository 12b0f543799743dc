/* Laying out the levels of the tree of bitmaps, and walking it. */
#include "algebra/index_set.h"

#include "base/arithmetic.h"

static int64_t words_for(int64_t bits)
{
    return pbd_max(1, pbd_ceil_div(bits, 64));
}

int64_t pbd_index_set_bytes(int64_t range)
{
    int64_t words = 0;
    do
        words += range = words_for(range);
    while (range > 1);
    return words * (int64_t)sizeof(uint64_t);
}

pbd_index_set pbd_index_set_in(void *memory, int64_t range)
{
    pbd_index_set set = {0};
    uint64_t *next = memory;
    do {
        set.words[set.levels++] = next;
        next += range = words_for(range);
    } while (range > 1);
    return set;
}

static inline int64_t *drain_leaf(uint64_t *leaves, int64_t word, int64_t *next)
{
    for (uint64_t bits = leaves[word]; bits; bits &= bits - 1)
        *next++ = word * 64 + __builtin_ctzll(bits);
    leaves[word] = 0;
    return next;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree has levels
static int64_t *drain(const pbd_index_set *set, int level, int64_t word, int64_t *next)
{
    uint64_t *leaves = set->words[0];
    if (level == 0)
        return drain_leaf(leaves, word, next);
    for (uint64_t bits = set->words[level][word]; bits; bits &= bits - 1) {
        const int64_t below = word * 64 + __builtin_ctzll(bits);
        next = level > 1 ? drain(set, level - 1, below, next) : drain_leaf(leaves, below, next);
    }
    set->words[level][word] = 0;
    return next;
}

int64_t pbd_index_set_drain(const pbd_index_set *set, int64_t *indices)
{
    return drain(set, set->levels - 1, 0, indices) - indices;
}
