/* Such a table may have no numbers to show its layout. So it must have a header, and its separator
 * is the one that cuts that into the most cells. */
#include "formats/table/variables.h"

#include "base/memory.h"
#include "formats/table/labels.h"
#include "formats/table/names.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    pbd_variable_table *table;
    pbd_dialect dialect;
    int64_t named; /* cells of the header; 0 before it */
} table_reader;

static bool is_skipped(const table_reader *r, pbd_record *record)
{
    const char *text = record->text;
    while (text < record->end && strchr(" \t\r,;|", *text))
        text++;
    if (text == record->end || *record->text != '#')
        return text == record->end;
    return r->named || !pbd_names_unmark_header(record);
}

/* Blanks also stand inside names, so they separate only if nothing else does. */
static bool take_header(table_reader *r, const pbd_record *record, pbd_error *err)
{
    pbd_dialect trial = r->dialect;
    for (const char *sep = "\t,;| "; *sep && (*sep != ' ' || r->named < 2); sep++) {
        trial.sep = *sep;
        if (pbd_count_cells(record, &trial) > r->named) {
            r->named = pbd_count_cells(record, &trial);
            r->dialect = trial;
        }
    }
    /* An empty name comes first, for the labels that R writes no name above. */
    bool ok = pbd_text_append(&r->table->names, "", 1, err);
    for (const char *cursor = record->text; ok && cursor;)
        ok = pbd_label_from_cell(&r->table->names, pbd_next_cell(&cursor, record->end, &r->dialect),
                                 err);
    return ok;
}

static bool make_variables(const table_reader *r, bool lacks_corner, pbd_error *err)
{
    pbd_variable_table *t = r->table;
    if (!(t->variables = pbd_new(r->named + lacks_corner, sizeof *t->variables, err)))
        return false;
    t->columns = r->named + lacks_corner;
    const char *name = t->names.text + !lacks_corner;
    t->names_rows = !*name || pbd_names_ids(pbd_cell_of(name));
    for (int64_t c = 0; c < t->columns; c++, name = pbd_next_name(name))
        t->variables[c].name = name;
    return true;
}

static bool take_row(const table_reader *r, const pbd_record *record, pbd_error *err)
{
    pbd_variable_table *t = r->table;
    const int64_t cells = pbd_count_cells(record, &r->dialect);
    if (!t->variables && !make_variables(r, cells == r->named + 1, err))
        return false;
    const char *cursor = record->text;
    bool ok = pbd_names_check_width(cells, t->columns, err);
    for (int64_t c = 0; ok && c < cells; c++) {
        pbd_cell cell = pbd_next_cell(&cursor, record->end, &r->dialect);
        const pbd_cell_kind kind = pbd_classify_cell(cell);
        const bool is_missing = kind == PBD_MISSING && !cell.escape;
        pbd_table_variable *v = &t->variables[c];
        v->numbers += kind == PBD_NUMBER;
        if (!is_missing && kind != PBD_EMPTY && kind != PBD_NUMBER && v->names++ == 0)
            v->first_name = v->cells.size, v->first_name_line = record->line;
        if (is_missing)
            cell.end = cell.text;
        ok = pbd_label_from_cell(&v->cells, cell, err);
    }
    t->rows++;
    return ok;
}

static bool read_cells(table_reader *r, const pbd_source *source, pbd_error *err)
{
    pbd_sample sample;
    pbd_scanner scanner;
    bool ok = pbd_names_scan(&scanner, &sample, source, &r->dialect, err);
    pbd_sample_free(&sample);
    for (pbd_record record; ok && !pbd_scanner_done(&scanner);)
        ok = pbd_scan_record(&scanner, &record, err) &&
             (is_skipped(r, &record) ||
              (r->named ? take_row(r, &record, err) : take_header(r, &record, err)) ||
              pbd_fail_at(err, "line %" PRId64, record.line));
    pbd_buffer_free(scanner.buffer);
    return ok &&
           (r->table->rows || pbd_fail(err, PBD_INVALID, "it needs a header, and rows under that"));
}

/* One mark holds for the whole table, since the other may group thousands. */
static char find_decimal(const table_reader *r)
{
    const pbd_variable_table *t = r->table;
    for (const pbd_table_variable *v = t->variables; v < t->variables + t->columns; v++) {
        const char *text = v->cells.text;
        for (int64_t row = 0; !v->names && row < t->rows; row++, text = pbd_next_name(text))
            if (pbd_decimal_mark(pbd_cell_of(text)))
                return pbd_decimal_mark(pbd_cell_of(text));
    }
    return r->dialect.sep == ';' ? ',' : '.';
}

static bool parse_numbers(const table_reader *r, const pbd_table_variable *v, double *values,
                          pbd_error *err)
{
    const char *text = v->cells.text;
    for (int64_t row = 0; row < r->table->rows; row++, text = pbd_next_name(text)) {
        values[row] = NAN;
        if (*text && !pbd_cell_value(pbd_cell_of(text), &r->dialect, PBD_F64, &values[row], err))
            return pbd_fail(err, PBD_INVALID,
                            "row %" PRId64
                            ", column \"%.80s\": \"%.80s\" must be a plain number with "
                            "the decimal mark \"%c\", and no marks of thousands",
                            row + 1, v->name, text, r->dialect.decimal);
    }
    return true;
}

static bool number_names(const pbd_table_variable *v, int64_t rows, double *values, pbd_error *err)
{
    const char *name = v->cells.text;
    int64_t *numbers = pbd_new(rows, sizeof *numbers, err);
    const bool ok = numbers && pbd_names_number(name, rows, numbers, err);
    for (int64_t row = 0; ok && row < rows; row++, name = pbd_next_name(name))
        values[row] = *name ? (double)numbers[row] : NAN;
    free(numbers);
    return ok;
}

bool pbd_variable_table_read(pbd_variable_table *t, const pbd_source *source, pbd_error *err)
{
    table_reader r = {.table = t};
    bool ok = read_cells(&r, source, err) &&
              (t->values = pbd_new(t->rows * t->columns, sizeof *t->values, err));
    if (ok)
        r.dialect.decimal = find_decimal(&r);
    for (int64_t c = 0; ok && c < t->columns; c++)
        ok = t->variables[c].names
                 ? number_names(&t->variables[c], t->rows, t->values + c * t->rows, err)
                 : parse_numbers(&r, &t->variables[c], t->values + c * t->rows, err);
    return ok;
}

void pbd_variable_table_free(pbd_variable_table *t)
{
    for (int64_t c = 0; c < t->columns; c++)
        free(t->variables[c].cells.text);
    free(t->variables);
    free(t->values);
    free(t->names.text);
}
