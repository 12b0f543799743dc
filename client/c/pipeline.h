/* Moves elements in chunks, with several in flight: through shared memory where the daemon is on
 * this host, and otherwise as payloads. Plain memory that the workers can reach, they read at once.
 */
#pragma once

#include "array/cut.h"
#include "exchange.h"

/* Writes all of `region` from the stream, or reads it into the stream. */
bool pbd_pipeline_run(pbd_client *client, uint64_t handle, pbd_type type, pbd_direction direction,
                      pbd_region region, pbd_stream *stream, void *context, pbd_error *err);

/* The streams of plain memory, whose context is a cursor. */
typedef struct {
    char *next;
    int64_t element_size;
} pbd_cursor;

pbd_stream pbd_copy_in, pbd_copy_out;
