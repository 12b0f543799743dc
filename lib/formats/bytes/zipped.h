/* The bytes of a zip's member, as the zip holds them. */
#pragma once

#include "base/error.h"

#include <zip.h>

typedef struct pbd_zipped pbd_zipped;

/* The zip must outlive it, and serves one at a time. */
pbd_zipped *pbd_zipped_open(zip_t *zip, zip_uint64_t index, pbd_error *err);

/* Exactly `size` bytes, from any thread. A member that is packed must be read in order. */
bool pbd_zipped_read(pbd_zipped *member, int64_t offset, void *bytes, int64_t size, pbd_error *err);
void pbd_zipped_close(pbd_zipped *member);

bool pbd_fail_damaged_zip(zip_error_t *error, pbd_error *err);
