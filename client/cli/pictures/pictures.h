/* Draws results into the file that -o names. docs/pictures.md describes each picture. */
#pragma once

#include "options/command.h"
#include "pictures/api/figures.h"

/* For a verb's `documents`. */
#define PBD_PICTURE_EXTENSIONS ".png", ".svg", ".pdf"

/* --colour, and the check that it comes with a picture. */
extern const pbd_option pbd_colour_options[];
bool pbd_colour_check(const pbd_command *command, pbd_error *err);

bool pbd_draw_dendrogram(pbd_command *command, const pbd_dataset *tree, pbd_error *err);

/* The first two axes, whose names start with `prefix`. `shares` are theirs of the variance. */
bool pbd_draw_scatter(pbd_command *command, const pbd_dataset *coordinates, const char *prefix,
                      const double shares[2], pbd_error *err);

/* Draws the result of the job heat_map, of which only the upper triangle may be filled. `points`
 * are the two sets compared. */
bool pbd_draw_heat_cells(pbd_command *command, const pbd_dataset *cells, const pbd_dim points[2],
                         pbd_error *err);

/* The heat map of condensed distances, in the order of their tree unless that is NULL. */
bool pbd_draw_distances(pbd_command *command, const pbd_dataset *distances, const pbd_dataset *tree,
                        pbd_error *err);

bool pbd_draw_forecast(pbd_command *command, pbd_forecast *forecast, pbd_error *err);
