/* Deflate compression, for gzip files and the members of a zip. It uses ISA-L, which is several
 * times as fast as zlib on digits. */
#pragma once

#include "formats/bytes/source.h"

/* Inflates all members of a gzip file. Its setting is an int64_t: the budget of pbd_source_open. */
pbd_source_filter pbd_gunzip;

/* Inflates raw deflate data. It stops once more bytes have come than its setting, an int64_t. */
pbd_source_filter pbd_inflate;

/* The CRC-32 of all its bytes. */
bool pbd_source_crc(const pbd_source *source, uint32_t *crc, pbd_error *err);

typedef struct pbd_gzip pbd_gzip;

/* For free(). */
pbd_gzip *pbd_gzip_new(pbd_error *err);

/* The packed bytes so far. */
int64_t pbd_gzip_size(const pbd_gzip *gzip);

/* Packs more bytes to the descriptor, or with -1 only counts them. Sets errno on failure. */
bool pbd_gzip_write(pbd_gzip *gzip, int fd, const void *bytes, size_t size, bool are_last);
