#include "formats/label_cells.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/tasks.h"

#include <stdlib.h>

/* A task takes the labels that start in so many bytes. */
enum { SHARE = 64 * PBD_KIB };

typedef struct {
    pbd_label_cells *cells;
    pbd_labels labels;
    char sep;
    bool for_terminal;
    int64_t count; /* of cells so far */
} making;

/* Each cell ends in a NUL here. */
static bool spell_share(void *context, int64_t index, void *desk, pbd_error *err)
{
    const making *all = context;
    pbd_text *text = desk;
    const char *label = all->labels.text + index * SHARE;
    const char *end = all->labels.text + pbd_min((index + 1) * SHARE, (int64_t)all->labels.size);
    if (index > 0)
        label = memchr(label - 1, '\0', (size_t)(end - label)) ? strchr(label - 1, '\0') + 1 : end;
    for (text->size = 0; label < end; label += strlen(label) + 1)
        if (!pbd_label_to_cell(text, label, all->for_terminal, err) ||
            !pbd_text_append(text, "", 1, err))
            return false;
    return true;
}

static bool add_share(void *context, int64_t index, void *desk, pbd_error *err)
{
    (void)index;
    making *all = context;
    pbd_label_cells *cells = all->cells;
    const pbd_text *text = desk;
    size_t before = cells->text.size;
    if (!pbd_text_append(&cells->text, text->text, text->size, err))
        return false;
    for (size_t at = 0, size; at < text->size; at += size) {
        size = strlen(text->text + at) + 1;
        cells->text.text[before + at + size - 1] = all->sep;
        cells->starts[++all->count] = before + at + size;
        cells->longest = size > cells->longest ? size : cells->longest;
    }
    return true;
}

bool pbd_label_cells_make(pbd_label_cells *cells, const pbd_dim *dim, char sep, bool for_terminal,
                          pbd_error *err)
{
    static const pbd_task_kind kind = {spell_share, add_share, sizeof(pbd_text), pbd_text_clear};
    if (!dim->labels.size)
        return true;
    if (!(cells->starts = pbd_buffer((dim->length + 1) * (int64_t)sizeof *cells->starts, err)))
        return false;
    cells->starts[0] = 0;
    return pbd_run_tasks(&kind, &(making){cells, dim->labels, sep, for_terminal, 0},
                         pbd_ceil_div((int64_t)dim->labels.size, SHARE), err);
}

void pbd_label_cells_free(pbd_label_cells *cells)
{
    free(cells->text.text);
    pbd_buffer_free(cells->starts);
}
