/* Exact distances between points in local memory, by the tile loop, offered to the lists. */
#pragma once

#include "neighbours/search.h"

/* `count` points of a block: those that `picks` names, or else those from `first` on. */
typedef struct {
    const pbd_point_block *points;
    int64_t first, count;
    const int32_t *picks;
} pbd_subset;

static inline pbd_subset pbd_whole_block(const pbd_point_block *points)
{
    return (pbd_subset){points, .count = pbd_block_count(points)};
}

/* Measures each row against each column. Within one block, a row takes only the columns after it.
 */
bool pbd_measure_all(const pbd_search *search, pbd_subset rows, pbd_subset columns, pbd_error *err);

enum { PBD_MOST_PICKS = 2048 };

/* Single pairs that a sieve has picked, each for the list of its row alone. Those of a row should
 * come together. A metric with a gauge sees only differences, so the pairs are measured as one line
 * of those against the origin. */
typedef struct {
    const pbd_search *search;
    const pbd_point_block *queries, *points;
    pbd_error *err;
    bool failed;      /* to measure, and `err` says why */
    int64_t measured; /* pairs so far */
    int64_t count;
    int32_t rows[PBD_MOST_PICKS], columns[PBD_MOST_PICKS];
} pbd_picks;

/* Measures the pairs that are waiting. False if this or any earlier call has failed. */
bool pbd_picks_measure(pbd_picks *picks);

/* It takes no branch on `wanted`. */
static inline void pbd_picks_add(pbd_picks *picks, int32_t row, int32_t column, bool wanted)
{
    picks->rows[picks->count] = row;
    picks->columns[picks->count] = column;
    if ((picks->count += wanted) == PBD_MOST_PICKS)
        pbd_picks_measure(picks);
}
