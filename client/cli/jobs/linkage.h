/* --linkage, which hclust and the heat map of dist take. */
#pragma once

#include "options/command.h"

bool pbd_linkage_check(const pbd_command *command, pbd_error *err);
