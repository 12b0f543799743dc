/* Leaving an output file to the workers: with --mode spmd, or where that is faster. */
#pragma once

#include "output/output.h"

/* For --mode spmd and a file: checks that the workers can write it, and notes that they will. */
bool pbd_saving_choose(pbd_output_choice *output, pbd_error *err);

/* `names` is NULL for one result that stays alone. Sets `*is_done` unless pbdctl must write the
 * file itself. */
bool pbd_saving_try(const pbd_output_choice *output, const pbd_dataset *const *results,
                    const char *const *names, int count, bool *is_done, pbd_error *err);
