/* The cells are one image, with any tree to the left, names to the right and below, and then the
 * legends. */
#include "canvas.h"

#include <inttypes.h>
#include <math.h>

enum { MARGIN = 8, SIDE = 400, MOST_NAMED = 80, PIXELS = PBD_HEAT_MAP_SIDE };
enum { TREE_LEFT = 26, TREE_WIDTH = 100, BELOW_TREE = 44 };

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

static pbd_colouring find_scale(const pbd_heat_cells *map)
{
    pbd_colouring scale = {map->title, map->cells, .low = INFINITY, .high = -INFINITY};
    for (int64_t i = 0; i < map->rows * map->columns; i++)
        if (isfinite(map->cells[i])) {
            scale.low = fmin(scale.low, map->cells[i]);
            scale.high = fmax(scale.high, map->cells[i]);
        } else {
            scale.has_missing = true;
        }
    return scale;
}

static double font_for(int64_t names)
{
    return fmin(PBD_FONT, SIDE / (double)names);
}

static double names_room(const pbd_heat_cells *map, bool below)
{
    const int64_t count = map->points[below];
    return 16 + (count > MOST_NAMED ? PBD_FONT
                                    : pbd_labels_width(map->names[below], count, font_for(count)));
}

/* Where the names do not fit, their number stands in. */
static void draw_names(pbd_canvas *canvas, const pbd_heat_cells *map, double left, bool below)
{
    const int64_t count = map->points[below];
    const double start = below ? left : MARGIN, beside = (below ? MARGIN : left) + SIDE + 4;
    if (count > MOST_NAMED) {
        char text[40];
        snprintf(text, sizeof text, "%" PRId64 " points", count);
        const double along = start + SIDE / 2.0, across = beside + 6;
        canvas->font = PBD_FONT;
        pbd_canvas_text(canvas, below ? along : across, below ? across : along, PBD_MIDDLE, !below,
                        text);
        return;
    }
    canvas->font = font_for(count);
    for (int64_t i = 0; i < count; i++) {
        const double along = start + SIDE * ((double)i + 0.5) / (double)count;
        pbd_canvas_text(canvas, below ? along : beside, below ? beside : along,
                        below ? PBD_END : PBD_START, below,
                        pbd_label_at(map->names[below], map->tree ? map->tree->order[i] : i).text);
    }
}

bool pbd_paint_heat_map(const pbd_heat_cells *map, const char *path, pbd_text *file, pbd_error *err)
{
    const pbd_dendrogram *tree = map->tree;
    const pbd_colouring scale = find_scale(map);
    const pbd_colouring *leaves = tree ? &tree->colouring : &(pbd_colouring){0};
    /* An even number of points is a whole number of pixels. */
    const double left = tree ? TREE_LEFT + TREE_WIDTH + pbd_strip_width(tree) + 2 : MARGIN;
    const double legend = left + SIDE + names_room(map, false);
    const double second_legend = MARGIN + pbd_legend_height(&scale);
    const double bottom = MARGIN + SIDE + fmax(names_room(map, true), tree ? BELOW_TREE : 0);
    pbd_canvas canvas;
    if (!pbd_canvas_open(&canvas, path,
                         legend + fmax(pbd_legend_width(&scale), pbd_legend_width(leaves)),
                         fmax(bottom, second_legend + pbd_legend_height(leaves)),
                         (double)PIXELS / SIDE, file, err))
        return false;
    pbd_canvas_image(&canvas, paint_cells(map, &scale), left, MARGIN, SIDE, SIDE);
    const bool ok =
        !tree ||
        pbd_tree_draw(&canvas, tree, (pbd_tree_box){TREE_LEFT, MARGIN, TREE_WIDTH, SIDE}, err);
    pbd_legend_draw(&canvas, &scale, legend, MARGIN);
    pbd_legend_draw(&canvas, leaves, legend, second_legend);
    draw_names(&canvas, map, left, false);
    draw_names(&canvas, map, left, true);
    return pbd_canvas_finish(&canvas, err) && ok;
}
