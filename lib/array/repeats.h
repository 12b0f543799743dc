/* The check for repeated labels, where rows are matched by label. */
#pragma once

#include "base/error.h"

/* Finds a label that `dim` has more than once and `wanted` also has, or else gives NULL. Both must
 * have labels. Empty ones are ignored. */
bool pbd_labels_find_repeat(pbd_dim dim, pbd_dim wanted, const char **repeat, pbd_error *err);
