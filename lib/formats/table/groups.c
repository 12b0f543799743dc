/* A table of names has no numbers to show its separator and header. So the separator is the one
 * that gives its first rows equal widths, and a header is a first row whose group no other has. */
#include "formats/table/groups.h"

#include "base/memory.h"
#include "formats/table/labels.h"
#include "formats/table/names.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    pbd_dialect dialect;
    int64_t width, column;
    bool allows_missing, lacks_corner;
    pbd_choice header;

    int64_t rows;
    pbd_text labels, names; /* each closed by a NUL */
} group_table;

/* 2 if both rows have the same several cells, 1 if the first lacks a corner, and otherwise 0.
 * Blanks also stand inside names, so they separate only after a quoted cell. */
static int fit_of(pbd_dialect dialect, char sep, const pbd_record *first, const pbd_record *second)
{
    dialect.sep = sep;
    const int64_t width = pbd_count_cells(second, &dialect);
    const int64_t lacking = width - pbd_count_cells(first, &dialect);
    if (width < 2 || lacking < 0 || lacking > 1 ||
        (sep == ' ' && !pbd_cell_at(second, &dialect, 0).escape))
        return 0;
    return 2 - (int)lacking;
}

static void find_separator(group_table *t, const pbd_record *first, const pbd_record *second)
{
    int best = 0;
    for (const char *sep = "\t,;| "; *sep; sep++) {
        const int fit = fit_of(t->dialect, *sep, first, second);
        if (fit > best) {
            best = fit;
            t->dialect.sep = *sep;
        }
    }
    t->width = pbd_count_cells(second, &t->dialect);
}

static bool find_column(group_table *t, const pbd_record *top, const char *wanted, pbd_error *err)
{
    const int64_t cells = pbd_count_cells(top, &t->dialect);
    t->lacks_corner = cells == t->width - 1;
    if (t->lacks_corner || (t->width > 1 && pbd_cell_is_empty(pbd_cell_at(top, &t->dialect, 0))))
        t->header = PBD_YES;
    t->column = t->width - 1;
    if (!wanted)
        return t->width <= 2 ||
               pbd_fail(err, PBD_INVALID,
                        "it has %" PRId64 " columns: name that of the groups, as in FILE:COLUMN",
                        t->width);
    const char *cursor = top->text;
    for (t->column = t->lacks_corner; cursor; t->column++) {
        const pbd_cell cell = pbd_next_cell(&cursor, top->end, &t->dialect);
        if (cell.end - cell.text == (int64_t)strlen(wanted) &&
            memcmp(cell.text, wanted, strlen(wanted)) == 0 &&
            pbd_classify_cell(cell) != PBD_NUMBER) {
            t->header = PBD_YES;
            return true;
        }
    }
    if (!pbd_cell_integer(pbd_cell_of(wanted), &t->column) || t->column < 1 || t->column > t->width)
        return pbd_fail(err, PBD_INVALID,
                        "it has no column \"%s\": give a name in its first row, or a number from 1 "
                        "to %" PRId64,
                        wanted, t->width);
    t->column--;
    return true;
}

static bool take_row(group_table *t, const pbd_record *record, pbd_error *err)
{
    if (!pbd_names_check_width(pbd_count_cells(record, &t->dialect), t->width, err))
        return false;
    const pbd_cell cell = pbd_cell_at(record, &t->dialect, t->column);
    const bool is_missing =
        pbd_cell_is_empty(cell) || (!cell.escape && pbd_classify_cell(cell) == PBD_MISSING);
    if (is_missing && !t->allows_missing)
        return pbd_fail(err, PBD_INVALID, "the group is missing: give one, or leave the row out");
    t->rows++;
    return pbd_label_from_cell(&t->names, is_missing ? pbd_cell_of("") : cell, err) &&
           (t->column == 0 ||
            pbd_label_from_cell(&t->labels, pbd_cell_at(record, &t->dialect, 0), err));
}

static bool scan_rows(group_table *t, pbd_scanner *scanner, const char *column, pbd_error *err)
{
    for (bool is_top = true; !pbd_scanner_done(scanner);) {
        pbd_record record;
        if (!pbd_scan_record(scanner, &record, err))
            return false;
        if (is_top && pbd_names_unmark_header(&record))
            t->header = PBD_YES;
        const pbd_record_kind kind = pbd_classify_record(&record, &t->dialect);
        if (kind != PBD_ROW && kind != PBD_HASH_ROW)
            continue;
        if (is_top && !find_column(t, &record, column, err))
            return false;
        if (!(is_top && t->header == PBD_YES) && !take_row(t, &record, err))
            return pbd_fail_at(err, "line %" PRId64, record.line);
        is_top = false;
    }
    return true;
}

static bool read_rows(group_table *t, const pbd_source *source, const char *column, pbd_error *err)
{
    pbd_sample sample;
    pbd_scanner scanner;
    bool ok = pbd_names_scan(&scanner, &sample, source, &t->dialect, err) &&
              (sample.end - sample.rows > 1 || pbd_fail(err, PBD_INVALID, "it has under two rows"));
    if (ok)
        find_separator(t, &sample.rows[0].record, &sample.rows[1].record);
    ok = ok && scan_rows(t, &scanner, column, err);
    pbd_buffer_free(scanner.buffer);
    pbd_sample_free(&sample);
    return ok;
}

static bool starts_with_header(const group_table *t)
{
    const char *top = t->names.text;
    if (t->header == PBD_YES || t->rows == 0 || !*top ||
        pbd_classify_cell(pbd_cell_of(top)) == PBD_NUMBER)
        return false;
    for (const char *name = pbd_next_name(top); name < top + t->names.size;
         name = pbd_next_name(name))
        if (strcmp(name, top) == 0)
            return false;
    return true;
}

static void drop_first(pbd_text *list)
{
    if (!list->size)
        return;
    const char *rest = pbd_next_name(list->text);
    list->size -= (size_t)(rest - list->text);
    memmove(list->text, rest, list->size);
}

static bool parse_integers(const group_table *t, int64_t *numbers)
{
    const char *name = t->names.text;
    for (int64_t row = 0; row < t->rows; row++, name = pbd_next_name(name))
        if (!pbd_cell_integer(pbd_cell_of(name), &numbers[row]))
            return false;
    return true;
}

bool pbd_table_read_groups(pbd_group_column *groups, const pbd_source *source, const char *column,
                           bool allows_missing, pbd_error *err)
{
    group_table t = {.allows_missing = allows_missing};
    bool ok = read_rows(&t, source, column, err);
    const bool has_header = ok && starts_with_header(&t);
    if (has_header) {
        drop_first(&t.names);
        drop_first(&t.labels);
        t.rows--;
    }
    *groups = (pbd_group_column){
        {PBD_I64, PBD_ROW_MAJOR, 1, .dims = {{t.rows, {t.labels.text, t.labels.size}}}},
        ok ? pbd_new(t.rows, sizeof(int64_t), err) : NULL,
        has_header,
        .cells = {t.names.text, t.names.size}};
    ok = groups->elements && (parse_integers(&t, groups->elements) ||
                              pbd_names_number(t.names.text, t.rows, groups->elements, err));
    return ok;
}

void pbd_group_column_free(pbd_group_column *groups)
{
    pbd_array_free(&groups->array);
    free(groups->elements);
    free(groups->cells.text);
}
