/* The root is at the left, and the leaves run down the right. No line is drawn where others have
 * covered it, so the file's size is bounded however many leaves there are. */
#include "base/memory.h"
#include "canvas.h"
#include "terminal/labels.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT = 24, RIGHT = 324, TOP = 10, TALL = 500, MOST_NAMED = 150, STRIP = 8, FINE = 2 };
enum { GRID_WIDTH = FINE * RIGHT + 1, GRID_HEIGHT = FINE * (TOP + TALL) + 1 };

typedef struct {
    double x, y;
} tree_node;

/* Marks an upright or level line on a grid of half points, and says if any of it is new. */
static bool cover(bool *covered, tree_node a, tree_node b)
{
    const int left = (int)(FINE * fmin(a.x, b.x)), right = (int)(FINE * fmax(a.x, b.x));
    const int top = (int)(FINE * fmin(a.y, b.y)), bottom = (int)(FINE * fmax(a.y, b.y));
    bool is_new = false;
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            is_new |= !covered[y * GRID_WIDTH + x];
            covered[y * GRID_WIDTH + x] = true;
        }
    return is_new;
}

static void draw_branches(pbd_canvas *canvas, const pbd_dendrogram *tree, pbd_axis heights,
                          double row, tree_node *nodes, bool *covered)
{
    const int64_t n = tree->leaves;
    for (int64_t i = 0; i < n; i++)
        nodes[tree->order[i]] =
            (tree_node){pbd_axis_place(heights, 0), TOP + row * ((double)i + 0.5)};
    for (int64_t i = 0; i < n - 1; i++) {
        const double *merge = tree->merges + 4 * i;
        nodes[n + i] = (tree_node){pbd_axis_place(heights, merge[2]),
                                   (nodes[(int64_t)merge[0]].y + nodes[(int64_t)merge[1]].y) / 2};
    }
    for (int64_t i = n - 2; i >= 0; i--) {
        const tree_node a = nodes[(int64_t)tree->merges[4 * i]];
        const tree_node b = nodes[(int64_t)tree->merges[4 * i + 1]];
        const tree_node corners[] = {a, {nodes[n + i].x, a.y}, {nodes[n + i].x, b.y}, b};
        for (const tree_node *at = corners; at < corners + 3; at++)
            if (n <= MOST_NAMED || cover(covered, at[0], at[1]))
                pbd_canvas_line(canvas, at[0].x, at[0].y, at[1].x, at[1].y);
    }
}

/* Where leaves are closer than half a point, the middle one of each band gives its colour. */
static void draw_strip(pbd_canvas *canvas, const pbd_dendrogram *tree, double tall)
{
    const int64_t bands = pbd_min(tree->leaves, (int64_t)FINE * TALL);
    const double each = tall / (double)bands;
    for (int64_t band = 0; band < bands; band++) {
        const int64_t leaf = tree->order[(2 * band + 1) * tree->leaves / (2 * bands)];
        pbd_ink(canvas->cairo, pbd_colour_of(&tree->colouring, tree->colouring.values[leaf]));
        pbd_canvas_box(canvas, RIGHT + 3, TOP + each * (double)band, STRIP,
                       each + (band + 1 < bands ? 0.5 : 0));
    }
}

bool pbd_paint_dendrogram(const pbd_dendrogram *tree, const char *path, pbd_text *file,
                          pbd_error *err)
{
    const int64_t n = tree->leaves, named = n <= MOST_NAMED ? n : 0;
    const double row = !named ? TALL / (double)n : n <= 50 ? 12 : 7, tall = row * (double)n;
    const double font = fmin(PBD_FONT, 0.85 * row);
    const double names = RIGHT + 4 + (tree->colouring.values ? STRIP + 3 : 0);
    const double legend =
        names + 14 + (tree->names ? pbd_labels_width(tree->names, named, font) : 16);
    pbd_axis heights = {0, 0, RIGHT, LEFT};
    for (int64_t i = 0; i < n - 1; i++)
        if (isfinite(tree->merges[4 * i + 2])) {
            heights.low = fmin(heights.low, tree->merges[4 * i + 2]);
            heights.high = fmax(heights.high, tree->merges[4 * i + 2]);
        }
    tree_node *nodes = pbd_new(2 * n, sizeof *nodes, err);
    bool *covered = pbd_new((int64_t)GRID_WIDTH * GRID_HEIGHT, sizeof *covered, err);
    pbd_canvas canvas;
    bool ok =
        nodes && covered &&
        pbd_canvas_open(&canvas, path, legend + pbd_legend_width(&tree->colouring),
                        TOP + fmax(tall + 44, pbd_legend_height(&tree->colouring)), 4, file, err);
    if (ok) {
        draw_branches(&canvas, tree, heights, row, nodes, covered);
        pbd_axis_draw(&canvas, heights, PBD_BELOW, TOP + tall + 6, "Height");
        if (tree->colouring.values)
            draw_strip(&canvas, tree, tall);
        pbd_legend_draw(&canvas, &tree->colouring, legend, TOP);
        canvas.font = font;
        for (int64_t leaf = 0; leaf < named; leaf++) {
            char number[24];
            snprintf(number, sizeof number, "%d", (int)leaf + 1);
            pbd_canvas_text(&canvas, names, nodes[leaf].y, PBD_START, false,
                            pbd_show_label(tree->names ? tree->names[leaf] : number).text);
        }
        ok = pbd_canvas_finish(&canvas, err);
    }
    free(nodes);
    free(covered);
    return ok;
}
