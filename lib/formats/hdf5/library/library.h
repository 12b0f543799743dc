/* The two functions of the module: see formats/hdf5/api/module.h. */
#pragma once

#include "formats/hdf5/api/module.h"

void pbd_hdf5_inspect(const pbd_hdf5_request *request);
bool pbd_hdf5_allocate(int file, const pbd_hdf5_member *member,
                       pbd_hdf5_extent parts[PBD_HDF5_PARTS], pbd_error *err);

/* In a plain file, the labels of the member NAME are the vectors of strings NAME/0, NAME/1 and so
 * on in this group, and NAME/points for condensed distances. */
#define PBD_HDF5_LABELS "dimnames"
