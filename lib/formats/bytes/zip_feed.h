/* The last member of a zip, passed to libzip as it comes. libzip asks for a member's bytes only
 * while it closes the zip, so a thread does that meanwhile. */
#pragma once

#include "base/error.h"

#include <zip.h>

typedef struct pbd_zip_feed pbd_zip_feed;

/* `source` is for zip_file_add, and gives `size` bytes. Free the feed after the zip. */
pbd_zip_feed *pbd_zip_feed_new(zip_t *zip, int64_t size, zip_source_t **source, pbd_error *err);

/* Starts to close the zip, which is not to be touched until pbd_zip_feed_end. */
bool pbd_zip_feed_start(pbd_zip_feed *feed, pbd_error *err);

/* False if libzip has given up. */
bool pbd_zip_feed_write(pbd_zip_feed *feed, const void *bytes, size_t size);

/* Whether the zip is closed. If not, it holds the error. It may be called again. */
bool pbd_zip_feed_end(pbd_zip_feed *feed);
