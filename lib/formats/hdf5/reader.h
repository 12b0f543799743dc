/* Reads one member of an HDF5 file: a dataset of numbers, or a sparse matrix in three. */
#pragma once

#include "formats/api/format.h"

extern const pbd_decoder pbd_hdf5_decoder;

/* The signature is at the start, or after a user block of 512 bytes times a power of two. */
bool pbd_hdf5_recognises(const char *start, int64_t size);

/* For the reader of an HDF5 file: the words that the codes in a column of obs stand for, if any.
 * `categories` starts zeroed. Free its text even if this fails. */
bool pbd_hdf5_categories(pbd_reader *reader, pbd_dim *categories, pbd_error *err);
