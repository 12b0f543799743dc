/* The options that say how to read a file. */
#pragma once

#include "formats/formats.h"
#include "options/command.h"

extern const pbd_option pbd_input_options[];

/* Fails if one of them is given to a command that reads no file. */
bool pbd_input_check(const pbd_command *command, pbd_error *err);

bool pbd_input_read_options(const pbd_command *command, pbd_read_options *options, pbd_error *err);

/* Whether --method says that the input holds distances. */
bool pbd_input_is_precomputed(const pbd_command *command);
