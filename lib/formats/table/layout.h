/* Where the table stands in a text file, and which of its cells are header, labels and numbers.
 * docs/files.md states the rules. What neither file nor options settle is an error. */
#pragma once

#include "formats/formats.h"
#include "formats/table/labels.h"

typedef struct {
    pbd_dialect dialect;
    int64_t offset, line;   /* of a record at or above the first row, even if that row is empty */
    int64_t body_offset;    /* of the first row that is not empty */
    int64_t titles;         /* lines of text above the table */
    int64_t width;          /* cells in a row, with the label */
    int64_t edge;           /* of those, the last ones, which may be only stray separators */
    pbd_choice keeps_empty; /* whether a row of empty cells is one of missing values */
    bool has_labels;
    bool has_gaps;  /* some of the first rows have empty cells */
    pbd_text names; /* of all `width` columns, each closed by a NUL; empty without a header */
} pbd_layout;

/* Free `names.text` even if this fails. */
bool pbd_layout_find(pbd_layout *layout, const pbd_source *source, const pbd_read_options *options,
                     pbd_error *err);

/* Whether a file that starts with this text would be read so, with no option. */
bool pbd_layout_is(const pbd_text *text, bool has_header, bool has_labels);
