/* Each check is a pass over the file, and is false if it has found something. */
#include "formats/table/survey.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/table/advice.h"
#include "formats/table/row_index.h"
#include "formats/table/sample.h"
#include "formats/table/selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* With this many of one kind of cell to each of another, a column is of the first kind. */
enum { MOSTLY = 4, MOST_NA_WORDS = 8 };

typedef struct {
    int64_t numbers;
    int64_t words;       /* without digits, so that taking them for missing values loses nothing */
    int64_t codes;       /* text with digits, as "s12" or "1;1;1" */
    int64_t numerals;    /* as "5%" or "1.2.3" */
    int64_t changes;     /* of a cell from the one above */
    uint64_t last, word; /* hashes */
    bool has_text, has_many; /* of different words */
    bool counts_rest;        /* its last cell is the number of columns after it */
} column_census;

typedef struct {
    const pbd_source *source;
    const pbd_read_options *options;
    pbd_table_layout layout;
    pbd_selection selection;
    column_census *columns;
    int64_t rows, first, last; /* from 1: those that are no notes lie from `first` to `last` */
    bool has_sure_notes, has_damage, has_text_column;
    pbd_error na; /* the list for --na, as its message */
    int na_words;
} table_survey;

typedef void record_visitor(void *arg, const pbd_record *record, const pbd_dialect *dialect);

static bool visit_records(pbd_scanner scanner, record_visitor *visit, void *arg, pbd_error *err)
{
    bool ok = true;
    for (pbd_record record;
         !pbd_scanner_done(&scanner) && (ok = pbd_scan_record(&scanner, &record, err));)
        visit(arg, &record, scanner.dialect);
    pbd_buffer_free(scanner.buffer);
    return ok;
}

/* What the lines show, before anything is known of their cells. */
typedef struct {
    int64_t skip;
    bool is_foreign; /* one is not UTF-8 */
    char mark;       /* what the first line of prose that has one starts with */
    int64_t marked, others;
    bool is_below, marks_rows; /* another line is above one with the mark; and that has numbers */
} line_survey;

static void observe_line(void *arg, const pbd_record *record, const pbd_dialect *dialect)
{
    line_survey *lines = arg;
    pbd_cell line = {record->text, record->end, 0};
    if (record->line <= lines->skip || pbd_classify_record(record, dialect) != PBD_ROW)
        return;
    lines->is_foreign = lines->is_foreign || !pbd_check_utf8(line, &(pbd_error){0});
    if (!*line.text || !strchr("!%/@*", *line.text) || (lines->mark && lines->mark != *line.text)) {
        lines->others++;
        return;
    }
    pbd_sampled_row row = {.record = *record};
    pbd_row_profile(&row, dialect);
    bool is_like_row = row.numbers && row.texts <= 1;
    lines->mark = *line.text;
    lines->marked += !is_like_row;
    lines->is_below |= lines->others > 0;
    lines->marks_rows |= is_like_row && (lines->others || !lines->marked);
}

/* A line break outside every quoted cell is between two quotes that do not belong together. */
static void find_stray_quotes(void *has_stray, const pbd_record *record, const pbd_dialect *dialect)
{
    if (!memchr(record->text, dialect->newline, (size_t)(record->end - record->text)))
        return;
    for (const char *cursor = record->text; cursor;) {
        pbd_cell cell = pbd_next_cell(&cursor, record->end, dialect);
        *(bool *)has_stray |= !cell.escape && pbd_cell_has(cell, dialect->newline);
    }
}

static bool check_lines(const pbd_source *source, const pbd_read_options *options, pbd_error *found)
{
    char start[2] = "";
    if (!options->encoding && source->size > 1 && pbd_source_read(source, 0, start, 2, found) &&
        (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0))
        return pbd_offer(found, "encoding=utf-16");
    pbd_read_options unquoted = *options;
    unquoted.quotes = PBD_NO;
    pbd_sample sample;
    line_survey lines = {.skip = options->skip};
    pbd_scanner scanner = {source, &sample.dialect, .limit = source->size, .line = 1};
    bool ok = pbd_sample_take(&sample, source, &unquoted, &(pbd_error){0}) &&
              visit_records(scanner, observe_line, &lines, &(pbd_error){0});
    pbd_sample_free(&sample);
    if (!ok)
        return true;
    if (lines.is_foreign && !options->encoding)
        return pbd_offer(found, "encoding=windows-1252");
    /* One line at the top is a title, or the header. */
    if (!options->comment && lines.marked > !lines.is_below && !lines.marks_rows)
        return pbd_offer(found, "comment=%c", lines.mark);
    sample.dialect.is_unquoted = false;
    bool has_stray = false;
    return options->quotes ||
           (visit_records(scanner, find_stray_quotes, &has_stray, &(pbd_error){0}) && !has_stray) ||
           pbd_offer(found, "quote=none");
}

static uint64_t hash_of(pbd_cell cell)
{
    return XXH3_64bits(cell.text, (size_t)(cell.end - cell.text));
}

static void count_cell(column_census *column, pbd_cell cell, pbd_cell_kind kind)
{
    column->has_text |= kind == PBD_TEXT;
    if (kind <= PBD_NUMBER) {
        column->numbers += kind == PBD_NUMBER;
    } else if (pbd_may_be_na(cell)) {
        column->has_many |= column->words++ && column->word != hash_of(cell);
        column->word = hash_of(cell);
    } else {
        /* With --quote none, a number in quotes is still no text. */
        ++*(kind == PBD_TEXT && *cell.text != '"' ? &column->codes : &column->numerals);
    }
}

typedef struct {
    int64_t cells, used, values, gaps;
    int64_t words, repeats; /* and those that are the word before them again */
    bool has_text;
} row_census;

static row_census count_row(table_survey *survey, const pbd_record *record)
{
    const pbd_table_layout *layout = &survey->layout;
    const char *cursor = record->text + pbd_min(layout->dialect.indent, record->end - record->text);
    row_census row = {0};
    for (uint64_t word = 0; cursor; row.cells++) {
        pbd_cell cell = pbd_next_cell(&cursor, record->end, &layout->dialect);
        pbd_cell_kind kind = pbd_kind_of(cell, &layout->dialect);
        uint64_t hash = hash_of(cell);
        bool is_inside = row.cells < layout->width;
        bool is_read = is_inside && survey->selection.places[row.cells] >= 0;
        if (is_inside) {
            column_census *column = &survey->columns[row.cells];
            int64_t value;
            column->changes += survey->rows && column->last != hash;
            column->last = hash;
            column->counts_rest = !column->changes && pbd_cell_integer(cell, &value) &&
                                  value == layout->width - 1 - row.cells;
            if (is_read)
                count_cell(column, cell, kind);
        }
        row.used = kind == PBD_EMPTY ? row.used : row.cells + 1;
        if (kind == PBD_EMPTY) {
            row.gaps += is_read;
        } else if (kind != PBD_TEXT && (kind != PBD_NUMERAL || !pbd_may_be_na(cell))) {
            row.values += is_read || !is_inside;
        } else if (row.cells || !layout->starts_with_text) {
            row.has_text |= is_read && kind == PBD_TEXT;
            row.repeats += row.words++ && word == hash;
            word = hash;
        }
    }
    return row;
}

/* A note is a row that has words where it should have numbers: units, or a footer. One that has
 * the same word throughout may as well be a row of missing values. */
static void observe_row(void *arg, const pbd_record *record, const pbd_dialect *dialect)
{
    table_survey *survey = arg;
    const pbd_table_layout *layout = &survey->layout;
    if (!pbd_is_row(layout, record, pbd_classify_record(record, dialect)))
        return;
    row_census row = count_row(survey, record);
    bool is_ragged = row.cells < layout->width - layout->edge || row.used > layout->width;
    int64_t odd_words = row.words - layout->text_columns;
    bool is_note = is_ragged
                       ? !row.values || (odd_words > 0 && row.values < survey->selection.count)
                       : !row.values && odd_words > 0;
    survey->rows++;
    survey->has_damage |= is_ragged && !is_note;
    survey->has_sure_notes |=
        is_note && (is_ragged || row.repeats + 1 < odd_words ||
                    (odd_words > 0 && row.has_text && row.gaps && !pbd_has_labels(layout)));
    if (!is_note) {
        survey->first = survey->first ? survey->first : survey->rows;
        survey->last = survey->rows;
    }
}

static bool visit_rows(table_survey *survey, record_visitor *visit)
{
    const pbd_table_layout *layout = &survey->layout;
    return visit_records((pbd_scanner){survey->source, &layout->dialect, layout->offset,
                                       layout->end, .line = layout->line},
                         visit, survey, &(pbd_error){0});
}

static bool is_text(const table_survey *survey, int64_t index)
{
    const column_census *column = &survey->columns[index];
    if (!column->numbers)
        return column->has_text && column->words + column->codes > column->numerals;
    /* In a table without text, one code is a slip of the hand. */
    return (column->codes > !survey->has_text_column &&
            MOSTLY * column->codes >= column->numbers) ||
           (column->has_many && column->words > MOSTLY * column->numbers);
}

static void gather_na(void *arg, const pbd_record *record, const pbd_dialect *dialect)
{
    table_survey *survey = arg;
    if (!pbd_is_row(&survey->layout, record, pbd_classify_record(record, dialect)))
        return;
    const char *cursor = record->text + pbd_min(dialect->indent, record->end - record->text);
    for (int64_t column = 0; cursor && column < survey->layout.width; column++) {
        pbd_cell cell = pbd_next_cell(&cursor, record->end, dialect);
        if (survey->columns[column].words && survey->na_words <= MOST_NA_WORDS &&
            !is_text(survey, column) && pbd_kind_of(cell, dialect) > PBD_NUMBER &&
            !pbd_is_listed(cell, survey->na.message)) {
            pbd_list_append(&survey->na, cell);
            survey->na_words++;
        }
    }
}

/* The column of text that best tells the rows apart. Labels stay unless they are all the same. */
static int64_t choose_labels(const table_survey *survey)
{
    int64_t best = survey->layout.label_column;
    if (best >= 0 && (survey->columns[best].changes || survey->options->label_column))
        return best;
    for (int64_t column = 0; column < survey->layout.width; column++)
        if (is_text(survey, column) &&
            (best < 0 || survey->columns[column].changes > survey->columns[best].changes))
            best = column;
    return best;
}

/* A column with one value throughout describes the table, and not its rows, if it stands before the
 * labels or counts the columns after it. */
static bool describes_table(const table_survey *survey, int64_t column, int64_t labels)
{
    const column_census *census = &survey->columns[column];
    return !census->changes && labels > 0 &&
           (column < labels ? survey->rows > 1 : column == labels + 1 && census->counts_rest);
}

static void offer_columns(const table_survey *survey, bool keeps_all, pbd_error *found)
{
    const pbd_table_layout *layout = &survey->layout;
    int64_t labels = choose_labels(survey), count = survey->selection.count, kept = 0;
    int64_t *columns = pbd_new(count, sizeof *columns, &(pbd_error){0});
    if (!columns)
        return;
    for (int64_t column = 0; column < layout->width; column++)
        if (survey->selection.places[column] >= 0)
            columns[survey->selection.places[column]] = column;
    for (int64_t i = 0; i < count; i++)
        if (!is_text(survey, columns[i]) &&
            (keeps_all || !describes_table(survey, columns[i], labels)))
            columns[kept++] = columns[i];
    pbd_error offer = {0};
    if (labels > 0) {
        pbd_error_append(&offer, "labels=\tlabel-column=");
        pbd_name_column(&offer, layout, labels);
    } else if (layout->label_column < 0) {
        pbd_error_append(&offer, "labels=yes");
    }
    if (survey->options->columns || kept < layout->width - 1) {
        pbd_error_append(&offer, "\tcolumns=");
        pbd_list_columns(&offer, layout, columns, kept);
    }
    if (kept)
        pbd_offer(found, "%s", offer.message);
    free(columns);
}

static bool check_columns(table_survey *survey, pbd_error *found)
{
    const pbd_table_layout *layout = &survey->layout;
    for (int64_t column = 0; column < layout->width; column++)
        survey->has_text_column |= !survey->columns[column].numbers && is_text(survey, column);
    bool has_text = false, has_words = false, has_damage = false;
    for (int64_t column = 0; column < layout->width; column++) {
        const column_census *census = &survey->columns[column];
        has_text |= is_text(survey, column);
        has_words |= !is_text(survey, column) && census->words;
        has_damage |= !is_text(survey, column) && census->codes + census->numerals;
    }
    if (has_damage) {
        pbd_error_append(found, ": mend it, or leave it out with --na or --columns");
    } else if (has_words) {
        pbd_error_append(&survey->na, "%s", survey->options->na ? survey->options->na : "");
        if (visit_rows(survey, gather_na) && survey->na_words <= MOST_NA_WORDS)
            pbd_offer(found, "na=%s", survey->na.message);
    } else if (has_text) {
        offer_columns(survey, false, found);
        offer_columns(survey, true, found);
    }
    if (survey->columns->has_text && !is_text(survey, 0) && !pbd_has_labels(layout) &&
        !survey->options->labels)
        pbd_offer(found, "labels=yes");
    return !has_text && !has_words && !has_damage;
}

static bool check_rows(table_survey *survey, pbd_error *found)
{
    if (!visit_rows(survey, observe_row) || survey->has_damage || !survey->first)
        return true;
    bool ok = !survey->has_sure_notes && check_columns(survey, found);
    if (survey->first > 1 || survey->last < survey->rows) {
        int64_t before = survey->layout.rows_before;
        bool is_open = survey->last == survey->rows && survey->layout.end == survey->source->size;
        /* A precision of 0 prints nothing for 0. */
        return pbd_offer(found, "rows=%" PRId64 "-%.0" PRId64, before + survey->first,
                         is_open ? 0 : before + survey->last);
    }
    return ok;
}

bool pbd_survey(const pbd_source *source, const pbd_read_options *options, pbd_error *found)
{
    if (!check_lines(source, options, found))
        return false;
    table_survey survey = {.source = source, .options = options};
    pbd_error ignored;
    bool ok = !pbd_layout_find(&survey.layout, source, options, &ignored) ||
              !pbd_select(&survey.selection, &survey.layout, options->columns, &ignored) ||
              !(survey.columns = pbd_new(survey.layout.width, sizeof *survey.columns, &ignored)) ||
              check_rows(&survey, found);
    free(survey.columns);
    free(survey.selection.places);
    free(survey.layout.names.text);
    return ok;
}
