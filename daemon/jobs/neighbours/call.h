/* The k nearest neighbours of each point of a set, as a part of another job, with all strategies
 * and filters of the neighbours job. A distance that is NaN is an error. */
#pragma once

#include "jobs/metric/dissimilarities.h"
#include "neighbours/choice.h"

typedef struct {
    int64_t k;
    pbd_range own;            /* the points whose lists lie on this worker: an even share */
    pbd_part distances;       /* k for each of those, nearest first */
    pbd_part indices;         /* as i64 */
    const pbd_filter *filter; /* that the search has found best, or NULL if it allows none */
} pbd_neighbour_lists;

/* Of a point whose list lies here. */
static inline pbd_hit pbd_neighbour_at(const pbd_neighbour_lists *lists, int64_t point,
                                       int64_t place)
{
    const int64_t at = (point - lists->own.begin) * lists->k + place;
    return (pbd_hit){point, ((const int64_t *)lists->indices.data)[at],
                     pbd_distance_at(lists->distances.data, lists->distances.array.type, at)};
}

/* Whether the search is of dense blocks of points, and so will name a filter. */
bool pbd_neighbour_search_has_filter(const pbd_dissimilarities *d);

/* The scratch of all workers: of the lists, and of the search that fills them. */
int64_t pbd_neighbour_lists_bytes(const pbd_dissimilarities *d, int64_t k);
int64_t pbd_neighbour_search_bytes(const pbd_dissimilarities *d, const pbd_plan *plan, int64_t k);

/* Collective. Given distances must be open, and points must not be yet: they will then be compared
 * as the search did. `k` is below the number of points, and may be 0. The lists must be freed even
 * if this fails. */
bool pbd_neighbour_lists_find(pbd_neighbour_lists *lists, pbd_dissimilarities *d, int64_t k,
                              pbd_task *task, pbd_context *ctx);
void pbd_neighbour_lists_free(pbd_neighbour_lists *lists);
