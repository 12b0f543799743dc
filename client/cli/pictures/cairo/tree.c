/* The root is at the left, and the leaves run down the right. No line is drawn where others have
 * covered it, so the file's size is bounded however many leaves there are. */
#include "base/memory.h"
#include "canvas.h"

#include <math.h>
#include <stdlib.h>

enum { STRIP = 8, GAP = 2, FINE = 2 /* steps of the grid to a point */ };

typedef struct {
    double x, y;
} tree_node;

typedef struct {
    bool *covered;
    int64_t width;
} line_grid;

/* Marks an upright or level line, and says if any of it is new. */
static bool cover(line_grid grid, tree_node a, tree_node b)
{
    const int left = (int)(FINE * fmin(a.x, b.x)), right = (int)(FINE * fmax(a.x, b.x));
    const int top = (int)(FINE * fmin(a.y, b.y)), bottom = (int)(FINE * fmax(a.y, b.y));
    bool is_new = false;
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            is_new |= !grid.covered[y * grid.width + x];
            grid.covered[y * grid.width + x] = true;
        }
    return is_new;
}

static pbd_axis find_heights(const pbd_dendrogram *tree, pbd_tree_box box)
{
    pbd_axis heights = {0, 0, box.left + box.width, box.left};
    for (int64_t i = 0; i < tree->leaves - 1; i++)
        if (isfinite(tree->merges[4 * i + 2])) {
            heights.low = fmin(heights.low, tree->merges[4 * i + 2]);
            heights.high = fmax(heights.high, tree->merges[4 * i + 2]);
        }
    return heights;
}

static void place_nodes(tree_node *nodes, const pbd_dendrogram *tree, pbd_axis heights,
                        pbd_tree_box box)
{
    const int64_t n = tree->leaves;
    for (int64_t i = 0; i < n; i++)
        nodes[tree->order[i]] = (tree_node){pbd_axis_place(heights, 0),
                                            box.top + box.height * ((double)i + 0.5) / (double)n};
    for (int64_t i = 0; i < n - 1; i++) {
        const double *merge = tree->merges + 4 * i;
        nodes[n + i] = (tree_node){pbd_axis_place(heights, merge[2]),
                                   (nodes[(int64_t)merge[0]].y + nodes[(int64_t)merge[1]].y) / 2};
    }
}

static void draw_branches(pbd_canvas *canvas, const pbd_dendrogram *tree, const tree_node *nodes,
                          line_grid grid, bool is_crowded)
{
    const int64_t n = tree->leaves;
    for (int64_t i = n - 2; i >= 0; i--) {
        const tree_node a = nodes[(int64_t)tree->merges[4 * i]];
        const tree_node b = nodes[(int64_t)tree->merges[4 * i + 1]];
        const tree_node corners[] = {a, {nodes[n + i].x, a.y}, {nodes[n + i].x, b.y}, b};
        for (const tree_node *at = corners; at < corners + 3; at++)
            if (!is_crowded || cover(grid, at[0], at[1]))
                pbd_canvas_line(canvas, at[0].x, at[0].y, at[1].x, at[1].y);
    }
}

/* Where leaves are closer than the grid, the middle one of each band gives its colour. */
static void draw_strip(pbd_canvas *canvas, const pbd_dendrogram *tree, pbd_tree_box box)
{
    const int64_t bands = pbd_min(tree->leaves, (int64_t)(FINE * box.height));
    const double each = box.height / (double)bands;
    for (int64_t band = 0; band < bands; band++) {
        const int64_t leaf = tree->order[(2 * band + 1) * tree->leaves / (2 * bands)];
        pbd_ink(canvas->cairo, pbd_colour_of(&tree->colouring, tree->colouring.values[leaf]));
        pbd_canvas_box(canvas, box.left + box.width + GAP, box.top + each * (double)band, STRIP,
                       each + (band + 1 < bands ? 0.5 : 0));
    }
}

double pbd_strip_width(const pbd_dendrogram *tree)
{
    return tree->colouring.values ? GAP + STRIP : 0;
}

bool pbd_tree_draw(pbd_canvas *canvas, const pbd_dendrogram *tree, pbd_tree_box box, pbd_error *err)
{
    const pbd_axis heights = find_heights(tree, box);
    const double bottom = box.top + box.height;
    line_grid grid = {.width = (int64_t)(FINE * heights.from) + 2};
    grid.covered = pbd_new(grid.width * ((int64_t)(FINE * bottom) + 2), sizeof(bool), err);
    tree_node *nodes = pbd_new(2 * tree->leaves, sizeof *nodes, err);
    const bool ok = nodes && grid.covered;
    if (ok) {
        place_nodes(nodes, tree, heights, box);
        pbd_ink(canvas->cairo, PBD_BLACK);
        draw_branches(canvas, tree, nodes, grid, (double)tree->leaves > box.height);
        pbd_axis_draw(canvas, heights, PBD_BELOW, bottom + 6, "Height");
    }
    if (ok && tree->colouring.values)
        draw_strip(canvas, tree, box);
    free(nodes);
    free(grid.covered);
    return ok;
}
