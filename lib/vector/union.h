/* Walking the keys that any of some sorted partitions stores, a block at a time and in order. */
#pragma once

#include "vector/partition.h"

typedef struct {
    const pbd_partition *partition; /* given */
    const void *values;             /* at the keys of the block, with the fill where it has none */
    void *room;                     /* for a block of them, where they do not lie so */
    int64_t cursor, taken;
    int32_t *places; /* in the block, of the keys taken */
} pbd_union_member;

typedef struct {
    int count;
    pbd_union_member *members;
    bool keyless;  /* the caller may set this if it has one member, and needs no keys */
    int64_t *keys; /* of the block; the caller may spoil them */
    int64_t *merged, *next, *ranks;
    int32_t *moves;
    void *memory;
} pbd_union;

/* The members must outlive it. Close it also after a failure. */
bool pbd_union_open(pbd_union *walk, pbd_union_member *members, int count, pbd_error *err);
void pbd_union_close(pbd_union *walk);

/* The size of the next block, which is at most PBD_BLOCK, and 0 at the end. */
int64_t pbd_union_next(pbd_union *walk);

/* In place of that, for a walk over all keys: the next block is the `count` from `first` on. */
void pbd_union_next_run(pbd_union *walk, int64_t first, int64_t count);
