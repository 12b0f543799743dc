/* Tables that are known to hold distances, in the forms that are no plain matrix. */
#pragma once

#include "formats/api/format.h"
#include "formats/table/sample.h"

/* Changes the format of a reader of a table, if the options say that it holds distances and its
 * first rows are a triangle or a list of pairs. A square and a condensed vector stay tables. */
bool pbd_distances_detect(pbd_reader *reader, const pbd_read_options *options, pbd_error *err);

/* Calls `take` for each row of the sample's file after the first `skipped`, and adds its line to
 * any error. Comments and blank lines are no rows. */
bool pbd_distance_rows_each(const pbd_source *source, const pbd_sample *sample, int64_t skipped,
                            bool (*take)(void *self, int64_t index, const pbd_record *row,
                                         pbd_error *err),
                            void *self, pbd_error *err);

/* Each reads the whole file, whose first rows are the sample. */
bool pbd_read_triangle(pbd_reader *reader, const pbd_sample *sample,
                       const pbd_read_options *options, pbd_error *err);
bool pbd_read_triples(pbd_reader *reader, const pbd_sample *sample, const pbd_read_options *options,
                      pbd_error *err);

/* Whether a cell is a name: text, or anything in quotes. */
static inline bool pbd_is_name(pbd_cell cell)
{
    return cell.escape || pbd_classify_cell(cell) >= PBD_NUMERAL;
}
