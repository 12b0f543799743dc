/* The cells are one image, with names to the right and below, and then the scale. */
#include "canvas.h"
#include "terminal/labels.h"

#include <math.h>

enum { MARGIN = 8, SIDE = 400, MOST_NAMED = 80, PIXELS = PBD_HEAT_MAP_SIDE };

static cairo_surface_t *paint_cells(const pbd_heat_cells *map, const pbd_colouring *scale)
{
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, PIXELS, PIXELS);
    cairo_surface_flush(image);
    uint32_t *pixels = (void *)cairo_image_surface_get_data(image);
    const int64_t stride = cairo_image_surface_get_stride(image) / 4;
    for (int64_t y = 0; pixels && y < PIXELS; y++) {
        const double *row = map->cells + y * map->rows / PIXELS * map->columns;
        for (int64_t x = 0; x < PIXELS; x++)
            pixels[y * stride + x] = pbd_colour_of(scale, row[x * map->columns / PIXELS]);
    }
    cairo_surface_mark_dirty(image);
    return image;
}

bool pbd_paint_heat_map(const pbd_heat_cells *map, const char *path, pbd_text *file, pbd_error *err)
{
    pbd_colouring scale = {map->title, map->cells, .low = INFINITY, .high = -INFINITY};
    for (int64_t i = 0; i < map->rows * map->columns; i++)
        if (isfinite(map->cells[i])) {
            scale.low = fmin(scale.low, map->cells[i]);
            scale.high = fmax(scale.high, map->cells[i]);
        }
    int64_t named[] = {map->rows, map->columns};
    double fonts[2], ends[2];
    for (int i = 0; i < 2; i++) {
        fonts[i] = fmin(PBD_FONT, 0.9 * SIDE / (double)named[i]);
        named[i] = map->names[i] && named[i] <= MOST_NAMED ? named[i] : 0;
        ends[i] = MARGIN + SIDE + 14 + pbd_labels_width(map->names[i], named[i], fonts[i]);
    }
    pbd_canvas canvas;
    if (!pbd_canvas_open(&canvas, path, ends[0] + pbd_legend_width(&scale), ends[1],
                         (double)PIXELS / SIDE, file, err))
        return false;
    pbd_canvas_image(&canvas, paint_cells(map, &scale), MARGIN, MARGIN, SIDE, SIDE);
    pbd_legend_draw(&canvas, &scale, ends[0], MARGIN);
    for (int below = 0; below < 2; below++)
        for (int64_t i = 0; i < named[below]; i++) {
            const double along = MARGIN + SIDE * ((double)i + 0.5) / (double)named[below];
            const double beside = MARGIN + SIDE + 4;
            canvas.font = fonts[below];
            pbd_canvas_text(&canvas, below ? along : beside, below ? beside : along,
                            below ? PBD_END : PBD_START, below,
                            pbd_show_label(map->names[below][i]).text);
        }
    return pbd_canvas_finish(&canvas, err);
}
