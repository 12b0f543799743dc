/* The tree of a prediction, for Graphviz. */
#pragma once

#include "output/document.h"
#include "pictures/api/figures.h"

/* Prints a pbd_forecast of one case. */
pbd_printer pbd_draw_tree;
