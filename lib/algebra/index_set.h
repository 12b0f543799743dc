/* A set of indices that gives them back in order, at a cost that follows their number and not their
 * range. It is a tree of bitmaps, in which a bit says that a word of the level below is not 0. */
#pragma once

#include <stdint.h>

typedef struct {
    int levels;
    uint64_t *words[11]; /* of each level, from the lowest */
} pbd_index_set;

/* The memory of a set of indices below `range`. It must be zeroed. */
int64_t pbd_index_set_bytes(int64_t range);
pbd_index_set pbd_index_set_in(void *memory, int64_t range);

static inline void pbd_index_set_add(const pbd_index_set *set, int64_t index)
{
    enum { UNPREDICTABLE = 2 }; /* levels, at which a branch would cost more than it saves */
    uint64_t before = 0, place = (uint64_t)index;
    for (int level = 0; (level < UNPREDICTABLE || !before) && level < set->levels;
         level++, place /= 64) {
        before = set->words[level][place / 64];
        set->words[level][place / 64] = before | (uint64_t)1 << place % 64;
    }
}

/* Empties the set into `indices`, and returns their number. */
int64_t pbd_index_set_drain(const pbd_index_set *set, int64_t *indices);
