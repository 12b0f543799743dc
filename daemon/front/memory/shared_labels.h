/* Datasets share the text of long labels, so a result keeps those of its input at no cost. The
 * budget charges each of them in full, since it may come to be the only holder. */
#pragma once

#include "array/array.h"

/* In place of pbd_array_copy and pbd_array_free. The text of a copy must not be changed. */
bool pbd_labels_share(pbd_array *copy, const pbd_array *array, pbd_error *err);
void pbd_labels_let_go(pbd_array *array);
