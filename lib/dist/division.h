/* Dividing the pairs of a result among the workers. In each round, every worker has one piece. */
#pragma once

#include "dist/schedule.h"

typedef enum {
    /* Each worker computes the part of the result that it holds. */
    PBD_AS_HELD,
    /* The result is too small to be held by all, so they compute equal runs and then store them. */
    PBD_EVENLY,
    /* A matrix of few rows: each computes some columns, so that Y is read once, and stores them. */
    PBD_BY_COLUMNS,
    /* X against itself: each computes half of the rows that it holds, and gets the other half by
     * transposing the pieces of others. Round 0 is the triangle among its own rows. */
    PBD_MIRRORED,
    /* The same for few points: they compute equal runs of the triangle, and each then fills its
     * rows from all of it. */
    PBD_UNFOLDED,
} pbd_manner;

typedef struct {
    pbd_manner manner;
    pbd_problem problem;
    pbd_cut cut;    /* of the result */
    int64_t width;  /* elements of the result for each pair */
    int64_t before; /* elements that are left out ahead of the result */
    int workers, rounds;
    bool turned;      /* Y is one point, so it gives the one row: lanes need many columns */
    bool by_chapters; /* the pieces only finish pairs, whose chapters all workers have tallied */
} pbd_division;

/* A run of the pairs of some rows with some columns. Its pairs count from its own corner. */
typedef struct {
    pbd_pair corner;
    pbd_pairs pairs;
    pbd_range share;
} pbd_piece;

/* `stored` is how many values a point of Y holds. `symmetric` says that the result is a matrix
 * whose mirror image is cheaper than its values. */
pbd_division pbd_divide(const pbd_problem *problem, const pbd_array *result, int64_t stored,
                        bool symmetric, int workers);

/* For a result that is only a run of the whole, from index `first` of its first dimension on. */
pbd_division pbd_divide_run(const pbd_problem *problem, const pbd_array *result, int64_t first,
                            int workers);

/* If the pairs are a triangle and the result a matrix, that is their square. */
pbd_division pbd_divide_chapters(const pbd_problem *problem, const pbd_array *result, int workers);

pbd_piece pbd_division_piece(const pbd_division *division, int round, int worker);

/* No piece of the round is taller or wider. */
pbd_pairs pbd_division_largest(const pbd_division *division, int round);

/* The schedule that all workers follow in a round. It is the same in all rounds after the first. */
bool pbd_division_schedule(const pbd_division *division, int round, int64_t budget,
                           pbd_schedule *schedule, pbd_error *err);
