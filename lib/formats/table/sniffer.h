/* Sniffing: guessing a table's width, header and column of labels from the sampled rows. sniffer.c
 * has the width and the shared tests, header.c and numeric_names.c the header, and label_column.c
 * the labels. */
#pragma once

#include "formats/table/sample.h"

/* A pattern that holds for this many cells is unlikely to be chance. */
enum { PBD_SIGNIFICANT_COUNT = 10 };

typedef struct {
    const pbd_read_options *options;
    const pbd_sampled_row *begin, *end;
    const pbd_dialect *dialect;
    bool is_wide;                  /* there are few rows because they are long */
    const pbd_sampled_row *usual;  /* a row of numbers, with as many cells as most have */
    int64_t width;                 /* its cells, without trailing separators */
    const pbd_sampled_row *header; /* NULL if there is none; it may be a comment */
    const pbd_sampled_row *body;   /* the first row of numbers */
    int64_t titles;                /* rows of text above both */
} pbd_sniffer;

typedef struct {
    int rows, numbers, integers;
    bool is_text, has_leading_zeros;
    bool rises_by_one; /* whether written as 7 or as 7.0 */
    bool counts;       /* 0, 1, 2, ... or 1, 2, 3, ... or years */
} pbd_first_column;

pbd_first_column pbd_sniff_first_column(const pbd_sniffer *table, const pbd_sampled_row *from);

static inline bool pbd_is_year(double value)
{
    return value >= 1800 && value <= 2100;
}

/* Whether a count that starts here is one of rows, columns or years. */
static inline bool pbd_starts_count(int64_t start)
{
    return start == 0 || start == 1 || pbd_is_year((double)start);
}

/* Whether a cell is quoted where another is bare, by which its writer marks it as text. Quotes
 * around a comma do not count, since they are needed anyway. */
static inline bool pbd_quoted_apart(pbd_cell cell, pbd_cell bare)
{
    return cell.escape && !bare.escape && !pbd_cell_has(cell, ',');
}

static inline bool pbd_cells_equal(pbd_cell a, pbd_cell b)
{
    return a.end - a.text == b.end - b.text &&
           memcmp(a.text, b.text, (size_t)(a.end - a.text)) == 0;
}

/* Whether the row's first cell is quoted apart from its second. */
bool pbd_starts_quoted(const pbd_sniffer *table, const pbd_sampled_row *row);

/* The row's cell in this column, from 0. */
static inline pbd_cell pbd_sniffer_cell(const pbd_sniffer *table, const pbd_sampled_row *row,
                                        int64_t column)
{
    return pbd_cell_at(&row->record, table->dialect, column);
}

/* Whether the row is as R writes a header, with nothing above the row names. */
bool pbd_lacks_corner(const pbd_sniffer *table, const pbd_sampled_row *row);

/* Whether the rows from this one on have an integer, in the columns from `from` on. */
bool pbd_has_integers(const pbd_sniffer *table, const pbd_sampled_row *row, int64_t from);

/* Whether the body has a number in this column that is not whole. */
bool pbd_has_fractions(const pbd_sniffer *table, int64_t column);

/* Whether the row has the first cells of the rows below it, in order, after its own first: as the
 * header of a matrix of distances does. Only the sampled rows are compared. */
bool pbd_repeats_first_column(const pbd_sniffer *table, const pbd_sampled_row *row);

/* The first step, which sets `usual` and `width`. */
bool pbd_sniff_width(pbd_sniffer *table, pbd_error *err);

/* The second step, which sets `header`, `body` and `titles`. */
bool pbd_sniff_header(pbd_sniffer *table, pbd_error *err);

/* Whether the row's numbers, from this column on, stand out from the rows below as names would. */
bool pbd_may_name_columns(const pbd_sniffer *table, const pbd_sampled_row *row, int64_t from);

/* The last step, which finds the column that labels the rows, from 0; -1 if none does. It
 * starts as the one that --label-column names, or -1. */
bool pbd_sniff_labels(const pbd_sniffer *table, int64_t *column, pbd_error *err);
