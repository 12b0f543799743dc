/* Formats that pbd does not read. The error names the format, and a way to bring its data in. */
#pragma once

#include "formats/text/records.h"

/* Fails for a file of such a format, by its first bytes and its extension. */
bool pbd_check_not_foreign(const char *start, int64_t size, pbd_cell extension, pbd_error *err);

/* The same for a folder, by its descriptor. */
bool pbd_check_folder_not_foreign(int folder, pbd_error *err);
