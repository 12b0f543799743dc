/* Turning the files and @names of a command line into datasets. */
#pragma once

#include "input/read_options.h"

/* Opens "@name", or sends a file to a dataset that has no name. */
pbd_dataset *pbd_input_open(pbd_command *command, const char *operand, pbd_error *err);

/* Sends a file of keys into a vector of this length. In text they count from 1. */
pbd_dataset *pbd_input_keys(pbd_command *command, const char *path, int64_t length, pbd_error *err);

typedef struct {
    char text[256];
} pbd_file_summary;

/* Sends a file, or has the workers read it. `summary`, unless NULL, says how it was understood. */
pbd_dataset *pbd_input_put(pbd_command *command, const char *path, const pbd_target *target,
                           pbd_file_summary *summary, pbd_error *err);
