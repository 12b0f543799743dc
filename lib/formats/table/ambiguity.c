/* Finds quoted lines, comments and empty lines that may be rows, by counting their cells. */
#include "formats/table/ambiguity.h"

#include "base/memory.h"
#include "formats/table/advice.h"
#include "formats/table/sample.h"

#include <ctype.h>
#include <inttypes.h>

/* Counts the cells of a line, or of a part of it. A NULL text has none. */
static pbd_sampled_row count_kinds(const char *text, const char *end, const pbd_dialect *dialect)
{
    pbd_sampled_row row = {.record = {.text = text, .end = end}};
    pbd_row_profile(&row, dialect);
    return row;
}

/* pbd writes an apostrophe before a label that looks like rows. */
static bool has_cell_like_rows(const pbd_record *record, const pbd_dialect *dialect)
{
    bool may_be_own = dialect->sep == ',' || dialect->sep == '\t';
    for (const char *cursor = record->text; cursor;) {
        pbd_cell cell = pbd_next_cell(&cursor, record->end, dialect);
        if (pbd_encloses_values(cell, dialect->sep) && !(may_be_own && *cell.text == '\''))
            return true;
    }
    return false;
}

bool pbd_check_quotes(const pbd_record *record, const pbd_dialect *dialect, bool is_first,
                      pbd_error *err)
{
    size_t size = (size_t)(record->end - record->text);
    const char *first_end = memchr(record->text, dialect->newline, size);
    if (!first_end || !has_cell_like_rows(record, dialect))
        return true;
    pbd_dialect unquoted = *dialect;
    unquoted.is_unquoted = true;
    const char *last = (const char *)memrchr(record->text, dialect->newline, size) + 1;
    int64_t width = count_kinds(record->text, record->end, dialect).used;
    if (count_kinds(last, record->end, &unquoted).cells < width ||
        (!is_first && count_kinds(record->text, first_end, &unquoted).cells < width))
        return true;
    return pbd_fail(err, PBD_INVALID,
                    "line %" PRId64 ": a quote runs on over lines that look like rows",
                    record->line) ||
           pbd_offer(err, "quote=none") || pbd_offer(err, "quote=double");
}

/* A spreadsheet shows ##### for a number that is too wide, and errors such as #NV and #N/D in the
 * capitals of its user's language. */
static bool may_stand_for_value(pbd_cell cell)
{
    for (const char *c = cell.text; c < cell.end; c++)
        if (islower((unsigned char)*c) || *c == ' ' || *c == '-' || *c == '=')
            return false;
    return cell.end - cell.text > 2 && !pbd_is_value((pbd_cell){cell.text + 1, cell.end, 0});
}

bool pbd_check_comment(const pbd_record *record, const pbd_table_layout *layout, pbd_error *err)
{
    const pbd_dialect *dialect = &layout->dialect;
    const char *cursor = record->text;
    pbd_cell label = pbd_next_cell(&cursor, record->end, dialect);
    bool is_header = layout->names.size && record->offset == layout->offset;
    bool is_lone = layout->width == 1 && record->offset > layout->body_offset;
    bool may_be_value = (is_lone || dialect->sep != ' ') && may_stand_for_value(label);
    if (dialect->comment || dialect->indent || is_header ||
        !(cursor ? layout->starts_with_text || may_be_value : is_lone && may_be_value))
        return true;
    pbd_sampled_row rest = count_kinds(cursor, record->end, dialect);
    /* A spreadsheet pads "# a note" with separators, but "#a,," is a label without values. */
    bool has_values = rest.filled > rest.texts ||
                      (!rest.used && label.end - label.text > 1 && !pbd_cell_has(label, ' '));
    if (!has_values || 1 + rest.cells < layout->width || 1 + rest.used > layout->width ||
        rest.texts > layout->text_columns)
        return true;
    pbd_error_set(err, PBD_INVALID, "line %" PRId64 ": %s may start a comment or a row",
                  record->line, pbd_quote(label).text);
    return (layout->starts_with_text ? pbd_offer(err, "comment=none")
                                     : pbd_offer_na(label, dialect, err)) ||
           pbd_offer(err, "comment=#");
}

bool pbd_offer_na(pbd_cell cell, const pbd_dialect *dialect, pbd_error *err)
{
    pbd_error list = {0};
    pbd_error_append(&list, "%s", dialect->na ? dialect->na : "");
    pbd_list_append(&list, cell);
    return pbd_may_be_na(cell) && pbd_offer(err, "na=%s", list.message);
}

bool pbd_ask_about_empty_row(int64_t line, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID,
                    "line %" PRId64 ": the row is empty, so it may hold missing values or be blank",
                    line) ||
           pbd_offer(err, "empty-rows=missing") || pbd_offer(err, "empty-rows=skip");
}

bool pbd_offer_last_row(const pbd_table_layout *layout, int64_t rows, pbd_error *err)
{
    return pbd_offer(err, "rows=%" PRId64 "-%" PRId64, layout->rows_before + 1,
                     layout->rows_before + rows - 1) ||
           pbd_offer(err, "labels=yes");
}

/* Spreadsheets leave empty rows at the end. So does pandas for missing values, but then it writes
 * every number with a point or an exponent. In one column it writes "" for them. */
bool pbd_check_empty_end(const pbd_source *source, const pbd_table_layout *layout, int64_t line,
                         pbd_error *err)
{
    const pbd_dialect *dialect = &layout->dialect;
    pbd_scanner scanner = {source, dialect, layout->body_offset, source->size, .line = 1};
    bool ok = true, has_gaps = false, has_integers = false;
    if (layout->width == 1)
        return true;
    for (pbd_record record; !has_gaps && !pbd_scanner_done(&scanner) &&
                            (ok = pbd_scan_record(&scanner, &record, err));) {
        if (pbd_classify_record(&record, dialect) != PBD_ROW)
            continue;
        has_gaps = count_kinds(record.text, record.end, dialect).filled < layout->width;
        has_integers = has_integers || pbd_record_has_integer(&record, dialect, 0);
    }
    pbd_buffer_free(scanner.buffer);
    return ok && ((has_integers && !has_gaps) || pbd_ask_about_empty_row(line, err));
}
