/* A page to draw on, in points from its top left corner, and the parts that figures share. */
#pragma once

#include "pictures/api/figures.h"
#include "terminal/labels.h"

#include <cairo.h>
#include <stdio.h>

enum { PBD_FONT = 9, PBD_LEGEND_ROW = 13, PBD_SCALE_HEIGHT = 160 };
enum { PBD_BLACK = 0, PBD_GREY = 0x777777, PBD_PALE = 0xe4e4e4, PBD_WHITE = 0xffffff };

typedef struct {
    cairo_t *cairo;
    double font; /* the size of the next text */
    pbd_text *file;
    FILE *labels; /* of an SVG, as its text elements */
    char *label_text;
    size_t label_size;
} pbd_canvas;

/* `pixels` is how many a PNG has to the point. If this succeeds, finish the canvas. */
bool pbd_canvas_open(pbd_canvas *canvas, const char *path, double width, double height,
                     double pixels, pbd_text *file, pbd_error *err);
bool pbd_canvas_finish(pbd_canvas *canvas, pbd_error *err);

/* Colours are 0xRRGGBB. */
void pbd_ink(cairo_t *cairo, uint32_t colour);
void pbd_canvas_line(pbd_canvas *canvas, double x, double y, double to_x, double to_y);
void pbd_canvas_box(pbd_canvas *canvas, double x, double y, double width, double height);
void pbd_dot(cairo_t *cairo, double x, double y, double radius);

/* Stretches an image over a box, and destroys it. */
void pbd_canvas_image(pbd_canvas *canvas, cairo_surface_t *image, double x, double y, double width,
                      double height);

/* The point is at the text's start, middle or end, and half way up its letters. */
typedef enum { PBD_START, PBD_MIDDLE, PBD_END } pbd_anchor;
void pbd_canvas_text(pbd_canvas *canvas, double x, double y, pbd_anchor anchor, bool upwards,
                     const char *text);

/* ---- Text */

/* Takes over the surface, and sets the font. */
cairo_t *pbd_start_drawing(cairo_surface_t *surface);

/* Moves the current point past the text, and draws that if it is to be shown. */
void pbd_set_text(cairo_t *cairo, const char *text, double font, bool is_shown);
double pbd_text_width(const char *text, double font);

/* A user's label, fit to draw; or without labels, its number from 1. */
pbd_shown pbd_label_at(const char *const *labels, int64_t index);
double pbd_labels_width(const char *const *labels, int64_t count, double font);

/* ---- Axes and legends */

/* The values from `low` to `high` lie from `from` to `to` on the page. */
typedef struct {
    double low, high, from, to;
} pbd_axis;

typedef enum { PBD_BELOW, PBD_LEFT, PBD_RIGHT } pbd_axis_side;

double pbd_axis_place(pbd_axis axis, double value);
void pbd_axis_tick(pbd_canvas *canvas, pbd_axis_side side, double at, double place,
                   const char *text);

/* `at` is the axis's other coordinate. The first draws its line and its title, which clears ticks
 * whose text is so wide. The second adds ticks at round numbers, and the third measures those. */
void pbd_axis_title(pbd_canvas *canvas, pbd_axis axis, pbd_axis_side side, double at,
                    double tick_width, const char *title);
void pbd_axis_draw(pbd_canvas *canvas, pbd_axis axis, pbd_axis_side side, double at,
                   const char *title);
double pbd_ticks_width(pbd_axis axis, pbd_axis_side side);

uint32_t pbd_group_colour(int64_t group);
uint32_t pbd_colour_of(const pbd_colouring *colouring, double value);
double pbd_legend_width(const pbd_colouring *colouring);
double pbd_legend_height(const pbd_colouring *colouring);
void pbd_legend_draw(pbd_canvas *canvas, const pbd_colouring *colouring, double x, double y);

/* ---- Trees */

/* The leaves are at the right of the box, whose corner is (left, top). */
typedef struct {
    double left, top, width, height;
} pbd_tree_box;

/* The room that the colours of the leaves take after the box. */
double pbd_strip_width(const pbd_dendrogram *tree);

/* With the axis of its heights below, and those colours. */
bool pbd_tree_draw(pbd_canvas *canvas, const pbd_dendrogram *tree, pbd_tree_box box,
                   pbd_error *err);

/* ---- The figures */

bool pbd_paint_dendrogram(const pbd_dendrogram *tree, const char *path, pbd_text *file,
                          pbd_error *err);
bool pbd_paint_scatter(const pbd_scatter *plot, const char *path, pbd_text *file, pbd_error *err);
bool pbd_paint_heat_map(const pbd_heat_cells *map, const char *path, pbd_text *file,
                        pbd_error *err);
bool pbd_paint_forecast(const pbd_forecast *forecast, const char *path, pbd_text *file,
                        pbd_error *err);
