/* One row of a table, from text to elements. */
#pragma once

#include "formats/table/selection.h"

/* Fills `selection->count` elements. An error names the line, the column and the way out. */
bool pbd_parse_row(const pbd_layout *layout, const pbd_selection *selection,
                   const pbd_record *record, pbd_type type, char *elements, pbd_error *err);
