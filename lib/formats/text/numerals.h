/* Numbers in cells, as people and their programs spell them: with either decimal mark, marks of
 * thousands, and words for missing values. */
#pragma once

#include "formats/text/records.h"

typedef enum {
    PBD_EMPTY,
    PBD_MISSING,
    PBD_NUMBER,  /* with one decimal mark or the other */
    PBD_NUMERAL, /* meant as a number, but not readable as one: 1.2.3, 5%, $4, ? */
    PBD_TEXT,
} pbd_cell_kind;

pbd_cell_kind pbd_classify_cell(pbd_cell cell);

/* The same, where the dialect may have more words for a missing value. */
static inline pbd_cell_kind pbd_kind_of(pbd_cell cell, const pbd_dialect *dialect)
{
    pbd_cell_kind kind = pbd_classify_cell(cell);
    return kind > PBD_NUMBER && pbd_is_listed(cell, dialect->na) ? PBD_MISSING : kind;
}

/* Whether no number is lost if the cell is taken for a missing value: "?", "n.d." or "#DIV/0!". */
bool pbd_may_be_na(pbd_cell cell);

/* Whether it is a number, or a word for a missing one. */
static inline bool pbd_is_value(pbd_cell cell)
{
    pbd_cell_kind kind = pbd_classify_cell(cell);
    return kind == PBD_NUMBER || kind == PBD_MISSING;
}

/* Whether the cell has a line break, and a value after one or after a `sep`. Rows that two stray
 * quotes enclose are such a cell. */
bool pbd_encloses_values(pbd_cell cell, char sep);

/* The only decimal mark with which the cell is a number; 0 if both will do, or neither. */
char pbd_decimal_mark(pbd_cell cell);

/* Fails, saying that the cell is a number with either mark. */
bool pbd_fail_ambiguous_mark(pbd_cell cell, pbd_error *err);

/* Whether the cell is digits alone, or digits after a minus. */
bool pbd_cell_integer(pbd_cell cell, int64_t *value);

/* Whether the record has such a cell, in the columns from `from` on. */
bool pbd_record_has_integer(const pbd_record *record, const pbd_dialect *dialect, int64_t from);

/* Digits alone are an integer, which a float type must hold exactly unless the dialect rounds. The
 * message quotes the cell, and leaves its place to the caller. */
bool pbd_cell_value(pbd_cell cell, const pbd_dialect *dialect, pbd_type type, void *element,
                    pbd_error *err);

/* Whether the text is digits alone, and the element that it was parsed to is another number. A
 * program that writes a large float gives all its digits, or else a point or an exponent. */
bool pbd_was_rounded(const char *text, const char *end, pbd_type type, const void *element);

/* Fails, saying that `what` is an integer that the float type would round. */
bool pbd_fail_to_round(const char *what, pbd_type type, pbd_error *err);

/* Whether it is what starts a line of LIBSVM: a number, or several between commas. */
bool pbd_is_class(pbd_cell cell);
