/* A tree, then the names of its leaves where they fit, and then the legend. */
#include "canvas.h"

#include <math.h>

enum { LEFT = 28, TOP = 10, WIDTH = 300, TALL = 500, MOST_NAMED = 150, BELOW = 44 };

bool pbd_paint_dendrogram(const pbd_dendrogram *tree, const char *path, pbd_text *file,
                          pbd_error *err)
{
    const int64_t n = tree->leaves, named = n <= MOST_NAMED ? n : 0;
    const double row = !named ? TALL / (double)n : n <= 50 ? 12 : 7, tall = row * (double)n;
    const double font = fmin(PBD_FONT, 0.85 * row);
    const double names = LEFT + WIDTH + pbd_strip_width(tree) + 4;
    const double legend = names + 14 + pbd_labels_width(tree->names, named, font);
    pbd_canvas canvas;
    if (!pbd_canvas_open(&canvas, path, legend + pbd_legend_width(&tree->colouring),
                         TOP + fmax(tall + BELOW, pbd_legend_height(&tree->colouring)), 4, file,
                         err))
        return false;
    const bool ok = pbd_tree_draw(&canvas, tree, (pbd_tree_box){LEFT, TOP, WIDTH, tall}, err);
    pbd_legend_draw(&canvas, &tree->colouring, legend, TOP);
    canvas.font = font;
    for (int64_t i = 0; i < named; i++)
        pbd_canvas_text(&canvas, names, TOP + row * ((double)i + 0.5), PBD_START, false,
                        pbd_label_at(tree->names, tree->order[i]).text);
    return pbd_canvas_finish(&canvas, err) && ok;
}
