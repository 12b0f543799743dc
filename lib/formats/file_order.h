/* What those who feed a writer must know: the order in which a file takes an array's elements, how
 * to bring them into it a slab at a time, and whether some bools are missing. */
#pragma once

#include "formats/formats.h"

/* The array as the format's writer is to be given it. */
pbd_array pbd_array_in_file(const pbd_format *format, const pbd_array *array);

/* Whether that is another order of the elements: of a column-major matrix, by rows. */
bool pbd_file_transposes(const pbd_format *format, const pbd_array *array);

/* The elements in a slab, which is whole rows if it is `transposed`, and the room that it needs. */
int64_t pbd_slab_count(const pbd_array *array, bool transposed);
int64_t pbd_slab_bytes(const pbd_array *array, bool transposed);

/* `room` begins with some rows of the matrix, column-major. Gives them row-major, further on. */
void *pbd_slab_transpose(const pbd_array *matrix, void *room, int64_t rows);

/* Whether the writer's `has_missing` must be found out; and whether these bools have an NA. */
bool pbd_file_asks_for_missing(const pbd_format *format, const pbd_array *array);
bool pbd_bools_have_missing(const void *bools, int64_t count);
