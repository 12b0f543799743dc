/* Where the table stands in a text file, and which of its cells are header, labels and numbers.
 * docs/files.md states the rules. What neither file nor options settle is an error. */
#pragma once

#include "formats/api/options.h"
#include "formats/table/labels.h"

typedef struct {
    pbd_dialect dialect;
    int64_t offset, line;   /* of the header, or else of the file's first record */
    int64_t top_offset;     /* at or above the first row, even if that row is empty */
    int64_t body_offset;    /* of the first row that is not empty */
    int64_t end;            /* of the file, or of the last row that --rows names */
    int64_t rows_before;    /* those that --rows passes over, and the offsets above with them */
    int64_t titles;         /* lines of text above the table */
    int64_t width;          /* cells in a row, with the label */
    int64_t edge;           /* of those, the last ones, which may be only stray separators */
    pbd_choice keeps_empty; /* whether a row of empty cells is one of missing values */
    bool trusts_quotes;     /* whatever they enclose is one cell */
    int64_t label_column;   /* from 0; -1 if the rows have no labels */
    bool starts_with_text;  /* so a row may start with a # */
    int64_t text_columns;   /* after the first, in a usual row */
    bool has_points;        /* some of the first rows' numbers have one */
    bool may_be_logical;    /* they have TRUE or FALSE, or no values yet */
    pbd_text names; /* of all `width` columns, each closed by a NUL; empty without a header */
} pbd_table_layout;

static inline bool pbd_has_labels(const pbd_table_layout *layout)
{
    return layout->label_column >= 0;
}

/* Free `names.text` even if this fails. */
bool pbd_layout_find(pbd_table_layout *layout, const pbd_source *source,
                     const pbd_read_options *options, pbd_error *err);

/* Whether a file that starts with this text would be read so, with no option. */
bool pbd_layout_is(const pbd_text *text, bool has_header, bool has_labels);
