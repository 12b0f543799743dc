/* Which blocks of points meet on which worker, and when.
 *
 * A search is a number of rounds, in each of which every worker searches one block of queries
 * (rows) against one block of the base (columns). Blocks are small enough for memory to shrink as
 * workers are added. Between rounds, the lists of the queries wait in the result. */
#pragma once

#include "array/cut.h"

typedef enum {
    /* Within one set: each block meets itself and then each other block once, and both gain from
     * it. A worker's own block stays as the columns while others pass as the rows. In one round a
     * block is the rows of one worker at most, and the columns of one. */
    PBD_TOURNAMENT,
    /* Each worker takes its own queries through all of the base. */
    PBD_OWN_QUERIES,
    /* All take the same queries through their own share of the base, and merge their lists. */
    PBD_OWN_BASE,
} pbd_scheme;

typedef struct {
    pbd_scheme scheme;
    int workers;
    int64_t queries, base;
    int64_t grain;                     /* own shares of the base start at multiples of this */
    int64_t rows, columns;             /* that a block has at most */
    int64_t row_blocks, column_blocks; /* that each worker goes through; in a tournament, all */
} pbd_rounds;

/* Takes the first six members, where `rows` and `columns` are limits, and completes them. */
pbd_rounds pbd_rounds_make(pbd_rounds wanted);
int64_t pbd_rounds_count(const pbd_rounds *rounds);

/* The ranges may be empty. The flags are the same on all workers. */
typedef struct {
    pbd_range rows, columns;
    bool itself;      /* a block meets itself */
    bool new_columns; /* they are not those of the round before */
    bool first;       /* round for these queries */
    bool last;        /* round for them; in a tournament, before the columns change */
} pbd_round;

pbd_round pbd_round_at(const pbd_rounds *rounds, int worker, int64_t number);
