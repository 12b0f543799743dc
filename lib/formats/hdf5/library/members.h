/* The members of a file: its datasets of numbers, and its groups that are sparse matrices. */
#pragma once

#include "formats/hdf5/library/objects.h"

bool pbd_hdf5_is_anndata(pbd_inspection *self);
bool pbd_hdf5_is_biom(pbd_inspection *self);
bool pbd_hdf5_is_sparse(pbd_inspection *self, const char *path);

/* The path of the member that was asked for, or else of the file's main or only one. It has no
 * slash at either end. An error lists the members. */
bool pbd_hdf5_choose_member(pbd_inspection *self, pbd_hdf5_name *path, pbd_error *err);

/* Before version 0.7, AnnData kept "obsm" and "varm" as records, with a field for each matrix. If
 * the path names such a field, this gives its name and opens the records. Otherwise NULL. */
const char *pbd_hdf5_find_field(pbd_inspection *self, const char *path, hid_t *records);
