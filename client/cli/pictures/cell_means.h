/* The cells of a heat map, from condensed distances that the daemon holds. */
#pragma once

#include <pbd.h>

/* A square of `side` rows, for free(). The point at place p of n lies in row and column
 * p * side / n, and a cell is the mean of its finite distances, or NaN. `order` lists the points by
 * their places, and may be NULL. */
double *pbd_cell_means(const pbd_dataset *distances, const int64_t *order, int64_t side,
                       pbd_error *err);
