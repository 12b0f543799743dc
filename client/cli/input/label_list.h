/* Labels as a list, so that one can be found by its place. */
#pragma once

#include "array/array.h"

/* Each label, for free(). `*names` is NULL if there are none. */
bool pbd_list_labels(pbd_dim dim, const char ***names, pbd_error *err);
