/* The cases that a predict job is asked for: one for each size, root and tree. */
#pragma once

#include "predict.pb-c.h"
#include "predict/tree.h"

/* It borrows from the request and from the model. */
typedef struct {
    const Pbd__Predict *spec;
    pbd_links links;
    pbd_collective common; /* with the first root and the largest size */
    pbd_tree_kind trees[PBD_TREE_BEST + 1];
    int64_t tree_count, root_count, count;
} pbd_cases;

bool pbd_cases_read(pbd_cases *cases, const Pbd__Predict *spec, const Pbd__Model *model,
                    pbd_error *err);

/* Case `index` has the tree trees[index % tree_count]. */
pbd_collective pbd_cases_collective(const pbd_cases *cases, int64_t index);
