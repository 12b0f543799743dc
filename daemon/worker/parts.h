/* The parts of datasets that this worker holds, by the front end's ids. */
#pragma once

#include "cluster/team.h"
#include "jobs/api/job.h"
#include "orders.pb-c.h"
#include "vector/vector.h"

/* This worker's part of the array, with no memory yet. */
pbd_part pbd_part_describe(const pbd_array *array);
bool pbd_part_allocate(pbd_part *part, pbd_error *err);

/* A view of a dense part, or an empty vector for a sparse one. */
pbd_vector *pbd_part_vector(const pbd_part *part, pbd_sparsity sparsity, pbd_error *err);

/* The dense part that an order names. This worker keeps its memory, which it allocates when it is
 * first wanted for `writing`. */
bool pbd_parts_find(const Pbd__Resident *dataset, bool writing, pbd_part *part, pbd_error *err);

/* NULL if nothing of the dataset is here. */
pbd_vector *pbd_parts_vector(uint64_t id);

/* Each takes over the part's memory, or the vector, even if it fails. */
bool pbd_parts_keep(uint64_t id, const pbd_part *part, pbd_error *err);
bool pbd_parts_keep_vector(uint64_t id, pbd_vector *vector, pbd_error *err);

/* Gives a dense dataset's elements to its `copy`, in steps, whatever becomes of the team. If that
 * fails, reading the copy fails. */
void pbd_parts_copy(const Pbd__Resident *dataset, pbd_context *ctx);

/* The opposite of keeping: the caller gets the vector, and a dense one's memory. NULL if nothing of
 * the dataset is here. */
pbd_vector *pbd_parts_take(uint64_t id);

void pbd_parts_release(uint64_t id);
void pbd_parts_release_all(void);

/* This worker's place for pbd_task's `parked`. */
pbd_parked *pbd_parts_parked(void);

/* Both release what is parked, and are then as pbd_memory_trim and pbd_memory_offer. */
int64_t pbd_parts_trim(int64_t kept);
void pbd_parts_offer(void);
