/* What the decoders of files with elements at known offsets share. */
#pragma once

#include "formats/format.h"

enum { PBD_PIECE = 16 << 10, PBD_PIECE_ROOM = 24 * PBD_PIECE };

/* Reads up to PBD_PIECE elements, on any thread. `room` has PBD_PIECE_ROOM bytes of any content. */
typedef bool pbd_piece_reader(const pbd_reader *reader, int64_t first, int64_t count,
                              void *elements, void *room, pbd_error *err);

bool pbd_read_pieces(const pbd_reader *reader, pbd_piece_reader *read, int64_t first, int64_t count,
                     void *elements, pbd_error *err);

/* Says that the array's type cannot hold this element. */
bool pbd_fail_to_fit(const pbd_reader *reader, int64_t element, pbd_error *err);
