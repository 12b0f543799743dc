/* What the parts of the program share. Each runs kernels on `operands`, and reports digests. */
#pragma once

#include "array/elements.h"
#include "base/arithmetic.h"
#include "simd/isa.h"
#include "unit.h"

#include <string.h>

enum { OPERANDS = 3, COUNT = 1 << 15 };

typedef enum { POSITIVE, SIGNED, WILD, KINDS } kind;

extern pbd_context context;
extern double operands[OPERANDS][COUNT], results[COUNT];

void add_bytes(const void *bytes, int64_t size);
void add(const void *elements, pbd_type type, int64_t count);
/* Prints the digest of what has been added, and starts the next. */
void report(const char *what, const char *name, pbd_type type, kind of);

/* These take operands of the type. */
void digest_tiles(pbd_type type, kind of);
void digest_casts(pbd_type type, kind of);
void digest_scans(pbd_type type, kind of);
void digest_text(pbd_type type, kind of);
void digest_sparse_products(pbd_type type, kind of);

/* These take operands of f64. */
void digest_distances(pbd_type type, kind of);
void digest_neighbours(kind of);
void digest_thin_products(kind of);
void digest_vector_products(kind of);
