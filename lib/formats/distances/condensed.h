/* The distances of a text file as a condensed vector. They come in another order than that, so the
 * vector is the reader's state, in memory. */
#pragma once

#include "formats/api/format.h"
#include "formats/text/records.h"

/* Describes the reader's array, in which every distance is missing at first. Fails if the file is
 * too short for so many points. */
bool pbd_condensed_begin(pbd_reader *reader, const pbd_read_options *options, int64_t points,
                         pbd_error *err);

/* Takes the cell as the distance between two points, from 0. It must agree with any that was given
 * before, and be 0 if the points are one. The caller adds the place to the message. */
bool pbd_condensed_set(pbd_reader *reader, int64_t from, int64_t to, pbd_cell cell,
                       const pbd_dialect *dialect, pbd_error *err);

/* Whether any cell, even an empty one, has given that distance. */
bool pbd_condensed_has(const pbd_reader *reader, int64_t from, int64_t to);

/* Appends the label of the next point. */
bool pbd_condensed_name(pbd_reader *reader, pbd_cell cell, pbd_error *err);

/* Gives the array its labels, if it has any. `form` is for the summary. */
void pbd_condensed_end(pbd_reader *reader, const char *form);

/* The rest of a decoder. */
bool pbd_condensed_read(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                        pbd_error *err);
void pbd_condensed_close(void *state);
