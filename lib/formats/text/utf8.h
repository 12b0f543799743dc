/* Checking that text from a file is UTF-8, and showing it safely in messages and on terminals. */
#pragma once

#include "formats/text/records.h"

/* Fails with a message that suggests --encoding. */
bool pbd_check_utf8(pbd_cell cell, pbd_error *err);

/* Puts a ? for each byte that is not UTF-8. */
void pbd_mend_utf8(char *text);

/* Copies the character at *text and steps over it. A byte that a terminal would act on or cannot
 * show is escaped, as in \x1b. Returns the end of the copy. */
char *pbd_copy_printable(char *to, const char **text, const char *end);

/* Whether that would escape nothing. */
bool pbd_is_printable(pbd_cell cell);

typedef struct {
    char text[192];
} pbd_excerpt;

/* The start of a cell in quotes, safe to print in a message. */
pbd_excerpt pbd_quote(pbd_cell cell);
