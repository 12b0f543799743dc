/* Jobs of the front end's own, which compute nothing. `done` is called from the queue, with NULL
 * for success, unless the call fails at once. */
#pragma once

#include "front/datasets/catalogue.h"

typedef void pbd_errand_done(void *context, const pbd_error *failure);

/* Brings a dataset back into memory. */
bool pbd_errand_load(pbd_dataset *dataset, pbd_errand_done *done, void *context, pbd_error *err);

/* Files datasets, which have no keepers yet. */
bool pbd_errand_save(pbd_dataset *const *datasets, int count, pbd_errand_done *done, void *context,
                     pbd_error *err);
