/* Works out a layout from a sample of the first rows: the width, the header and the labels by
 * table/sniffer.h, and then empty edge columns and the decimal mark. */
#include "formats/table/layout.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/table/advice.h"
#include "formats/table/row_index.h"
#include "formats/table/selection.h"
#include "formats/table/sniffer.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the numbers show of their decimal mark. The first that only one mark explains settles it. */
typedef struct {
    char mark;
    bool has_points;
    int64_t ambiguous, line; /* numbers such as 1.234, and where the last one is */
    pbd_cell example;
    uint64_t marked, bare; /* which of the first 64 columns hold those, and which integers */
} mark_evidence;

static void observe_marks(mark_evidence *seen, const pbd_sampled_row *row,
                          const pbd_table_layout *layout)
{
    const char *cursor = row->record.text;
    for (int64_t column = 0, value; cursor && !seen->mark; column++) {
        pbd_cell cell = pbd_next_cell(&cursor, row->record.end, &layout->dialect);
        uint64_t bit = column < 64 ? UINT64_C(1) << column : 0;
        if (column == layout->label_column || pbd_is_listed(cell, layout->dialect.na))
            continue;
        if (pbd_cell_integer(cell, &value)) {
            seen->bare |= bit;
        } else if (pbd_cell_has(cell, '.') || pbd_cell_has(cell, ',')) {
            seen->has_points |= pbd_cell_has(cell, '.');
            seen->mark = pbd_decimal_mark(cell);
            if (pbd_classify_cell(cell) != PBD_NUMBER)
                continue;
            seen->marked |= bit;
            seen->ambiguous++;
            seen->example = cell;
            seen->line = row->record.line;
        }
    }
}

static bool find_decimal(const pbd_sniffer *table, pbd_table_layout *layout, pbd_error *err)
{
    pbd_dialect *dialect = &layout->dialect;
    mark_evidence seen = {.mark = table->options->decimal};
    for (const pbd_sampled_row *row = table->body; row < table->end; row++)
        observe_marks(&seen, row, layout);
    layout->has_points = seen.has_points;
    dialect->grouping = seen.mark;
    dialect->decimal = seen.mark                                        ? seen.mark
                       : table->dialect->sep == ';' && !seen.has_points ? ','
                                                                        : '.';
    /* A column of 113, 2.157 and 0 is how a spreadsheet shows counts. */
    bool looks_grouped = !seen.mark && (seen.marked & seen.bare) && table->dialect->sep != ',' &&
                         (table->dialect->sep == ';' || seen.ambiguous >= PBD_SIGNIFICANT_COUNT);
    return !looks_grouped || pbd_fail_ambiguous_mark(seen.example, err) ||
           pbd_fail_at(err, "line %" PRId64, seen.line) || pbd_offer(err, "decimal=,") ||
           pbd_offer(err, "decimal=.");
}

static bool read_names(const pbd_sniffer *table, pbd_text *names, pbd_error *err)
{
    const pbd_record *record = &table->header->record;
    const char *cursor = record->text;
    for (int64_t column = 0; column < table->width; column++) {
        pbd_cell cell = pbd_cell_of("");
        if (cursor && (column || !pbd_lacks_corner(table, table->header)))
            cell = pbd_next_cell(&cursor, record->end, table->dialect);
        if (column == 0 || column == table->width - 1)
            cell = pbd_edge_label(cell);
        if (!pbd_label_from_cell(names, cell, err))
            return pbd_fail_at(err, "line %" PRId64, record->line);
    }
    return true;
}

/* Without a header, a column that is empty in every row is as likely a stray separator as one of
 * missing values. With --columns it counts as a column. Bars frame a table, and titles show that a
 * spreadsheet has padded it. */
static bool resolve_edge_columns(pbd_table_layout *layout, const pbd_sniffer *table, pbd_error *err)
{
    int64_t left = pbd_has_labels(layout) ? 0 : layout->dialect.indent, right = INT64_MAX;
    for (const pbd_sampled_row *row = table->body; row < table->end; row++)
        right = pbd_min(right, pbd_max(0, row->cells - table->width));
    if (table->header || table->titles || table->dialect->sep == '|' || left + right == 0)
        return true;
    layout->dialect.indent -= left;
    layout->width += left + right;
    layout->edge = right;
    int64_t first = 1 + (layout->label_column == 0);
    return table->options->columns ||
           pbd_fail(err, PBD_INVALID,
                    "line %" PRId64
                    ": the %s column is empty, so it may hold missing values or be a stray "
                    "separator",
                    table->body->record.line, left ? "first" : "last") ||
           pbd_offer(err, "columns=%" PRId64 "-", first) ||
           pbd_offer(err, "columns=%" PRId64 "-%" PRId64, first + left, left + table->width);
}

static bool may_be_logical(const pbd_sniffer *table, const pbd_table_layout *layout)
{
    bool has_values = false;
    for (const pbd_sampled_row *row = table->body; row < table->end; row++) {
        if (row->logicals)
            return true;
        has_values |= row->numbers > pbd_has_labels(layout);
    }
    return !has_values;
}

static bool find_labels(pbd_table_layout *layout, const pbd_sniffer *table, pbd_error *err)
{
    const pbd_read_options *options = table->options;
    layout->label_column = -1;
    if (options->label_column &&
        !pbd_find_column(layout, options->label_column, &layout->label_column, err))
        return false;
    if (options->label_column && options->labels == (layout->label_column ? PBD_YES : PBD_NO))
        return pbd_fail(err, PBD_USAGE, "--labels contradicts --label-column: give only that");
    return pbd_sniff_labels(table, &layout->label_column, err);
}

static bool interpret(pbd_table_layout *layout, const pbd_sample *sample,
                      const pbd_read_options *given, pbd_error *err)
{
    /* A column that is called by its name has a header. */
    pbd_read_options options = *given;
    int64_t first, last;
    if (options.label_column && !pbd_parse_range(pbd_cell_of(options.label_column), &first, &last))
        options.header = options.header ? options.header : PBD_YES;
    else if (options.label_column && first == 1 && !options.labels)
        options.labels = PBD_YES;
    pbd_sniffer table = {&options, sample->rows, sample->end, &sample->dialect,
                         .is_wide = sample->is_wide};
    if (!pbd_sniff_width(&table, err) || !pbd_sniff_header(&table, err))
        return false;
    layout->dialect = sample->dialect;
    layout->width = table.width;
    if ((table.header && !read_names(&table, &layout->names, err)) ||
        !find_labels(layout, &table, err))
        return false;

    layout->titles = table.titles;
    bool is_plain = !table.titles && !sample->dialect.indent;
    const pbd_sampled_row *top = table.header ? table.header
                                 : is_plain   ? sample->records
                                              : table.body;
    layout->top_offset = top->record.offset;
    layout->offset = table.header ? top->record.offset : sample->offset;
    layout->line = table.header ? top->record.line : sample->line;
    layout->body_offset = table.body->record.offset;
    layout->starts_with_text =
        layout->label_column == 0 || pbd_sniff_first_column(&table, table.body).is_text;
    layout->text_columns = table.usual->texts - (table.usual->first_kind == PBD_TEXT);
    layout->may_be_logical = may_be_logical(&table, layout);
    return resolve_edge_columns(layout, &table, err) && find_decimal(&table, layout, err);
}

/* Moves the layout's start and end to those of the rows that --rows names. */
static bool narrow_to_rows(pbd_table_layout *layout, const pbd_source *source, const char *range,
                           pbd_error *err)
{
    int64_t first, last, rows = 0;
    if (!pbd_parse_range(pbd_cell_of(range), &first, &last) || first < 1 || first > last)
        return pbd_fail(err, PBD_USAGE, "--rows takes a range from 1, such as 2-100 or 2-, not %s",
                        pbd_quote(pbd_cell_of(range)).text);
    const int64_t wanted = last == INT64_MAX ? first : last;
    pbd_scanner scanner = {source, &layout->dialect, layout->offset, source->size,
                           .line = layout->line};
    bool ok = true;
    for (pbd_record record; rows < wanted && !pbd_scanner_done(&scanner) &&
                            (ok = pbd_scan_record(&scanner, &record, err));)
        if (pbd_is_row(layout, &record, pbd_classify_record(&record, &layout->dialect)) &&
            ++rows == first && first > 1) {
            layout->offset = layout->top_offset = layout->body_offset = record.offset;
            layout->line = record.line;
        }
    pbd_buffer_free(scanner.buffer);
    layout->rows_before = first - 1;
    layout->end = last == INT64_MAX ? source->size : scanner.offset;
    return ok &&
           (rows == wanted || pbd_fail(err, PBD_USAGE, "--rows: the table has %" PRId64 " row%s",
                                       rows, rows == 1 ? "" : "s"));
}

bool pbd_layout_find(pbd_table_layout *layout, const pbd_source *source,
                     const pbd_read_options *options, pbd_error *err)
{
    *layout = (pbd_table_layout){.end = source->size,
                                 .keeps_empty = options->empty_rows,
                                 .trusts_quotes = options->quotes == PBD_YES};
    pbd_sample sample;
    bool ok =
        pbd_sample_take(&sample, source, options, err) && interpret(layout, &sample, options, err);
    pbd_sample_free(&sample);
    return ok && (!options->rows || narrow_to_rows(layout, source, options->rows, err));
}

bool pbd_layout_is(const pbd_text *text, bool has_header, bool has_labels)
{
    pbd_source source = {.memory = text->text, .size = (int64_t)text->size};
    pbd_table_layout layout;
    bool is_so = pbd_layout_find(&layout, &source, &(pbd_read_options){0}, &(pbd_error){0}) &&
                 (layout.names.size > 0) == has_header && pbd_has_labels(&layout) == has_labels;
    free(layout.names.text);
    return is_so;
}
