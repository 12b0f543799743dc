/* The form of distances, from a detached job to the output of wait. */
#pragma once

#include "output.h"

/* What a detached job must remember of its form. One that is left `open` is computed condensed, and
 * becomes square if it is written as text. */
const char *pbd_distances_note(const pbd_write_options *layout, bool open);
bool pbd_distances_write_noted(pbd_client *client, pbd_output *output, const pbd_dataset *result,
                               const char *note, pbd_error *err);

/* Fails if the layout is the lower form and the output is not text. */
bool pbd_distances_check_layout(const pbd_output *output, pbd_error *err);
