/* Modules: code whose libraries are slow to load, and which is therefore loaded on first use. They
 * lie in lib/pbd of the installation that this program or library belongs to. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* Goes before the definition of a module's one export, which is a table of its functions. */
#define PBD_MODULE_EXPORT __attribute__((visibility("default")))

/* The path of a file in lib/pbd. Fails if it is not there, or belongs to another release. */
bool pbd_module_path(const char *file, char path[PATH_MAX], pbd_error *err);

/* The table pbd_module_NAME of NAME.so, which stays loaded. Safe from any thread. */
const void *pbd_module_load(const char *name, pbd_error *err);
