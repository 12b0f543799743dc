/* Numbers in cells, as people and their programs spell them. */
#pragma once

#include "formats/table/records.h"

typedef enum {
    PBD_EMPTY,
    PBD_MISSING,
    PBD_NUMBER,  /* with one decimal mark or the other */
    PBD_NUMERAL, /* meant as a number, but not readable as one: 1.2.3, 5%, $4, ? */
    PBD_TEXT,
} pbd_cell_kind;

pbd_cell_kind pbd_classify_cell(pbd_cell cell);

/* The only decimal mark with which the cell is a number; 0 if both will do, or neither. */
char pbd_decimal_mark(pbd_cell cell);

/* Fails, saying that the cell is a number with either mark. */
bool pbd_doubt_mark(pbd_cell cell, pbd_error *err);

/* Whether the cell is digits alone, or digits after a minus. */
bool pbd_cell_integer(pbd_cell cell, int64_t *value);

/* The message quotes the cell, and leaves its place to the caller. */
bool pbd_cell_value(pbd_cell cell, const pbd_dialect *dialect, pbd_type type, void *element,
                    pbd_error *err);

/* Whether it is what starts a line of LIBSVM: a number, or several between commas. */
bool pbd_is_class(pbd_cell cell);
