/* Reads a column of a table as groups, whose cells may be names as well as numbers.
 * docs/silhouette.md states the rules. */
#pragma once

#include "formats/bytes/source.h"

typedef struct {
    pbd_array array; /* a vector, with the labels of the first column if that is another */
    void *elements;
    bool guessed_header; /* only because no other row has the group of the first */
    pbd_labels cells;    /* as they are written, but a missing one is empty */
    bool is_categorical; /* the file says that they are names, even if they look like numbers */
} pbd_group_column;

/* Whole numbers stay as they are, and otherwise the names are numbered from 0 in the order of their
 * bytes. The source is UTF-8. `column` is a name or a number from 1, or NULL for the last of one or
 * two. Free the groups even if this fails. */
bool pbd_table_read_groups(pbd_group_column *groups, const pbd_source *source, const char *column,
                           bool allows_missing, pbd_error *err);
void pbd_group_column_free(pbd_group_column *groups);
