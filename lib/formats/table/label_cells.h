/* All labels of a dimension as the cells that a table shows, each with a separator after it. */
#pragma once

#include "formats/table/labels.h"

/* No labels, no `starts`. */
typedef struct {
    pbd_text text;
    size_t *starts, longest;
} pbd_label_cells;

/* Takes zeroed cells. Free them even if this fails. */
bool pbd_label_cells_make(pbd_label_cells *cells, const pbd_dim *dim, char sep, bool for_terminal,
                          pbd_error *err);
void pbd_label_cells_free(pbd_label_cells *cells);

/* Returns the end. */
static inline char *pbd_append_label(char *to, const pbd_label_cells *cells, int64_t index)
{
    if (!cells->starts)
        return to;
    size_t start = cells->starts[index];
    return mempcpy(to, cells->text.text + start, cells->starts[index + 1] - start);
}
