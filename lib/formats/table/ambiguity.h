/* Lines that may be rows, and may as well be something else. Each check fails with a question that
 * names the line and offers the answers, so that no row is left out by a guess. */
#pragma once

#include "formats/table/layout.h"

/* A record of several lines may be rows between two stray quotes. `is_first` in the file, it may
 * begin with a title. */
bool pbd_check_quotes(const pbd_record *record, const pbd_dialect *dialect, bool is_first,
                      pbd_error *err);

/* A comment may be a row whose label starts with #. */
bool pbd_check_comment(const pbd_record *record, const pbd_table_layout *layout, pbd_error *err);

/* Offers to take the cell for a missing value, unless that would lose a number. Returns false. */
bool pbd_offer_na(pbd_cell cell, const pbd_dialect *dialect, pbd_error *err);

bool pbd_ask_about_empty_row(int64_t line, pbd_error *err);

/* Offers to leave the last of so many rows out, or to read it. Returns false. */
bool pbd_offer_last_row(const pbd_table_layout *layout, int64_t rows, pbd_error *err);

/* Empty rows from this line to the end may hold missing values. It reads the whole table. */
bool pbd_check_empty_end(const pbd_source *source, const pbd_table_layout *layout, int64_t line,
                         pbd_error *err);
