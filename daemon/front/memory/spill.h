/* Evicting labels. They move to a nameless file in the home, which is mapped, so whoever reads them
 * need not know. The pages that were read are released again between turns of the loop. */
#pragma once

#include "array/array.h"

/* Moves the labels of an array that owns them, and that nobody borrows from. If that cannot be, as
 * on a full disk, it returns false and they stay. */
bool pbd_spill_labels(pbd_array *array);

/* In place of pbd_labels_let_go, for such an array. */
void pbd_spill_free(pbd_array *array);
