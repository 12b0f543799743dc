/* Both axes have one scale, so that distances on the page are in proportion. */
#include "canvas.h"

#include <math.h>

enum { TOP = 12, SIDE = 300, PIXELS = 4, MOST_SHAPES = 5000 };

/* Those that are grey go first, so that they hide no others. */
static void draw_points(cairo_t *cairo, const pbd_scatter *plot, const pbd_axis *axes)
{
    const double radius = fmax(0.6, fmin(3, 70 / sqrt((double)plot->count)));
    const pbd_colouring *colouring = &plot->colouring;
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < plot->count; i++) {
            const double *point = plot->points + 2 * i;
            const double value = colouring->values ? colouring->values[i] : 0;
            const bool is_grey =
                isnan(value) || (colouring->other_groups && value == PBD_MOST_COLOURS);
            if (is_grey == pass || !isfinite(point[0]) || !isfinite(point[1]))
                continue;
            pbd_ink(cairo,
                    colouring->values ? pbd_colour_of(colouring, value) : pbd_group_colour(0));
            pbd_dot(cairo, pbd_axis_place(axes[0], point[0]), pbd_axis_place(axes[1], point[1]),
                    radius);
        }
}

/* As one image, many points keep an SVG or a PDF small and quick to open. */
static void draw_cloud(pbd_canvas *canvas, const pbd_scatter *plot, const pbd_axis *axes)
{
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_ARGB32, SIDE * PIXELS, SIDE * PIXELS);
    cairo_t *cairo = cairo_create(image);
    cairo_scale(cairo, PIXELS, PIXELS);
    cairo_translate(cairo, -axes[0].from, -TOP);
    draw_points(cairo, plot, axes);
    cairo_destroy(cairo);
    pbd_canvas_image(canvas, image, axes[0].from, TOP, SIDE, SIDE);
}

bool pbd_paint_scatter(const pbd_scatter *plot, const char *path, pbd_text *file, pbd_error *err)
{
    pbd_axis axes[] = {{INFINITY, -INFINITY, 0, SIDE}, {INFINITY, -INFINITY, TOP + SIDE, TOP}};
    for (int64_t i = 0; i < 2 * plot->count; i++)
        if (isfinite(plot->points[i])) {
            axes[i % 2].low = fmin(axes[i % 2].low, plot->points[i]);
            axes[i % 2].high = fmax(axes[i % 2].high, plot->points[i]);
        }
    const double span = fmax(axes[0].high - axes[0].low, axes[1].high - axes[1].low);
    for (int i = 0; i < 2; i++) {
        const double middle = (axes[i].low + axes[i].high) / 2, half = span > 0 ? 0.54 * span : 1;
        axes[i].low = middle - half;
        axes[i].high = middle + half;
    }
    axes[0].from = ceil(pbd_ticks_width(axes[1], PBD_LEFT)) + 30;
    axes[0].to = axes[0].from + SIDE;
    const double legend = axes[0].to + 12 + pbd_ticks_width(axes[0], PBD_BELOW) / 2;
    pbd_canvas canvas;
    if (!pbd_canvas_open(&canvas, path, legend + pbd_legend_width(&plot->colouring),
                         TOP + SIDE + 38, PIXELS, file, err))
        return false;
    if (plot->count > MOST_SHAPES)
        draw_cloud(&canvas, plot, axes);
    else
        draw_points(canvas.cairo, plot, axes);
    pbd_axis_draw(&canvas, axes[0], PBD_BELOW, TOP + SIDE, plot->titles[0]);
    pbd_axis_draw(&canvas, axes[1], PBD_LEFT, axes[0].from, plot->titles[1]);
    pbd_legend_draw(&canvas, &plot->colouring, legend, TOP);
    return pbd_canvas_finish(&canvas, err);
}
