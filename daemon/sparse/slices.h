/* A sparse array as slices along one dimension, redistributed so that each worker has whole slices.
 *
 * An entry's key here is its slice's index times the length of a slice, plus its place in the
 * slice, in the array's own order. All of this memory is metered, and is proportional to the stored
 * entries. */
#pragma once

#include "cluster/team.h"
#include "vector/vector.h"

typedef struct {
    int64_t count, length; /* of the slices, and of each */
    int64_t stride;        /* in the array, from one slice to the next */

    /* From pbd_slices_assign. */
    pbd_type type;
    uint64_t fill;
    pbd_range own;       /* the slices here: this member's pbd_share of them */
    pbd_entries entries; /* sorted, from pbd_slices_redistribute */
} pbd_slices;

void pbd_slices_assign(const pbd_team *team, const pbd_vector *vector, pbd_slices *slices);

/* Collective: assigns the slices, and moves the entries. They are for pbd_entries_free, also after
 * a failure. */
bool pbd_slices_redistribute(pbd_team *team, const pbd_vector *vector, pbd_slices *slices,
                             pbd_context *ctx);

/* Collective: its second half, for assigned slices whose entries have their keys in the array. */
bool pbd_slices_route(pbd_team *team, pbd_slices *slices, pbd_context *ctx);

/* Writes some of this worker's own slices as a dense array, in the order of the whole one. */
bool pbd_slices_densify(const pbd_slices *slices, pbd_range indices, void *buffer,
                        pbd_context *ctx);

/* Collective: the sorted entries at some places of any slices. The ranges may be empty, and
 * `entries` starts empty. */
bool pbd_slices_fetch(pbd_team *team, const pbd_slices *slices, pbd_range indices, pbd_range places,
                      pbd_entries *entries, pbd_context *ctx);

/* Collective: likewise as dense values, slice after slice. */
bool pbd_slices_fetch_dense(pbd_team *team, const pbd_slices *slices, pbd_range indices,
                            pbd_range places, void *buffer, pbd_context *ctx);
