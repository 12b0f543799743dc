/* The options that say how to read a file. */
#pragma once

#include "command.h"
#include "formats/formats.h"

extern const pbd_option pbd_input_options[];

/* Fails if one of those is given to a command that reads datasets alone. */
bool pbd_input_check(const pbd_command *command, pbd_error *err);

bool pbd_input_read_options(const pbd_command *command, pbd_read_options *options, pbd_error *err);
