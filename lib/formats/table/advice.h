/* Advice: the sets of options with which a refused table is read. Code that refuses only offers
 * changes to the options. pbd_advise tries each on the file, follows the offers of any further
 * refusal, and puts the sets that work in their place. docs/files.md has the form. */
#pragma once

#include "formats/api/format.h"

/* Adds an offer to a message that is otherwise whole: "header=yes", or several settings with tabs
 * between them. A setting without a value takes the option away. Returns false. */
bool pbd_offer(pbd_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

void pbd_advise(const pbd_source *source, const pbd_read_options *options, pbd_error *err);

/* For a format whose offers are sure to work: gives the whole set for each, without a trial. */
void pbd_advise_untried(const pbd_read_options *options, pbd_error *err);
