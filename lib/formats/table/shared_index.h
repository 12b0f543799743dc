/* The index of a table whose rows a reader may share with its peers. */
#pragma once

#include "formats/api/shares.h"
#include "formats/table/row_index.h"

/* Collective. The blocks, their count of rows and the labels are this reader's own. Lines and rows
 * have their numbers in the whole table, of which `found` tells too. `*rows` becomes the number of
 * all. Free the index as for pbd_index_rows. */
bool pbd_index_table(pbd_row_index *index, pbd_reader *reader, const pbd_table_layout *layout,
                     int64_t *rows, pbd_error *err);
