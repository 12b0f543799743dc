/* A file driver by which libhdf5 reads the one file of an inspection. */
#pragma once

#include "formats/bytes/source.h"
#include "formats/hdf5/api/module.h"

#include <hdf5.h>

/* Opens these bytes as an HDF5 file. Negative on failure. */
hid_t pbd_hdf5_open_source(pbd_source source);

/* Finds the chunk that starts at this corner, without reading it. A set bit of the mask is a filter
 * that it has skipped. Fails if it was never written. */
bool pbd_hdf5_find_chunk(hid_t dataset, const hsize_t *corner, pbd_hdf5_extent *extent,
                         uint32_t *mask);
