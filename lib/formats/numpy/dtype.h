/* Stored elements of any real type and byte order, named as NumPy names them, and their conversion
 * to pbd's types. */
#pragma once

#include "formats/api/binary.h"

typedef struct {
    const char *name; /* such as "uint16" */
    int size;
    pbd_type type; /* the one that holds it */
    bool big_endian;
    const struct pbd_dtype_row *row;
} pbd_dtype;

/* Takes a byte order and a code, such as "<u2", up to a quote or the end. `may_round` admits the
 * types that only a float can take. */
bool pbd_dtype_parse(pbd_dtype *dtype, const char *text, bool may_round, pbd_error *err);

typedef struct {
    const pbd_dtype *dtype;
    const pbd_source *source;
    int64_t offset; /* where element 0 lies, or would lie */
} pbd_stored_elements;

/* The work of a pbd_piece_reader: delivers elements in the type of the reader's array. */
bool pbd_dtype_read(const pbd_reader *reader, const pbd_stored_elements *stored, int64_t first,
                    int64_t count, void *to, void *room, pbd_error *err);
