/* Distances that do not fit in the daemon's memory. */
#pragma once

#include "comparison.h"
#include "output.h"

/* Computes and writes a result that the daemon has no room for, a piece at a time. */
bool pbd_distances_write_in_pieces(const pbd_output *output, const pbd_compared *compared,
                                   pbd_dist_options options, pbd_error *err);
