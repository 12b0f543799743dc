/* Parsing one row of a table cell by cell: the slow path, which explains what is wrong. */
#pragma once

#include "formats/table/selection.h"

/* Fills `selection->count` elements. An error names the line and the column, and has offers. */
bool pbd_parse_row(const pbd_table_layout *layout, const pbd_selection *selection,
                   const pbd_record *record, pbd_type type, char *elements, pbd_error *err);
