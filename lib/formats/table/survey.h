/* A survey looks through a whole refused table for what stands in the way of reading it: another
 * encoding, comments, notes among the rows, words for missing values and columns of text. */
#pragma once

#include "formats/api/options.h"

/* True if it finds nothing. Otherwise `found` has offers for the first of those kinds; or, if every
 * way to read the file would lose numbers, perhaps a remark to follow the cause. */
bool pbd_survey(const pbd_source *source, const pbd_read_options *options, pbd_error *found);
