/* Reads a column of an AnnData file's obs as groups. */
#pragma once

#include "formats/table/groups.h"

/* The elements are the column's numbers, or a categorical's codes. Free the groups even if this
 * fails. */
bool pbd_input_annotation(pbd_group_column *groups, const char *path, const char *column,
                          bool allows_missing, pbd_error *err);
