/* Which columns of a table are read, and in what order. */
#pragma once

#include "formats/table/layout.h"

typedef struct {
    int32_t *places; /* for each column of the file: its place in the array, or -1 */
    int64_t count;
} pbd_selection;

/* `list` is that of --columns; NULL takes all but the labels. Free `places` even if this fails. */
bool pbd_select(pbd_selection *selection, const pbd_table_layout *layout, const char *list,
                pbd_error *err);

/* The names of the selected columns, for free(). */
bool pbd_selected_names(const pbd_selection *selection, const pbd_table_layout *layout,
                        pbd_labels *names, pbd_error *err);

/* "3", "3-5" or "3-", whose last is INT64_MAX. */
bool pbd_parse_range(pbd_cell item, int64_t *first, int64_t *last);

/* The column that --label-column names. Here and below, columns count from 0. */
bool pbd_find_column(const pbd_table_layout *layout, const char *name, int64_t *column,
                     pbd_error *err);

/* Empty if it has none. */
const char *pbd_column_name(const pbd_table_layout *layout, int64_t column);

/* These append what --label-column and --columns take to the message of `text`. */
void pbd_name_column(pbd_error *text, const pbd_table_layout *layout, int64_t column);
void pbd_list_columns(pbd_error *text, const pbd_table_layout *layout, const int64_t *columns,
                      int64_t count);
