#include "formats/table/layout.h"

#include "base/arithmetic.h"
#include "formats/table/survey.h"

#include <inttypes.h>
#include <stdlib.h>

static bool ask_about_labels(const pbd_row *row, const char *column, const char *name,
                             pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID,
                    "line %" PRId64 ": %s%s seems to number the rows, so it may be their "
                    "labels or data: give --labels yes or --labels no",
                    row->record.line, column, name);
}

static pbd_cell second_cell(const pbd_survey *table, const pbd_row *row)
{
    const char *cursor = row->record.text;
    pbd_next_cell(&cursor, row->record.end, table->sep);
    return cursor ? pbd_next_cell(&cursor, row->record.end, table->sep) : pbd_cell_of("");
}

/* A frame may have two rows of names, or keep an index or an id beside its row names. */
static bool check_second_level(const pbd_survey *table, pbd_error *err)
{
    const pbd_row *header = table->header, *row = table->body;
    if (header->first_kind != PBD_EMPTY)
        return true;
    if (row->first_kind == PBD_EMPTY && !row->first.escape)
        return pbd_fail(err, PBD_INVALID,
                        "line %" PRId64
                        ": the row has no label, so it may be a second header: give --skip %" PRId64
                        " if it is, or --labels yes",
                        row->record.line, header->record.line);
    pbd_cell name = second_cell(table, header);
    bool is_index = !table->options->columns && table->width > 2 &&
                    !pbd_quoted_apart(name, header->first) &&
                    (pbd_cell_is_empty(name) || pbd_names_rows(name));
    for (int64_t value; is_index && row < table->end; row++)
        is_index = pbd_cell_integer(second_cell(table, row), &value);
    return !is_index || pbd_fail(err, PBD_INVALID,
                                 "line %" PRId64 ": column 2, %s, seems to name the rows too: give "
                                 "--columns 3- to leave it out, or --columns 2-",
                                 header->record.line, pbd_quote(name).text);
}

static bool find_labels(const pbd_survey *table, bool *has_labels, pbd_error *err)
{
    static const char *const indices_of_results[] = {"i", "query", NULL};
    const pbd_row *header = table->header;
    *has_labels = table->options->labels == PBD_YES;
    if (table->options->labels || table->width == 1)
        return true;
    pbd_first_column column = pbd_survey_first_column(table, table->body);
    *has_labels = column.is_text ||
                  (header && (pbd_lacks_corner(table, header) || header->first_kind == PBD_EMPTY));
    if (!*has_labels && !header && !table->options->columns && column.counts &&
        column.rows >= PBD_TELLING_COUNT && !pbd_has_integers(table, table->body, 1))
        return ask_about_labels(table->body, "the first column", "", err);
    if (*has_labels)
        return !header || check_second_level(table, err);
    if (!header || pbd_starts_quoted(table, header))
        return true;
    bool is_named =
        pbd_names_rows(header->first) && column.integers && column.integers == column.numbers;
    bool may_be_prose = header == table->body->comment && table->sep == ' ';
    *has_labels = is_named && !column.repeats_integer && (column.counts || !may_be_prose);
    bool is_doubtful = is_named ||
                       (column.has_leading_zeros && column.integers == column.numbers) ||
                       (column.counts && column.rows >= PBD_TELLING_COUNT &&
                        !pbd_cell_among(header->first, indices_of_results));
    if (*has_labels || !is_doubtful || table->options->columns)
        return true;
    return ask_about_labels(header, "the column ", pbd_quote(header->first).text, err);
}

/* What the numbers show of their decimal mark. The first that only one mark explains settles it. */
typedef struct {
    char mark;
    bool has_points;
    int64_t doubtful, line; /* numbers such as 1.234, and where the last one is */
    pbd_cell example;
    uint64_t marked, bare; /* which of the first 64 columns hold those, and which integers */
} marks;

static void observe_marks(marks *seen, const pbd_row *row, char sep, bool has_labels)
{
    const char *cursor = row->record.text;
    for (int64_t column = 0, value; cursor && !seen->mark; column++) {
        pbd_cell cell = pbd_next_cell(&cursor, row->record.end, sep);
        uint64_t bit = column < 64 ? UINT64_C(1) << column : 0;
        if (column < has_labels)
            continue;
        if (pbd_cell_integer(cell, &value)) {
            seen->bare |= bit;
        } else if (pbd_cell_has(cell, '.') || pbd_cell_has(cell, ',')) {
            seen->has_points |= pbd_cell_has(cell, '.');
            seen->mark = pbd_decimal_mark(cell);
            if (pbd_classify_cell(cell) != PBD_NUMBER)
                continue;
            seen->marked |= bit;
            seen->doubtful++;
            seen->example = cell;
            seen->line = row->record.line;
        }
    }
}

static bool find_decimal(const pbd_survey *table, bool has_labels, pbd_dialect *dialect,
                         pbd_error *err)
{
    marks seen = {.mark = table->options->decimal};
    for (const pbd_row *row = table->body; row < table->end; row++)
        observe_marks(&seen, row, table->sep, has_labels);
    dialect->grouping = seen.mark;
    dialect->decimal = seen.mark ? seen.mark : table->sep == ';' && !seen.has_points ? ',' : '.';
    /* A column of 113, 2.157 and 0 is how a spreadsheet shows counts. */
    bool looks_grouped = !seen.mark && (seen.marked & seen.bare) && table->sep != ',' &&
                         (table->sep == ';' || seen.doubtful >= PBD_TELLING_COUNT);
    return !looks_grouped || pbd_doubt_mark(seen.example, err) ||
           pbd_fail_at(err, "line %" PRId64, seen.line);
}

static bool read_names(const pbd_survey *table, pbd_text *names, pbd_error *err)
{
    const pbd_record *record = &table->header->record;
    const char *cursor = record->text;
    for (int64_t column = 0; column < table->width; column++) {
        pbd_cell cell = pbd_cell_of("");
        if (cursor && (column || !pbd_lacks_corner(table, table->header)))
            cell = pbd_next_cell(&cursor, record->end, table->sep);
        if (!pbd_label_from_cell(names, cell, err))
            return pbd_fail_at(err, "line %" PRId64, record->line);
    }
    return true;
}

/* Without a header, a column that is empty in every row is as likely a stray separator as one of
 * missing values. With --columns it counts as a column. Bars frame a table, and titles show that a
 * spreadsheet has padded it. */
static bool settle_edges(pbd_layout *layout, const pbd_survey *table, pbd_error *err)
{
    int64_t left = layout->has_labels ? 0 : layout->dialect.margin, right = INT64_MAX;
    for (const pbd_row *row = table->body; row < table->end; row++)
        right = pbd_min(right, pbd_max(0, row->cells - table->width));
    if (table->header || table->titles || table->sep == '|' || left + right == 0)
        return true;
    layout->dialect.margin -= left;
    layout->width += left + right;
    layout->edge = right;
    int64_t first = 1 + layout->has_labels;
    return table->options->columns ||
           pbd_fail(err, PBD_INVALID,
                    "line %" PRId64
                    ": the %s column is empty, so it may hold missing values or be a stray "
                    "separator: give --columns %" PRId64 "- to keep it, or --columns %" PRId64
                    "-%" PRId64,
                    table->body->record.line, left ? "first" : "last", first, first + left,
                    left + table->width);
}

static bool interpret(pbd_layout *layout, const pbd_sample *sample, const pbd_read_options *options,
                      pbd_error *err)
{
    pbd_survey table = {options, sample->rows, sample->end, .sep = sample->dialect.sep};
    if (!pbd_survey_measure(&table, err) || !pbd_survey_find_header(&table, err) ||
        !find_labels(&table, &layout->has_labels, err))
        return false;
    layout->dialect = sample->dialect;

    layout->width = table.width;
    layout->titles = table.titles;
    bool is_plain = !table.titles && !sample->dialect.margin;
    const pbd_row *top = table.header ? table.header : is_plain ? sample->records : table.body;
    layout->offset = top->record.offset;
    layout->line = top->record.line;
    layout->body_offset = table.body->record.offset;
    for (const pbd_row *row = table.body; row < table.end; row++)
        layout->has_gaps |= row->filled < table.width;
    return settle_edges(layout, &table, err) &&
           find_decimal(&table, layout->has_labels, &layout->dialect, err) &&
           (!table.header || read_names(&table, &layout->names, err));
}

bool pbd_layout_find(pbd_layout *layout, const pbd_source *source, const pbd_read_options *options,
                     pbd_error *err)
{
    *layout = (pbd_layout){.keeps_empty = options->empty_rows};
    pbd_sample sample;
    bool ok =
        pbd_sample_take(&sample, source, options, err) && interpret(layout, &sample, options, err);
    pbd_sample_free(&sample);
    return ok;
}

bool pbd_layout_is(const pbd_text *text, bool has_header, bool has_labels)
{
    pbd_source source = {.memory = text->text, .size = (int64_t)text->size};
    pbd_layout layout;
    bool is_so = pbd_layout_find(&layout, &source, &(pbd_read_options){0}, &(pbd_error){0}) &&
                 (layout.names.size > 0) == has_header && layout.has_labels == has_labels;
    free(layout.names.text);
    return is_so;
}
