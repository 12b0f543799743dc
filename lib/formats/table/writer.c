/* Writes CSV and TSV: a matrix, a triangle or a list of pairs, which several threads print. The
 * first rows are tried on the reader's sniffer, and marked harmlessly if it would misread them. */
#include "formats/table/reader.h"

#include "array/elements.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/table/clustering.h"
#include "formats/table/label_cells.h"
#include "formats/table/layout.h"
#include "formats/table/sniffer.h"
#include "formats/text/numbers.h"
#include "formats/text/printing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TASK_ELEMENTS = 16 * PBD_KIB, LARGEST_SAMPLE = 512 * PBD_KIB };

typedef struct {
    pbd_write_options options;
    char sep;
    int64_t columns;
    int64_t dropped;           /* 1 where a triangle has no first row and no last column */
    pbd_label_cells labels[2]; /* of rows and columns, or of the two sets of points */
    /* Two harmless signs that the top row and the first column are data, where that is unclear. */
    bool quotes_name;
    int64_t padded_row; /* whose first number gets a 0 after its decimals; or -1 */
    pbd_text sample;    /* the first elements, which are held back until all have come */
} table_output;

/* A column called "id" is data if its name is quoted where another name, or the corner, is not.
 * Failing that, or if it has a blank that could explain the quotes, it needs an apostrophe. */
static bool are_all_quoted(const table_output *out)
{
    const pbd_label_cells *names = &out->labels[1];
    for (int64_t column = out->quotes_name; column < out->columns; column++)
        if (names->text.text[names->starts[column]] != '"')
            return false;
    return !out->labels[0].starts && out->columns > 1;
}

static char *print_names(char *to, const table_output *out)
{
    const pbd_label_cells *names = &out->labels[1];
    bool marks_data = are_all_quoted(out);
    if (out->labels[0].starts)
        *to++ = out->sep;
    for (int64_t column = 0; column < out->columns - out->dropped; column++) {
        const char *text = names->text.text + names->starts[column];
        const char *end = names->text.text + names->starts[column + 1] - 1;
        bool is_quoted = *text == '"', adds_quotes = !column && out->quotes_name && !is_quoted;
        bool is_edge = column ? column == out->columns - 1 : !out->labels[0].starts;
        bool is_empty = is_quoted && end - text == 2;
        if (adds_quotes) {
            *to++ = '"';
        } else if ((is_edge && is_empty) ||
                   (is_quoted && (marks_data || memchr(text, ' ', (size_t)(end - text))) &&
                    pbd_names_rows((pbd_cell){text + 1, end - 1, 0}))) {
            to = stpcpy(to, "\"'");
            text++;
        }
        to = mempcpy(to, text, (size_t)(end - text));
        if (adds_quotes)
            *to++ = '"';
        *to++ = out->sep;
    }
    to[-1] = '\n';
    return to;
}

static bool print_header(const pbd_writer *writer, pbd_text *text, pbd_error *err)
{
    const table_output *out = writer->state;
    const pbd_label_cells *names = &out->labels[1];
    char sep = writer->format->sep;
    if (!pbd_text_grow(text,
                       names->text.size + (size_t)(names->starts ? out->columns : 0) +
                           sizeof "query,neighbour,distance\n",
                       err))
        return false;
    char *to = text->text;
    if (pbd_array_lists_pairs(writer->array)) {
        to += writer->array->content == PBD_TRIPLES
                  ? sprintf(to, "i%cj%cvalue\n", sep, sep)
                  : sprintf(to, "query%cneighbour%cdistance\n", sep, sep);
    } else if (names->starts && out->columns > out->dropped) {
        to = print_names(to, out);
    }
    text->size = (size_t)(to - text->text);
    return true;
}

static bool write_header(pbd_writer *writer, pbd_error *err)
{
    pbd_text text = {0};
    bool ok = print_header(writer, &text, err) &&
              pbd_sink_write(&writer->sink, text.text, text.size, err);
    free(text.text);
    return ok;
}

static bool check_shape(const pbd_array *array, const pbd_write_options *options, pbd_error *err)
{
    if (array->ndim > 2)
        return pbd_fail(
            err, PBD_USAGE,
            "text holds two dimensions, and this array is %s: write it with -o FILE.npy",
            pbd_shape(array).text);
    if (options->lower && (array->ndim != 2 || array->dims[0].length != array->dims[1].length))
        return pbd_fail(err, PBD_USAGE, "the form \"lower\" needs a square matrix, and this is %s",
                        pbd_shape(array).text);
    if (array->ndim == 2 && array->order != PBD_ROW_MAJOR && array->dims[0].length > 1 &&
        array->dims[1].length > 1)
        return pbd_fail(err, PBD_INVALID, "text takes its elements row by row");
    return true;
}

static bool open_table(pbd_writer *writer, const pbd_write_options *options, pbd_error *err)
{
    const pbd_array *array = writer->array;
    if (!check_shape(array, options, err))
        return false;
    table_output *out = writer->state = pbd_new(1, sizeof *out, err);
    if (!out)
        return false;
    out->options = *options;
    out->sep = writer->format->sep;
    out->columns = array->ndim == 2 ? array->dims[1].length : 1;
    out->dropped = options->lower && !options->diag && !options->upper;
    pbd_dim points[2];
    if (pbd_array_lists_pairs(array) && !pbd_points_named(array, points, err))
        return false;
    const pbd_dim merges[] = {array->dims[0], pbd_tree_columns()};
    const pbd_dim *dims = pbd_array_lists_pairs(array) ? points
                          : array->content == PBD_TREE ? merges
                                                       : array->dims;
    for (int d = 0; d < array->ndim; d++)
        if (!pbd_label_cells_make(&out->labels[d], &dims[d], out->sep, writer->sink.is_terminal,
                                  err))
            return false;
    out->padded_row = -1;
    return pbd_array_count(array) > 0 || write_header(writer, err);
}

/* The index of a point, from column `side` of a list of pairs. It is -1 if there is none. */
static int64_t point_at(const pbd_writer *writer, int64_t side, const void *element)
{
    int64_t index;
    return pbd_convert(&index, PBD_I64, element, writer->array->type, 1) &&
                   index < writer->array->points[side].length
               ? index
               : -1;
}

typedef struct {
    pbd_writer *writer;
    const char *elements;
    int64_t position, count, per_task;
} print_request;

/* Some elements, and the place of the first in the table. */
typedef struct {
    const char *elements;
    int count;
    int64_t row, column;
} cell_run;

static char *print_cell(char *to, const table_output *out, int64_t row, int64_t column,
                        const pbd_printed *number)
{
    int64_t last = out->columns - 1 - out->dropped;
    if (row < out->dropped || column > last)
        return to;
    if (column == 0) {
        char *label = to;
        to = pbd_append_label(to, &out->labels[0], row);
        if (row == 0 && !out->labels[1].starts && to - label == 3 && *label == '"')
            to = label + sprintf(label, "\"'\"%c", out->sep);
    }
    char *digits = to;
    if (!out->options.lower || column < row ||
        (column == row ? out->options.diag : out->options.upper))
        to = pbd_append_number(to, number);
    if (column == 0 && row == out->padded_row && !memchr(digits, 'e', (size_t)(to - digits)))
        to = stpcpy(to, memchr(digits, '.', (size_t)(to - digits)) ? "0" : ".0");
    *to++ = column == last ? '\n' : out->sep;
    return to;
}

static char *print_cells(char *to, const pbd_writer *writer, cell_run part)
{
    const table_output *out = writer->state;
    int64_t columns = out->columns;
    char sep = out->sep;
    /* Most cells are a number and a separator, whatever their place. */
    int64_t first_plain =
        out->options.lower ? columns : out->labels[0].starts || part.row <= out->padded_row;
    pbd_printed_batch numbers;
    pbd_clustering_batch renumbered;
    if (pbd_array_is_clustering(writer->array))
        part.elements = pbd_clustering_as_text(&renumbered, writer->array, part.column,
                                               part.elements, part.count);
    pbd_print_numbers(&numbers, writer->array->type, part.elements, part.count);
    for (int i = 0; i < part.count; i++) {
        if (part.column < first_plain) {
            to = print_cell(to, out, part.row, part.column, &numbers.at[i]);
        } else {
            to = pbd_append_number(to, &numbers.at[i]);
            *to++ = part.column + 1 == columns ? '\n' : sep;
        }
        part.row += ++part.column == columns;
        part.column = part.column == columns ? 0 : part.column;
    }
    return to;
}

/* Rows of i, j and a value. NULL if one names no point. A query may lack neighbours, and then the
 * whole row is NaN. */
static char *print_pairs(char *to, const pbd_writer *writer, cell_run part)
{
    const table_output *out = writer->state;
    pbd_type type = writer->array->type;
    double values[PBD_BATCH];
    int64_t points[PBD_BATCH];
    pbd_printed_batch numbers, ordinals;
    pbd_convert(values, PBD_F64, part.elements, type, part.count);
    for (int i = 0, side = (int)part.column; i < part.count; i++, side = side == 2 ? 0 : side + 1)
        points[i] =
            side < 2 ? 1 + point_at(writer, side, part.elements + i * pbd_type_size(type)) : 1;
    pbd_print_numbers(&numbers, type, part.elements, part.count);
    pbd_print_numbers(&ordinals, PBD_I64, points, part.count);
    for (int i = 0, side = (int)part.column; i < part.count; i++, side = side == 2 ? 0 : side + 1) {
        if (writer->array->content == PBD_NEIGHBOURS && isnan(values[i]))
            continue;
        if (points[i] < 1)
            return NULL;
        if (side < 2 && out->labels[side].starts) {
            to = pbd_append_label(to, &out->labels[side], points[i] - 1);
        } else {
            to = pbd_append_number(to, side < 2 ? &ordinals.at[i] : &numbers.at[i]);
            *to++ = side < 2 ? out->sep : '\n';
        }
    }
    return to;
}

/* Appends one chunk of the elements to the text in `workspace`. */
static bool print_chunk(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    const print_request *work = arg;
    const pbd_writer *writer = work->writer;
    const table_output *out = writer->state;
    pbd_text *text = workspace;
    bool lists_pairs = pbd_array_lists_pairs(writer->array);
    size_t labels = out->labels[0].longest + (lists_pairs ? out->labels[1].longest : 0);
    int64_t end = pbd_min((index + 1) * work->per_task, work->count);
    int64_t step = pbd_max(1, pbd_min(PBD_BATCH, PBD_MIB / (int64_t)(labels + 1)));
    for (int64_t at = index * work->per_task; at < end; at += step) {
        cell_run part = {work->elements + at * pbd_type_size(writer->array->type),
                         (int)pbd_min(step, end - at), (work->position + at) / out->columns,
                         (work->position + at) % out->columns};
        if (!pbd_text_reserve(
                text, (size_t)part.count * (PBD_LONGEST_NUMBER + sizeof ".0" + labels), err))
            return false;
        char *to = (lists_pairs ? print_pairs : print_cells)(text->text + text->size, writer, part);
        if (!to)
            return pbd_fail(err, PBD_INVALID, "a triple from number %" PRId64 " on names no point",
                            part.row + 1);
        text->size = (size_t)(to - text->text);
    }
    return true;
}

static double value_at(const pbd_writer *writer, const char *elements, int64_t index)
{
    double value;
    pbd_type type = writer->array->type;
    pbd_convert(&value, PBD_F64, elements + index * pbd_type_size(type), type, 1);
    return value;
}

/* Asks the reader what it would make of the first rows. */
static bool reads_back(pbd_writer *writer, const char *elements, int64_t count)
{
    const table_output *out = writer->state;
    print_request work = {writer, elements, 0, count, .per_task = count};
    pbd_text text = {0};
    pbd_error ignored;
    bool is_clear =
        print_header(writer, &text, &ignored) && print_chunk(&work, 0, &text, &ignored) &&
        pbd_layout_is(&text, out->labels[1].starts != NULL, out->labels[0].starts != NULL);
    free(text.text);
    return is_clear;
}

/* Whether the first row is whole numbers or in order, as a header of numbers is. Only years repeat
 * there. */
static bool is_regular(const pbd_writer *writer, const char *elements)
{
    const table_output *out = writer->state;
    double last = value_at(writer, elements, 0);
    bool is_whole = last == trunc(last), rises = true, falls = true;
    for (int64_t column = 1; column < out->columns && (is_whole || rises || falls); column++) {
        double value = value_at(writer, elements, column);
        is_whole &= value == trunc(value) && (value != last || pbd_is_year(value));
        rises &= value > last;
        falls &= value < last;
        last = value;
    }
    return is_whole || rises || falls;
}

/* How many elements are tried on the reader. The shape alone decides, so the text does not depend
 * on the pieces in which they come. */
static int64_t sample_size(const pbd_array *array)
{
    int64_t columns = array->ndim == 2 ? pbd_max(1, array->dims[1].length) : 1;
    int64_t rows =
        pbd_min(PBD_SAMPLE_RECORDS, pbd_max(PBD_FEWEST_RECORDS, PBD_SAMPLE_BYTES / 2 / columns));
    return pbd_min(pbd_min(rows, LARGEST_SAMPLE / columns) * columns, pbd_array_count(array));
}

/* If the reader would take data for a header or for labels, this quotes the first name, or else
 * gives the first number a needless decimal. */
static void disambiguate(pbd_writer *writer, const char *elements, int64_t count)
{
    table_output *out = writer->state;
    int64_t rows = count / out->columns;
    if (rows < 1 || writer->array->type == PBD_BOOL || out->options.lower ||
        pbd_array_lists_pairs(writer->array))
        return;
    double first = value_at(writer, elements, 0);
    bool has_bare_header = out->labels[1].starts && !out->labels[0].starts;
    double below = rows > 1 ? value_at(writer, elements, out->columns) : first;
    bool may_count = !out->labels[1].starts &&
                     (out->columns <= 2 || below == first + 1 || is_regular(writer, elements));
    if (!(has_bare_header || may_count || writer->format->sep != ',') ||
        reads_back(writer, elements, rows * out->columns))
        return;
    out->quotes_name = has_bare_header;
    if (out->quotes_name && reads_back(writer, elements, rows * out->columns))
        return;
    for (int64_t row = rows - 1; row >= 0; row--)
        if (isfinite(value_at(writer, elements, row * out->columns)))
            out->padded_row = row;
}

static bool print_elements(pbd_writer *writer, const void *elements, int64_t position,
                           int64_t count, pbd_error *err)
{
    print_request work = {writer, elements, position, count, TASK_ELEMENTS};
    return !count || pbd_print_in_parallel(&writer->sink, print_chunk, &work,
                                           pbd_ceil_div(count, TASK_ELEMENTS), err);
}

static bool write_table(pbd_writer *writer, const void *elements, int64_t count, pbd_error *err)
{
    pbd_text *sample = &((table_output *)writer->state)->sample;
    int64_t wanted = sample_size(writer->array), size = pbd_type_size(writer->array->type);
    int64_t held = pbd_max(0, pbd_min(count, wanted - writer->position));
    if (held && !pbd_text_append(sample, elements, (size_t)(held * size), err))
        return false;
    if (writer->position + held < wanted)
        return true;
    if (held || writer->position == 0) {
        disambiguate(writer, sample->text, wanted);
        if (!write_header(writer, err) || !print_elements(writer, sample->text, 0, wanted, err))
            return false;
    }
    return print_elements(writer, (const char *)elements + held * size, writer->position + held,
                          count - held, err);
}

static void close_table(void *state)
{
    table_output *out = state;
    pbd_label_cells_free(&out->labels[0]);
    pbd_label_cells_free(&out->labels[1]);
    free(out->sample.text);
    free(out);
}

static const pbd_encoder encoder = {.open = open_table,
                                    .write = write_table,
                                    .close = close_table,
                                    .divides = true,
                                    .first_part = sample_size};

#define TABLE                                                                                      \
    .decoder = &pbd_table_decoder, .encoder = &encoder, .is_text = true, .has_columns = true,      \
    .takes_rows = true

const pbd_format pbd_format_csv = {"CSV", ".csv", "A table, with commas", TABLE, .sep = ','};
const pbd_format pbd_format_tsv = {"TSV", ".tsv", "A table, with tabs", TABLE, .sep = '\t'};
const pbd_format pbd_format_txt = {"text", ".txt", "The same", TABLE, .sep = '\t'};
