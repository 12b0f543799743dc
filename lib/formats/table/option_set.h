/* The options for reading a table as a user types them, which advice changes and prints. */
#pragma once

#include "formats/api/options.h"

enum { PBD_TABLE_OPTIONS = 15 };

/* NULL for an option that is not given. The set does not own the texts. */
typedef struct {
    const char *values[PBD_TABLE_OPTIONS];
} pbd_option_set;

/* Room for the values that pbd_read_options does not hold as text. */
typedef struct {
    char sep[2], decimal[2], skip[24];
} pbd_option_texts;

pbd_option_set pbd_option_set_of(const pbd_read_options *options, pbd_option_texts *texts);
pbd_read_options pbd_option_set_options(const pbd_option_set *set);

/* Takes the settings of an offer, and cuts their text up. */
void pbd_option_set_change(pbd_option_set *set, char *offer);

/* Appends " --name value" for each, quoted for a shell. False if one line cannot hold them. */
bool pbd_option_set_print(const pbd_option_set *set, pbd_error *text);
