/* The colours that --colour FILE:COLUMN gives to points. */
#pragma once

#include "formats/table/groups.h"
#include "pictures/pictures.h"

/* Both come zeroed, and the colouring points into the column. Free the column and the colouring's
 * values even if this fails. */
bool pbd_colouring_read(pbd_colouring *colouring, pbd_group_column *column, pbd_command *command,
                        pbd_dim points, pbd_error *err);
