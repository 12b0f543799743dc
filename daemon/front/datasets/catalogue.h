/* The names of datasets. */
#pragma once

#include "front/datasets/dataset.h"

/* Whether the target's name, if it has one, is well-formed and may be taken now. */
bool pbd_catalogue_check(const Pbd__Target *target, pbd_error *err);

/* Lists a dataset in place of any other of that name; with NULL, removes the name. Requests do this
 * through front/datasets/ledger.h. */
void pbd_catalogue_set(const char *name, pbd_dataset *dataset);

/* NULL if there is none; the second then says why. */
pbd_dataset *pbd_catalogue_get(const char *name);
pbd_dataset *pbd_catalogue_find(const char *name, pbd_error *err);
void pbd_catalogue_clear(void);

/* The named datasets, in the order of their names. */
void pbd_catalogue_each(void (*visit)(pbd_dataset *dataset, void *context), void *context);
