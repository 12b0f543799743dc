/* LIBSVM, or SVMlight: each line is a class and then index:value pairs. Classes become row labels.
 */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/format.h"
#include "formats/table/labels.h"
#include "formats/table/numerals.h"
#include "formats/text/digits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const pbd_dialect dialect = {
    .newline = '\n', .sep = ' ', .decimal = '.', .is_unquoted = true};

static bool is_query_id(pbd_cell word)
{
    return word.end - word.text > 4 && memcmp(word.text, "qid:", 4) == 0;
}

/* Leaves the value in `word`. */
static bool take_index(pbd_cell *word, int64_t *index)
{
    const char *colon = pbd_parse_digits(word->text, word->end, PBD_I64, index);
    if (!colon || *index < 0 || word->end - colon < 2 || *colon != ':')
        return false;
    word->text = colon + 1;
    return true;
}

/* The first line with more than a class decides. */
bool pbd_is_libsvm(const char *start, int64_t size)
{
    const char *end = start + size;
    for (const char *text = start, *stop; text < end; text = stop + 1) {
        stop = memchr(text, '\n', (size_t)(end - text));
        pbd_record line = {.text = text, .end = stop = stop ? stop : end - 1};
        pbd_cell first = pbd_next_word(&line, '#'), second = pbd_next_word(&line, '#');
        int64_t index;
        if (!pbd_cell_is_empty(first) && !pbd_is_class(first))
            return false;
        if (!pbd_cell_is_empty(second))
            return is_query_id(second) ||
                   (take_index(&second, &index) && pbd_classify_cell(second) <= PBD_NUMBER);
    }
    return false;
}

/* Until the width is known, keys are indices, and `ends` has where each row's entries end. */
typedef struct {
    pbd_type type;
    pbd_listing *listing;
    pbd_text classes, ends;
    int64_t first, last; /* indices of columns */
    bool is_chosen;      /* by --columns */
} parser;

static bool read_pair(parser *p, pbd_cell word, int64_t *previous, pbd_error *err)
{
    pbd_cell value = word;
    pbd_entry entry = {0};
    if (!take_index(&value, &entry.key) || entry.key == INT64_MAX)
        return pbd_fail(err, PBD_INVALID, "%s is not like 3:0.5, an index and a value",
                        pbd_quote(word).text);
    if (entry.key <= *previous)
        return pbd_fail(err, PBD_INVALID,
                        "the index %" PRId64 " follows %" PRId64 ", and indices must rise",
                        entry.key, *previous);
    *previous = entry.key;
    if (p->is_chosen && (entry.key < p->first || entry.key > p->last))
        return true;
    p->first = pbd_min(p->first, entry.key);
    p->last = pbd_max(p->last, entry.key);
    if (!pbd_cell_value(value, &dialect, p->type, &entry.value, err) ||
        !pbd_listing_reserve(p->listing, p->type, 1, err))
        return false;
    pbd_listing_add(p->listing, p->type, entry.key, entry.value);
    return true;
}

static bool read_line(parser *p, pbd_record line, pbd_error *err)
{
    pbd_cell word = pbd_next_word(&line, '#');
    if (pbd_cell_is_empty(word))
        return true;
    if (!pbd_is_class(word))
        return pbd_fail(err, PBD_INVALID, "%s stands where a row of LIBSVM has its class",
                        pbd_quote(word).text);
    if (!pbd_label_from_cell(&p->classes, word, err))
        return false;
    for (int64_t previous = -1; !pbd_cell_is_empty(word = pbd_next_word(&line, '#'));)
        if (!is_query_id(word) && !read_pair(p, word, &previous, err))
            return false;
    return pbd_text_append(&p->ends, &p->listing->count, sizeof(int64_t), err);
}

static bool read_lines(parser *p, const pbd_source *source, pbd_error *err)
{
    pbd_scanner scanner = {source, &dialect, .limit = source->size, .line = 1};
    bool ok = true;
    for (pbd_record line;
         ok && !pbd_scanner_done(&scanner) && (ok = pbd_scan_record(&scanner, &line, err));) {
        ok = read_line(p, line, err) || pbd_fail_at(err, "line %" PRId64, line.line);
    }
    pbd_buffer_free(scanner.buffer);
    return ok;
}

static bool choose_columns(parser *p, const char *range, pbd_error *err)
{
    const char *dash = strchrnul(range, '-');
    p->is_chosen = *dash && pbd_cell_integer((pbd_cell){range, dash, 0}, &p->first) &&
                   pbd_cell_integer(pbd_cell_of(dash + 1), &p->last) && p->first <= p->last &&
                   p->last < INT64_MAX;
    return p->is_chosen ||
           pbd_fail(err, PBD_USAGE, "for LIBSVM, --columns is one range of indices, as in 1-13");
}

static bool assemble(pbd_reader *reader, const parser *p, pbd_error *err)
{
    int64_t rows = reader->array.dims[0].length, columns = p->last - p->first + 1;
    if (pbd_times(rows, columns) == INT64_MAX)
        return pbd_fail(err, PBD_LIMIT, "the matrix has more than 2^63 - 1 elements");
    for (int64_t row = 0, at = 0; row < rows; row++)
        for (; at < ((const int64_t *)p->ends.text)[row]; at++)
            p->listing->keys[at] += row * columns - p->first;
    reader->array.dims[1].length = columns;
    snprintf(reader->summary, sizeof reader->summary,
             "LIBSVM text, with indices from %" PRId64 " and the classes as row labels", p->first);
    return true;
}

static bool open_libsvm(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    parser p = {.type = options->has_type ? options->type : PBD_F64,
                .listing = &reader->listing,
                .first = 1};
    reader->is_sparse = true;
    bool ok = pbd_listing_reserve(p.listing, p.type, 0, err) &&
              (!options->columns || choose_columns(&p, options->columns, err)) &&
              read_lines(&p, &reader->source, err);
    reader->array = (pbd_array){
        .type = p.type,
        .ndim = 2,
        .dims = {{(int64_t)(p.ends.size / sizeof(int64_t)), {p.classes.text, p.classes.size}}}};
    ok = ok && assemble(reader, &p, err);
    free(p.ends.text);
    return ok;
}

const pbd_decoder pbd_libsvm_decoder = {.open = open_libsvm};
