/* The first pass over a table: it counts the rows, gathers their labels, and cuts the text into
 * blocks of whole rows. */
#pragma once

#include "formats/api/shares.h"
#include "formats/table/layout.h"

typedef struct {
    int64_t offset, end; /* bytes, from its first row to after its last */
    int64_t line, lines;
    int64_t row, rows;
} pbd_row_block;

typedef struct {
    pbd_text labels;
    int64_t empty_rows;
    int64_t ambiguous_line; /* of the first row that may be blank or missing */
    int64_t last_line;      /* of the last row with a label */
    bool ends_in_label;     /* that row has nothing else */
    bool has_long_integers; /* there is a run of more digits than f64 is sure to hold */
    int quoted;             /* which of the last two labels are, with the very last in bit 0 */
} pbd_row_summary;

typedef struct {
    pbd_row_block *blocks;
    int64_t block_count, first_row, rows;
    pbd_row_summary found;
} pbd_row_index;

/* Indexes the records from `*place` that start before `limit`, and moves the place past them. It
 * takes a zeroed index. Free `blocks` and `found.labels.text` even if this fails. */
bool pbd_index_rows(pbd_row_index *index, const pbd_source *source, const pbd_table_layout *layout,
                    pbd_text_place *place, int64_t limit, pbd_error *err);

/* Notes what `next` has found of the last rows, once its `rows`, which are some, have followed. */
void pbd_row_summary_follow(pbd_row_summary *found, const pbd_row_summary *next, int64_t rows);

bool pbd_is_row(const pbd_table_layout *layout, const pbd_record *record, pbd_record_kind kind);
