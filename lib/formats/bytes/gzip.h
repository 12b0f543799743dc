/* gzip and the members of a zip, through ISA-L, which packs and unpacks digits several times as
 * fast as zlib. */
#pragma once

#include "formats/bytes/source.h"

/* Appends all members of a gzip file to a temporary source. `budget` is that of pbd_read_options.
 */
bool pbd_gunzip(const pbd_source *from, pbd_source *to, int64_t budget, pbd_error *err);

/* The same for bare deflated data, up to where more than `most` bytes have come. */
bool pbd_inflate(const pbd_source *from, pbd_source *to, int64_t most, pbd_error *err);

bool pbd_source_crc(const pbd_source *source, uint32_t *crc, pbd_error *err);

typedef struct pbd_gzip pbd_gzip;

/* For free(). */
pbd_gzip *pbd_gzip_new(pbd_error *err);

/* Packs more bytes to the descriptor. Sets errno on failure. */
bool pbd_gzip_write(pbd_gzip *gzip, int fd, const void *bytes, size_t size, bool are_last);
