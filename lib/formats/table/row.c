/* Parses a row cell by cell, and words the error for a row or a cell that is wrong. */
#include "formats/table/row.h"

#include "formats/table/advice.h"
#include "formats/table/ambiguity.h"
#include "formats/text/numerals.h"

#include <inttypes.h>

static bool fail_ragged(const pbd_table_layout *layout, const pbd_record *record, pbd_error *err)
{
    int64_t cells = pbd_count_cells(record, &layout->dialect);
    pbd_error_set(err, PBD_INVALID,
                  "line %" PRId64 ": %" PRId64 " cell%s, where the table has %" PRId64
                  ": mend the row, or check --sep and --rows",
                  record->line, cells, cells == 1 ? "" : "s", layout->width);
    return layout->dialect.sep == ',' && layout->width == 2 && cells == 1 &&
           pbd_offer(err, "decimal=,");
}

static bool reads(pbd_cell cell, pbd_dialect dialect, pbd_type type)
{
    return pbd_cell_value(cell, &dialect, type, &(int64_t){0}, &(pbd_error){0});
}

/* Offers each change by which the cell would be read. */
static bool offer_changes(pbd_cell cell, pbd_dialect dialect, pbd_type type, pbd_error *err)
{
    if (pbd_kind_of(cell, &dialect) > PBD_NUMBER)
        return pbd_offer_na(cell, &dialect, err);
    if (reads(cell, dialect, PBD_F64))
        return pbd_offer(err, "type=f64");
    dialect.rounds = true;
    if (reads(cell, dialect, type))
        return pbd_offer(err, "type=i64") || pbd_offer(err, "integers=round");
    dialect.grouping = true;
    for (const char *mark = ",."; (dialect.decimal = *mark); mark++)
        if (reads(cell, dialect, PBD_F64))
            pbd_offer(err, "decimal=%c", *mark);
    return false;
}

static bool fail_in_cell(const pbd_table_layout *layout, const pbd_record *record, int64_t column,
                         pbd_error *err)
{
    const char *name = pbd_column_name(layout, column);
    if (*name)
        return pbd_fail_at(err, "line %" PRId64 ", column %s", record->line,
                           pbd_quote(pbd_cell_of(name)).text);
    return pbd_fail_at(err, "line %" PRId64 ", column %" PRId64, record->line, column + 1);
}

static bool parse_cells(const pbd_table_layout *layout, const pbd_selection *selection,
                        const pbd_record *record, pbd_type type, char *elements, pbd_error *err)
{
    char sep = layout->dialect.sep;
    const char *cursor = record->text, *end = record->end;
    for (int64_t i = 0; i < layout->dialect.indent; i++)
        if (cursor == end || *cursor++ != sep)
            return pbd_fail(err, PBD_INVALID,
                            "line %" PRId64 ": a value stands in a column that is empty above: "
                            "add a header that names the column",
                            record->line);
    end = sep == ' ' ? pbd_trim_end(cursor, end, sep) : end;
    for (int64_t column = 0; column < layout->width; column++) {
        if (!cursor)
            return fail_ragged(layout, record, err);
        int64_t place = selection->places[column];
        char *element = place < 0 ? NULL : elements + place * pbd_type_size(type);
        pbd_cell cell = pbd_next_cell(&cursor, end, &layout->dialect);
        if (element && !pbd_cell_value(cell, &layout->dialect, type, element, err))
            return pbd_count_cells(record, &layout->dialect) < layout->width
                       ? fail_ragged(layout, record, err)
                       : fail_in_cell(layout, record, column, err) ||
                             offer_changes(cell, layout->dialect, type, err);
    }
    while (cursor)
        if (!pbd_cell_is_empty(pbd_next_cell(&cursor, end, &layout->dialect)))
            return fail_ragged(layout, record, err);
    return true;
}

bool pbd_parse_row(const pbd_table_layout *layout, const pbd_selection *selection,
                   const pbd_record *record, pbd_type type, char *elements, pbd_error *err)
{
    if (parse_cells(layout, selection, record, type, elements, err))
        return true;
    if (record->text &&
        pbd_cell_has((pbd_cell){record->text, record->end, 0}, layout->dialect.newline))
        pbd_offer(err, "quote=none");
    return false;
}
