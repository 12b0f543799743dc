/* Turning an option that gives each row's group into a dataset. */
#pragma once

#include "formats/table/groups.h"
#include "options/command.h"

/* `operand` is an @name, a file, or FILE:COLUMN, where an archive's columns are its arrays, and
 * an .h5ad's are those of obs. The options for reading files do not apply, but for --encoding.
 * `points` is how many groups are expected, which only serves an error message. */
pbd_dataset *pbd_input_groups(pbd_command *command, const char *operand, int64_t points,
                              pbd_error *err);

/* Reads a file or FILE:COLUMN into a zeroed column. Free that even if this fails. */
bool pbd_input_group_column(pbd_group_column *groups, const char *operand, bool allows_missing,
                            pbd_command *command, pbd_error *err);
