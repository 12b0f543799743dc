/* The option that says who reads and writes a command's arrays: pbdctl, or the workers. */
#pragma once

#include "options/command.h"

extern const pbd_option pbd_mode_options[];

/* Fails unless the mode is known, and suits the operands. */
bool pbd_mode_check(const pbd_command *command, pbd_error *err);

/* Whether each worker reads and writes its own part of the files. */
bool pbd_mode_is_spmd(const pbd_command *command);
