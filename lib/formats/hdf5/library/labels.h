/* Copying labels into the report. */
#pragma once

#include "formats/hdf5/library/objects.h"

/* From a vector of strings, or from the index of one of AnnData's data frames. There are no labels
 * if the path is missing, or holds no text. */
bool pbd_hdf5_copy_labels(pbd_inspection *self, const char *path, int64_t length,
                          pbd_hdf5_extent *labels, pbd_error *err);
