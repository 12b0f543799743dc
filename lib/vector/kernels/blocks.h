/* The loops over a block of keys or values that gain from vector instructions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PBD_DISTILLED = 3 };

typedef struct {
    /* For each of the `keys`, how many of the `stored` ones are less. Both lists ascend, and it
     * reads all of both. */
    void (*rank)(const void *stored, int64_t key_size, int64_t stored_count, const int64_t *keys,
                 int64_t count, int64_t *ranks);
    /* How many values are not the fill. */
    int64_t (*differing)(const void *values, int64_t count, int64_t size, uint64_t fill);
    /* Lists the places of the values that have any of `bits`, and returns how many there are. It is
     * for values of which few have. `places` has room for all. */
    int64_t (*find)(const void *values, int64_t count, int64_t size, uint64_t bits,
                    int32_t *places);
    /* A few terms whose sum is exactly that of at most PBD_BLOCK. False if a few cannot hold it. */
    bool (*distil)(const double *terms, int64_t count, double few[PBD_DISTILLED]);
    /* Replaces the local keys of a partition of stripes by those in the whole vector. */
    void (*globalise)(int parts, int shift, int partition, int64_t *keys, int64_t count);
} pbd_block_kernels;

const pbd_block_kernels *pbd_blocks_of_process(void);
