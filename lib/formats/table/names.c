/* Equal names are found by sorting. */
#include "formats/table/names.h"

#include "base/memory.h"
#include "formats/table/labels.h"

#include <inttypes.h>
#include <stdlib.h>

bool pbd_names_scan(pbd_scanner *scanner, pbd_sample *sample, const pbd_source *source,
                    pbd_dialect *dialect, pbd_error *err)
{
    const bool ok =
        pbd_sample_take(sample, source, &(pbd_read_options){.sep = '\t', .quotes = PBD_YES}, err);
    *dialect = (pbd_dialect){sample->dialect.newline, .sep = '\t', .rounds = true};
    *scanner = (pbd_scanner){source, dialect, sample->offset, source->size, .line = sample->line};
    return ok;
}

bool pbd_names_unmark_header(pbd_record *record)
{
    if (record->text == record->end || *record->text != '#')
        return false;
    const char *name = record->text + 1, *end = name;
    while (end < record->end && !strchr("\t,;|", *end))
        end++;
    if (end == record->end || !pbd_names_ids((pbd_cell){name, end, 0}))
        return false;
    record->text = name;
    return true;
}

bool pbd_names_check_width(int64_t cells, int64_t width, pbd_error *err)
{
    return cells == width ||
           pbd_fail(err, PBD_INVALID, "%" PRId64 " cell%s, where the table has %" PRId64, cells,
                    cells == 1 ? "" : "s", width);
}

typedef struct {
    const char *name;
    int64_t row;
} named_row;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const named_row *)a)->name, ((const named_row *)b)->name);
}

bool pbd_names_number(const char *names, int64_t count, int64_t *numbers, pbd_error *err)
{
    named_row *sorted = pbd_new(count, sizeof *sorted, err);
    if (!sorted)
        return false;
    for (int64_t row = 0; row < count; row++, names = pbd_next_name(names))
        sorted[row] = (named_row){names, row};
    qsort(sorted, (size_t)count, sizeof *sorted, compare_names);
    for (int64_t i = 0, number = 0; i < count; i++) {
        number += i > 0 && compare_names(&sorted[i - 1], &sorted[i]) != 0;
        numbers[sorted[i].row] = number;
    }
    free(sorted);
    return true;
}
