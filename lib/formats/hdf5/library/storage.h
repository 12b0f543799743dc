/* Finding how a dataset of numbers is stored. */
#pragma once

#include "formats/hdf5/library/objects.h"

/* Integers, floats, and the enum that h5py writes for bools. */
bool pbd_hdf5_is_numeric(hid_t type);

/* Fails if the dataset is compressed by a plugin. */
bool pbd_hdf5_check_filters(hid_t dataset, pbd_error *err);

/* With a `field`, the dataset is a vector of records, and that field of each is a row. */
bool pbd_hdf5_find_storage(pbd_inspection *self, hid_t dataset, const char *field,
                           pbd_hdf5_storage *storage, pbd_error *err);
