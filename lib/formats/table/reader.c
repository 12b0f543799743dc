/* Reads a table in two passes. Opening finds its layout and indexes its rows in blocks. Reading
 * parses the blocks that it needs, on several threads. A block is first tried in bulk
 * (text/lines.h), and else record by record (table/row.h), which also locates an error. */
#include "formats/table/reader.h"

#include "array/elements.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/bytes/parallel.h"
#include "formats/table/advice.h"
#include "formats/table/ambiguity.h"
#include "formats/table/row.h"
#include "formats/table/shared_index.h"
#include "formats/text/lines.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pbd_table_layout layout;
    pbd_selection selection;
    pbd_row_index index;
    /* A read that ends inside a block leaves all of its elements here for the next. */
    char *held;
    int64_t held_block;
    atomic_bool has_logicals; /* a trial has read TRUE or FALSE */
} table_input;

static void summarise(pbd_reader *reader, const table_input *in)
{
    const pbd_table_layout *layout = &in->layout;
    char sep = layout->dialect.sep;
    char *to = reader->summary;
    const char *name = sep == ',' ? "comma" : sep == '\t' ? "tab" : sep == ';' ? "semicolon" : NULL;
    if (layout->width == 1)
        to = stpcpy(to, "one column of text");
    else if (name || sep == ' ')
        to += sprintf(to, "%s-separated text", name ? name : "space");
    else
        to += sprintf(to, "text separated by \"%c\"", sep);
    to += sprintf(to, ", with %s header and %srow labels", layout->names.size ? "a" : "no",
                  pbd_has_labels(layout) ? "" : "no ");
    if (layout->dialect.decimal == ',')
        to = stpcpy(to, "; decimal commas");
    if (layout->titles)
        to += sprintf(to, "; title lines skipped: %" PRId64, layout->titles);
    if (in->index.found.empty_rows)
        sprintf(to, "; empty rows skipped: %" PRId64, in->index.found.empty_rows);
}

static bool parse_records(const pbd_reader *reader, const pbd_row_block *block, char *elements,
                          pbd_error *err)
{
    const table_input *in = reader->state;
    pbd_type type = reader->array.type;
    pbd_scanner scanner = {&reader->source, &in->layout.dialect, block->offset, block->end,
                           .line = block->line};
    bool ok = true;
    for (int64_t row = 0; ok && row < block->rows;) {
        pbd_record record;
        ok = pbd_scanner_done(&scanner)
                 ? pbd_fail(err, PBD_INVALID, "it changed while it was being read")
                 : pbd_scan_record(&scanner, &record, err);
        if (!ok ||
            !pbd_is_row(&in->layout, &record, pbd_classify_record(&record, &in->layout.dialect)))
            continue;
        ok = pbd_parse_row(&in->layout, &in->selection, &record, type, elements, err);
        elements += in->selection.count * pbd_type_size(type);
        row++;
    }
    pbd_buffer_free(scanner.buffer);
    return ok;
}

/* Compacts the text to one line for each row, without comments and blank lines. A line break inside
 * a cell becomes a letter, which cannot turn one number into another. */
static bool keep_rows(const pbd_table_layout *layout, pbd_text_lines *lines, int64_t rows)
{
    char newline = layout->dialect.newline, *to = lines->text;
    pbd_scanner scanner = pbd_lines_scan(lines, &layout->dialect, 1);
    pbd_error ignored;
    for (pbd_record record;
         !pbd_scanner_done(&scanner) && pbd_scan_record(&scanner, &record, &ignored);) {
        if (!pbd_is_row(layout, &record, pbd_classify_record(&record, &layout->dialect)))
            continue;
        for (const char *c = record.text; c < record.end; c++)
            *to++ = *c == newline ? 'x' : *c;
        *to++ = newline;
        rows--;
    }
    lines->size = to - lines->text;
    return rows == 0;
}

static bool parse_block(const pbd_reader *reader, const pbd_row_block *block, pbd_text_lines *lines,
                        char *elements, pbd_error *err)
{
    const table_input *in = reader->state;
    const pbd_dialect *dialect = &in->layout.dialect;
    pbd_cell_grid grid = {dialect, block->rows, in->layout.width, in->selection.count,
                          in->selection.places};
    return (pbd_lines_read(lines, &reader->source, dialect->newline, block->offset, block->end,
                           err) &&
            (block->lines == block->rows || keep_rows(&in->layout, lines, block->rows)) &&
            pbd_lines_split(lines, &grid) &&
            pbd_lines_parse(lines, dialect, 0, grid.rows * grid.row_step, reader->array.type,
                            elements)) ||
           parse_records(reader, block, elements, err);
}

typedef struct {
    const pbd_reader *reader;
    int64_t first, end; /* elements */
    char *elements;
    int64_t first_block, last_block;
    char *to_hold; /* the elements of the last block, if only some were wanted */
} block_request;

static bool read_block(void *arg, int64_t iteration, void *lines, pbd_error *err)
{
    block_request *wanted = arg;
    const table_input *in = wanted->reader->state;
    int64_t index = wanted->first_block + iteration,
            size = pbd_type_size(wanted->reader->array.type);
    const pbd_row_block *block = &in->index.blocks[index];
    int64_t begin = block->row * in->selection.count,
            end = begin + block->rows * in->selection.count;
    int64_t from = pbd_max(begin, wanted->first), to = pbd_min(end, wanted->end);
    char *target = wanted->elements + (from - wanted->first) * size;
    if (from == begin && to == end)
        return parse_block(wanted->reader, block, lines, target, err);
    bool is_held = in->held && index == in->held_block;
    char *whole = is_held ? in->held : pbd_buffer((end - begin) * size, err);
    bool ok = is_held || (whole && parse_block(wanted->reader, block, lines, whole, err));
    if (ok)
        memcpy(target, whole + (from - begin) * size, (size_t)((to - from) * size));
    if (!is_held && ok && index == wanted->last_block)
        wanted->to_hold = whole;
    else if (!is_held)
        pbd_buffer_free(whole);
    return ok;
}

static int64_t block_of(const table_input *in, int64_t element)
{
    int64_t row = element / in->selection.count, low = 0, high = in->index.block_count;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(in->index.blocks[middle].row <= row ? &low : &high) = middle;
    }
    return low;
}

static bool read_table(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                       pbd_error *err)
{
    static const pbd_parallel_loop reading = {read_block, NULL, sizeof(pbd_text_lines),
                                              pbd_lines_free};
    table_input *in = reader->state;
    assert(count > 0 && first >= reader->share.begin && first + count <= reader->share.end);
    block_request wanted = {reader,
                            first,
                            first + count,
                            elements,
                            .first_block = block_of(in, first),
                            .last_block = block_of(in, first + count - 1)};
    bool ok = pbd_parallel_for(&reading, &wanted, wanted.last_block - wanted.first_block + 1, err);
    if (wanted.to_hold) {
        pbd_buffer_free(in->held);
        in->held = wanted.to_hold;
        in->held_block = wanted.last_block;
    }
    return ok;
}

static bool try_block(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    const pbd_reader *reader = arg;
    table_input *in = reader->state;
    const pbd_row_block *block = &in->index.blocks[index];
    pbd_text_lines *lines = workspace;
    size_t size = (size_t)(block->rows * in->selection.count * pbd_type_size(reader->array.type));
    if (!pbd_text_reserve(&lines->parsed, size, err) ||
        !parse_block(reader, block, lines, lines->parsed.text, err))
        return false;
    if (reader->array.type == PBD_BOOL &&
        (memchr(lines->parsed.text, false, size) || memchr(lines->parsed.text, true, size)))
        in->has_logicals = true;
    return true;
}

/* Gives the array this type, and says whether every cell can be read as it. */
static bool reads_as(pbd_reader *reader, pbd_type type)
{
    static const pbd_parallel_loop trying = {try_block, NULL, sizeof(pbd_text_lines),
                                             pbd_lines_free};
    reader->array.type = type;
    const int64_t blocks = ((table_input *)reader->state)->index.block_count;
    return !pbd_shares_any(reader, !pbd_parallel_for(&trying, reader, blocks, &(pbd_error){0}));
}

/* Text is f64, unless it is all TRUE and FALSE, or f64 would round an integer and i64 holds every
 * cell. That takes a pass of its own, but only where there is a sign of it. */
static pbd_type find_type(pbd_reader *reader, table_input *in)
{
    in->layout.dialect.is_logical = true;
    if (in->layout.may_be_logical && reads_as(reader, PBD_BOOL) &&
        pbd_shares_any(reader, in->has_logicals))
        return PBD_BOOL;
    in->layout.dialect.is_logical = false;
    return in->index.found.has_long_integers && !reads_as(reader, PBD_F64) &&
                   reads_as(reader, PBD_I64)
               ? PBD_I64
               : PBD_F64;
}

/* Collective: whether the last of the first column's values is the sum of the others. */
static bool ends_in_sum(pbd_reader *reader, const table_input *in)
{
    const int64_t rows = reader->array.dims[0].length, first = in->index.first_row;
    struct column_total {
        double sum, last;
    } own = {0}, whole = {0};
    for (int64_t row = first; row < first + in->index.rows && !isnan(own.sum); row++) {
        int64_t element = 0;
        double value;
        if (!read_table(reader, row * in->selection.count, 1, &element, &(pbd_error){0}))
            own.sum = NAN;
        pbd_convert(&value, PBD_F64, &element, reader->array.type, 1);
        if (row == rows - 1)
            own.last = value;
        else if (!isnan(value))
            own.sum += value;
    }
    struct column_total *all = pbd_shares_gather(reader, &own, sizeof own, &(pbd_error){0});
    for (int s = 0; s < pbd_share_count(reader); s++) {
        whole.sum += all ? all[s].sum : NAN;
        whole.last += all ? all[s].last : NAN;
    }
    free(all);
    return rows > 2 && fabs(whole.last - whole.sum) <= 1e-3 * fabs(whole.sum);
}

static bool check_last_row(pbd_reader *reader, const table_input *in, pbd_error *err)
{
    const pbd_row_summary *found = &in->index.found;
    pbd_text labels = found->labels;
    const bool is_own =
        labels.size && in->index.first_row + in->index.rows == reader->array.dims[0].length;
    const char *before = is_own ? memrchr(labels.text, '\0', labels.size - 1) : NULL;
    pbd_cell last = pbd_cell_of(!is_own ? "" : before ? before + 1 : labels.text);
    /* If this label is quoted and the one above is not, its writer has marked the row as data. */
    const bool is_doubtful =
        found->ends_in_label || (pbd_shares_any(reader, pbd_names_total(last)) &&
                                 found->quoted != 1 && ends_in_sum(reader, in));
    if (!is_doubtful || !is_own)
        return true;
    return pbd_fail(err, PBD_INVALID, "line %" PRId64 ": the last row, %s, %s", found->last_line,
                    pbd_quote(last).text,
                    found->ends_in_label ? "has no values and may be a note"
                                         : "is the sum of the others") ||
           pbd_offer_last_row(&in->layout, reader->array.dims[0].length, err);
}

/* A thread that parses a block holds, for each cell, where it ends, its span and perhaps its value.
 * For blocks of the usual size that is part of a process's fixed memory. */
static bool claim_for_long_rows(const pbd_reader *reader, const table_input *in, pbd_error *err)
{
    int64_t width = in->layout.width,
            each = sizeof(int32_t) + sizeof(pbd_cell_span) + sizeof(double);
    return width < PBD_TEXT_CHUNK ||
           pbd_source_claim(&reader->source,
                            (1 + pbd_count_threads(in->index.block_count)) * width * each, err);
}

static bool check_options(const pbd_read_options *options, pbd_error *err)
{
    if (options->decimal && !strchr(".,", options->decimal))
        return pbd_fail(err, PBD_USAGE, "--decimal must be . or ,");
    if (options->comment && (!*options->comment || isspace((unsigned char)*options->comment)))
        return pbd_fail(err, PBD_USAGE, "--comment takes what comment lines start with, or none");
    return !options->sep || pbd_may_separate(options->sep) ||
           pbd_fail(err, PBD_USAGE, "--sep cannot be a quote, a line end or a part of a number");
}

static bool open_table(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    table_input *in = reader->state = pbd_new(1, sizeof *in, err);
    if (!in || !check_options(options, err) ||
        !pbd_layout_find(&in->layout, &reader->source, options, err) ||
        !pbd_select(&in->selection, &in->layout, options->columns, err))
        return false;
    reader->source.size = in->layout.end;
    /* Where they are stray, a value in one shows that a row is too long. */
    for (pbd_table_layout *layout = &in->layout;
         layout->edge && in->selection.places[layout->width - 1] < 0; layout->edge--)
        layout->width--;
    pbd_array *array = &reader->array;
    array->ndim = in->selection.count == 1 ? 1 : 2;
    int64_t rows = 0;
    bool ok = pbd_index_table(&in->index, reader, &in->layout, &rows, err);
    pbd_text labels = in->index.found.labels;
    array->dims[0] = (pbd_dim){rows, {labels.text, labels.size}};
    reader->share.begin = in->index.first_row * in->selection.count;
    reader->share.end = reader->share.begin + in->index.rows * in->selection.count;
    if (!ok || !claim_for_long_rows(reader, in, err))
        return false;
    array->type = options->has_type ? options->type : find_type(reader, in);
    if (in->layout.label_column == 0 && rows && !options->labels &&
        !check_last_row(reader, in, err))
        return false;
    reader->is_logical = in->layout.may_be_logical;
    summarise(reader, in);
    if (array->ndim == 1)
        return true;
    array->dims[1].length = in->selection.count;
    return !in->layout.names.size ||
           pbd_selected_names(&in->selection, &in->layout, &array->dims[1].labels, err);
}

/* Where a range of rows lies is found by counting them from the top. */
static bool divides(const pbd_source *source, const pbd_read_options *options)
{
    (void)source;
    return !options->rows;
}

static void close_table(void *state)
{
    table_input *in = state;
    pbd_buffer_free(in->held);
    free(in->index.blocks);
    free(in->selection.places);
    free(in->layout.names.text);
    free(in);
}

const pbd_decoder pbd_table_decoder = {.open = open_table,
                                       .read = read_table,
                                       .divides = divides,
                                       .advise = pbd_advise,
                                       .close = close_table};
