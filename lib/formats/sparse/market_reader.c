/* Reads Matrix Market: coordinates or a whole array, of any symmetry. One column is a vector.
 *
 * Threads parse chunks of lines in bulk, and the entries are then appended in order. A chunk with
 * anything unusual in it, such as a comment or an error, is parsed line by line at that point. */
#include "array/elements.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/api/shares.h"
#include "formats/bytes/parallel.h"
#include "formats/sparse/market_header.h"
#include "formats/text/lines.h"
#include "formats/text/numerals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    pbd_reader *reader;
    pbd_market_header header;
    pbd_type type;
    pbd_dialect dialect;
    pbd_source text;     /* the file, up to the end of this reader's share */
    int64_t offset;      /* of the share's first entry */
    int64_t line, seen;  /* the next line, and the entries before it */
    int64_t row, column; /* of an array's next entry, from 1 */
} market_parser;

/* The lines come first, so pbd_lines_free frees it. Their `parsed` has 8 bytes for each field: all
 * rows, all columns and then all values. */
typedef struct {
    pbd_text_lines lines;
    int64_t count; /* of entries; 0 unless they were read in bulk */
} market_chunk;

static int count_fields(const pbd_market_header *header)
{
    return 2 * !header->is_array + !header->is_pattern;
}

static bool negate(pbd_type type, uint64_t *value, pbd_error *err)
{
    if (type == PBD_BOOL)
        return *value != 1 ||
               pbd_fail(err, PBD_INVALID, "the opposite of the value does not fit bool");
    uint64_t sign = (uint64_t)1 << (8 * pbd_type_size(type) - 1);
    if (!pbd_type_is_float(type) && *value == sign)
        return pbd_fail(err, PBD_INVALID, "the opposite of the value overflows %s",
                        pbd_type_name(type));
    *value = pbd_type_is_float(type) && *value ? *value ^ sign : -*value & (2 * sign - 1);
    return true;
}

/* An array goes down its columns, and so do its keys. */
static void add(market_parser *p, int64_t row, int64_t column, uint64_t value)
{
    int64_t key = p->header.is_array ? (column - 1) * p->header.rows + row - 1
                                     : (row - 1) * p->header.columns + column - 1;
    pbd_coo_add(&p->reader->coo, p->type, key, value);
}

/* `row` and `column` count from 1. An array has its own. */
static inline bool add_entry(market_parser *p, int64_t row, int64_t column, uint64_t value,
                             pbd_error *err)
{
    const pbd_market_header *header = &p->header;
    if (p->seen++ == header->entries)
        return pbd_fail(err, PBD_INVALID, "the file should have only %" PRId64 " entries",
                        header->entries);
    if (header->is_array) {
        row = p->row++;
        column = p->column;
        p->column += row == header->rows;
        if (row == header->rows)
            p->row = header->is_mirrored ? p->column + header->is_skew : 1;
    }
    add(p, row, column, value);
    if (!header->is_mirrored || row == column)
        return true;
    if (header->is_skew && !negate(p->type, &value, err))
        return false;
    add(p, column, row, value); // NOLINT(readability-suspicious-call-argument)
    return true;
}

static uint64_t one(pbd_type type)
{
    uint64_t value = 0;
    pbd_convert(&value, type, &(int64_t){1}, PBD_I64, 1);
    return value;
}

static bool read_entry(market_parser *p, const pbd_market_line *line, pbd_error *err)
{
    const pbd_market_header *header = &p->header;
    int wanted = count_fields(header);
    int64_t row = 0, column = 0;
    uint64_t value = one(p->type);
    if (line->count != wanted)
        return pbd_fail(err, PBD_INVALID, "it has %d fields, and should have %d", line->count,
                        wanted);
    return (header->is_array ||
            (pbd_market_whole(line->words[0], "row", 1, header->rows, &row, err) &&
             pbd_market_whole(line->words[1], "column", 1, header->columns, &column, err))) &&
           (header->is_pattern ||
            pbd_cell_value(line->words[wanted - 1], &p->dialect, p->type, &value, err)) &&
           add_entry(p, row, column, value, err);
}

static bool read_lines(market_parser *p, const pbd_text_lines *lines, pbd_error *err)
{
    for (const char *text = lines->text; text < lines->text + lines->size; p->line++) {
        const char *end = rawmemchr(text, '\n');
        pbd_market_line line = pbd_market_split(text, end);
        if (line.count && !read_entry(p, &line, err))
            return false;
        text = end + 1;
    }
    return true;
}

static bool are_indices(const int64_t *indices, int64_t count, int64_t length)
{
    bool are_within = true;
    for (int64_t i = 0; i < count; i++)
        are_within &= indices[i] >= 1 && indices[i] <= length;
    return are_within;
}

static bool read_in_bulk(const market_parser *p, market_chunk *part, int64_t count)
{
    const pbd_market_header *header = &p->header;
    const pbd_dialect *dialect = &p->dialect;
    const int32_t places[] = {0, (int32_t)count, 2 * (int32_t)count};
    int64_t indices = header->is_array ? 0 : 2 * count,
            *fields = (int64_t *)part->lines.parsed.text;
    if (!pbd_lines_split(&part->lines,
                         &(pbd_cell_grid){dialect, count, count_fields(header), 1, places}))
        return false;
    if (indices && !(pbd_lines_parse(&part->lines, dialect, 0, indices, PBD_I64, fields) &&
                     are_indices(fields, count, header->rows) &&
                     are_indices(fields + count, count, header->columns)))
        return false;
    void *values = fields + 2 * count;
    if (header->is_pattern)
        pbd_words_fill(values, count, pbd_type_size(p->type), one(p->type));
    return header->is_pattern ||
           pbd_lines_parse(&part->lines, dialect, indices, count, p->type, values);
}

static bool parse_speculatively(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    const market_parser *p = arg;
    market_chunk *part = workspace;
    const pbd_text_lines *lines = &part->lines;
    if (!pbd_lines_of_chunk(&part->lines, &p->text, '\n', p->offset, index, err))
        return false;
    int64_t count = lines->size ? 1 + pbd_count_lines(lines->text, lines->size - 1, '\n').count : 0;
    if (!pbd_text_reserve(&part->lines.parsed, 3 * (size_t)count * sizeof(int64_t), err))
        return false;
    part->count = count && read_in_bulk(p, part, count) ? count : 0;
    return true;
}

/* For the entries of some text, of which the file has only so many more. */
static bool reserve(const market_parser *p, int64_t entries, pbd_error *err)
{
    entries = pbd_min(entries, p->header.entries - p->seen) * (1 + p->header.is_mirrored);
    return pbd_coo_reserve(&p->reader->coo, p->type, entries, &p->text, err);
}

static bool take_entries(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    (void)index;
    market_parser *p = arg;
    const market_chunk *part = workspace;
    const int64_t *fields = (const int64_t *)part->lines.parsed.text;
    int64_t count = part->count, size = pbd_type_size(p->type);
    if (!reserve(p, count ? count : part->lines.size / 2 + 1, err))
        return false;
    bool ok = count || read_lines(p, &part->lines, err);
    for (int64_t i = 0; ok && i < count; i++, p->line += ok)
        ok = add_entry(p, fields[i], fields[count + i], pbd_word(fields + 2 * count, i, size), err);
    return ok || pbd_fail_at(err, "line %" PRId64, p->line);
}

/* An entry takes two bytes or more, which bounds the memory whatever the header claims. */
static int64_t likely_entries(const market_parser *p)
{
    const int64_t bytes = p->text.size - p->offset;
    const double even = (double)p->header.entries / pbd_share_count(p->reader);
    return (int64_t)fmin(1.1 * even + 1, (double)(bytes + 1) / 2);
}

static bool read_share(void *arg, pbd_text_place *place, int64_t limit, pbd_error *err)
{
    static const pbd_parallel_loop reading = {parse_speculatively, take_entries,
                                              sizeof(market_chunk), pbd_lines_free};
    market_parser *p = arg;
    const int64_t rows = pbd_max(p->header.rows, 1);
    p->text = p->reader->source;
    p->text.size = limit;
    p->offset = place->offset;
    p->line = place->line;
    p->seen = place->items;
    p->row = 1 + p->header.is_skew + p->seen % rows;
    p->column = 1 + p->seen / rows;
    p->reader->coo.count = 0;
    const bool ok =
        reserve(p, likely_entries(p), err) &&
        pbd_parallel_for(&reading, p, pbd_ceil_div(limit - p->offset, PBD_TEXT_CHUNK), err);
    *place = (pbd_text_place){limit, p->line, p->seen};
    return ok;
}

static bool read_entries(market_parser *p, pbd_text_place start, pbd_error *err)
{
    pbd_reader *reader = p->reader;
    pbd_coo *coo = &reader->coo;
    const int64_t listed = p->header.entries;
    pbd_text_division division = {start, '\n', listed, .work = read_share, .arg = p};
    if (!pbd_read_share(reader, &division, err))
        return false;
    if (p->header.is_array && reader->peers) {
        reader->share = (pbd_range){division.own.items, division.own.items + coo->count};
        for (int64_t i = 0; i < coo->count; i++)
            coo->keys[i] += division.shift.items;
    }
    return division.end.items == listed ||
           pbd_fail(err, PBD_INVALID,
                    "line %" PRId64 ": the file ends after %" PRId64 " of its %" PRId64 " entries",
                    division.end.line - 1, division.end.items, listed);
}

static bool read_header(const pbd_source *source, pbd_market_header *header, pbd_text_place *end,
                        pbd_error *err)
{
    pbd_scanner scanner = {source, &pbd_word_dialect, .limit = source->size, .line = 1};
    const bool ok = pbd_market_read_header(header, &scanner, err);
    pbd_buffer_free(scanner.buffer);
    *end = (pbd_text_place){scanner.offset, .line = scanner.line};
    return ok;
}

/* Each value of a symmetric array is two elements, which lie far apart. */
static bool divides(const pbd_source *source, const pbd_read_options *options)
{
    (void)options;
    pbd_market_header header = {0};
    return read_header(source, &header, &(pbd_text_place){0}, &(pbd_error){0}) &&
           !(header.is_array && header.is_mirrored);
}

static bool open_market(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    market_parser p = {reader, .type = options->has_type ? options->type : PBD_F64,
                       .dialect = pbd_word_dialect};
    p.dialect.rounds = options->rounds;
    pbd_text_place start;
    if (!read_header(&reader->source, &p.header, &start, err))
        return false;
    reader->is_logical = p.header.is_bool;
    p.type = p.header.is_bool && !options->has_type ? PBD_BOOL : p.type;
    bool is_vector = p.header.columns == 1;
    reader->array = (pbd_array){
        p.type, p.header.is_array && !is_vector ? PBD_COLUMN_MAJOR : PBD_ROW_MAJOR,
        is_vector ? 1 : 2, .dims = {{.length = p.header.rows}, {.length = p.header.columns}}};
    reader->is_sparse = !p.header.is_array;
    snprintf(reader->summary, sizeof reader->summary, "a Matrix Market %s",
             p.header.is_array ? "array" : "list of coordinates");
    return read_entries(&p, start, err);
}

const pbd_decoder pbd_market_decoder = {.open = open_market, .divides = divides};
