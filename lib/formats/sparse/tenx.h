/* The folder that 10x's Cell Ranger writes: a Matrix Market file, with the labels of its rows and
 * of its columns in a file each. */
#pragma once

#include "formats/api/format.h"

/* It is no row of the table of formats, since a folder has no content or extension to tell it by.
 * Its decoder starts with the folder's descriptor as the reader's source. */
extern const pbd_format pbd_format_tenx;
