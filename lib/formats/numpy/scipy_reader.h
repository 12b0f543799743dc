/* What scipy.sparse.save_npz writes: CSR, CSC, BSR, COO or DIA. */
#pragma once

#include "formats/numpy/archive.h"

/* The members of a CSR or CSC matrix, which stay open. Close each of them, also after a failure. */
typedef struct {
    pbd_reader starts, indices, values;
} pbd_scipy_lines;

bool pbd_archive_is_sparse(const pbd_archive *archive);

/* Fills the reader's array, summary, and either its entries or `lines`. */
bool pbd_scipy_read(pbd_reader *reader, pbd_archive *archive, pbd_scipy_lines *lines,
                    pbd_error *err);
