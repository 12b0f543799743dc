/* LIBSVM, or SVMlight: each line is a class and then index:value pairs. Classes become row labels.
 * A row may have several classes, or none: its line then starts with a blank. */
#include "formats/sparse/libsvm_reader.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/api/shares.h"
#include "formats/table/ambiguity.h"
#include "formats/table/labels.h"
#include "formats/text/digits.h"
#include "formats/text/numerals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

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

static bool is_pair(pbd_cell word)
{
    int64_t index;
    return is_query_id(word) ||
           (take_index(&word, &index) && pbd_classify_cell(word) <= PBD_NUMBER);
}

/* The first line that has more than a class decides, by whether an index:value pair follows. */
bool pbd_is_libsvm(const char *start, int64_t size)
{
    const char *end = start + size;
    for (const char *text = start, *stop; text < end; text = stop + 1) {
        stop = memchr(text, '\n', (size_t)(end - text));
        pbd_record line = {.text = text, .end = stop = stop ? stop : end - 1};
        pbd_cell first = pbd_next_word(&line, '#'), second = pbd_next_word(&line, '#');
        if (!pbd_cell_is_empty(first) && !pbd_is_class(first))
            return *text == ' ' && is_pair(first) && (pbd_cell_is_empty(second) || is_pair(second));
        if (!pbd_cell_is_empty(second))
            return is_pair(second);
    }
    return false;
}

/* What some lines show of the whole file. */
typedef struct {
    int64_t first, last; /* indices of columns */
    bool is_declared;    /* a comment above all rows says which index is the first */
    bool is_from_zero;   /* by that comment */
    bool is_multilabel;
    int64_t empty_line; /* the first that is one blank: a row without classes and entries */
} libsvm_findings;

/* Until the width is known, keys are indices, and `ends` has where each row's entries end. */
typedef struct {
    pbd_type type;
    pbd_coo *coo;
    const pbd_source *source;
    pbd_text classes, ends;
    int64_t first, last; /* indices of columns, before any line is read */
    bool is_chosen;      /* by --columns */
    pbd_dialect dialect;
    pbd_choice keeps_empty;
    libsvm_findings found;
} libsvm_parser;

static bool read_pair(libsvm_parser *p, pbd_cell word, int64_t *previous, pbd_error *err)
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
    p->found.first = pbd_min(p->found.first, entry.key);
    p->found.last = pbd_max(p->found.last, entry.key);
    if (!pbd_cell_value(value, &p->dialect, p->type, &entry.value, err) ||
        !pbd_coo_reserve(p->coo, p->type, 1, p->source, err))
        return false;
    pbd_coo_add(p->coo, p->type, entry.key, entry.value);
    return true;
}

static bool says(pbd_record line, const char *text)
{
    return pbd_cell_is((pbd_cell){line.text, line.end, 0}, text);
}

/* scikit-learn states the first index wherever it writes a comment. */
static void read_comment(libsvm_parser *p, pbd_record line)
{
    bool from_zero = says(line, "# Column indices are zero-based");
    if (p->is_chosen || p->ends.size ||
        !(from_zero || says(line, "# Column indices are one-based")))
        return;
    p->found.is_declared = true;
    p->found.is_from_zero = from_zero;
}

static bool read_line(libsvm_parser *p, pbd_record line, pbd_error *err)
{
    pbd_record whole = line;
    pbd_cell class = pbd_next_word(&line, '#'), word;
    if (says(whole, " ") && p->keeps_empty != PBD_NO) {
        p->found.empty_line = p->found.empty_line ? p->found.empty_line : line.line;
    } else if (pbd_cell_is_empty(class)) {
        read_comment(p, whole);
        return true;
    } else if (pbd_is_class(class)) {
        p->found.is_multilabel |= pbd_cell_has(class, ',');
    } else if (*whole.text == ' ' && pbd_cell_has(class, ':')) {
        p->found.is_multilabel = true;
        line = whole;
        class.end = class.text;
    } else {
        return pbd_fail(err, PBD_INVALID, "%s stands where a row of LIBSVM has its class",
                        pbd_quote(class).text);
    }
    if (!pbd_source_claim(p->source, class.end - class.text + 1 + (int64_t)sizeof(int64_t), err) ||
        !pbd_label_from_cell(&p->classes, class, err))
        return false;
    for (int64_t previous = -1; !pbd_cell_is_empty(word = pbd_next_word(&line, '#'));)
        if (!is_query_id(word) && !read_pair(p, word, &previous, err))
            return false;
    return pbd_text_append(&p->ends, &p->coo->count, sizeof(int64_t), err);
}

static int64_t count_rows(const libsvm_parser *p)
{
    return (int64_t)(p->ends.size / sizeof(int64_t));
}

static bool read_share(void *arg, pbd_text_place *place, int64_t limit, pbd_error *err)
{
    libsvm_parser *p = arg;
    pbd_scanner scanner = {p->source, &pbd_word_dialect, place->offset, limit, .line = place->line};
    p->found = (libsvm_findings){p->first, .last = p->last};
    p->classes.size = p->ends.size = 0;
    p->coo->count = 0;
    bool ok = true;
    for (pbd_record line;
         ok && !pbd_scanner_done(&scanner) && (ok = pbd_scan_record(&scanner, &line, err));) {
        ok = read_line(p, line, err) || pbd_fail_at(err, "line %" PRId64, line.line);
    }
    pbd_buffer_free(scanner.buffer);
    *place = (pbd_text_place){limit, scanner.line, place->items + count_rows(p)};
    return ok;
}

/* Collective: what the share has shown becomes what the whole file does. */
static bool merge_findings(libsvm_findings *found, const pbd_reader *reader,
                           const pbd_text_division *division, pbd_error *err)
{
    found->is_declared &= division->own.items == 0;
    found->empty_line += found->empty_line ? division->shift.line : 0;
    libsvm_findings *all = pbd_shares_gather(reader, found, sizeof *found, err);
    if (!all)
        return false;
    *found = all[0];
    for (const libsvm_findings *next = all + 1; next < all + pbd_share_count(reader); next++)
        *found = (libsvm_findings){pbd_min(found->first, next->first),
                                   pbd_max(found->last, next->last),
                                   found->is_declared || next->is_declared,
                                   (next->is_declared ? next : found)->is_from_zero,
                                   found->is_multilabel || next->is_multilabel,
                                   (found->empty_line ? found : next)->empty_line};
    found->first = found->is_from_zero ? 0 : found->first;
    free(all);
    return true;
}

static bool read_lines(libsvm_parser *p, pbd_reader *reader, pbd_text_division *division,
                       pbd_error *err)
{
    const libsvm_findings *found = &p->found;
    *division = (pbd_text_division){{.line = 1}, '\n', INT64_MAX, .work = read_share, .arg = p};
    return pbd_read_share(reader, division, err) &&
           merge_findings(&p->found, reader, division, err) &&
           (!found->empty_line || found->is_multilabel || p->keeps_empty ||
            pbd_ask_about_empty_row(found->empty_line, err));
}

static bool choose_columns(libsvm_parser *p, const char *range, pbd_error *err)
{
    const char *dash = strchrnul(range, '-');
    p->is_chosen = *dash && pbd_cell_integer((pbd_cell){range, dash, 0}, &p->first) &&
                   pbd_cell_integer(pbd_cell_of(dash + 1), &p->last) && p->first <= p->last &&
                   p->last < INT64_MAX;
    return p->is_chosen ||
           pbd_fail(err, PBD_USAGE, "for LIBSVM, --columns is one range of indices, as in 1-13");
}

/* The index of the first column, which the files of a command share unless it is certain. */
typedef struct {
    int64_t first;
    bool is_certain;
} column_numbering;

static bool set_columns(pbd_reader *reader, int64_t first, int64_t columns, pbd_error *err)
{
    if (pbd_times(reader->array.dims[0].length, columns) == INT64_MAX)
        return pbd_fail(err, PBD_LIMIT, "the matrix has more than 2^63 - 1 elements");
    ((column_numbering *)reader->state)->first = first;
    reader->array.dims[1].length = columns;
    snprintf(reader->summary, sizeof reader->summary,
             "LIBSVM text, with indices from %" PRId64 " and the classes as row labels", first);
    return true;
}

static bool assemble(pbd_reader *reader, const libsvm_parser *p, int64_t first_row, pbd_error *err)
{
    int64_t rows = count_rows(p), first = p->found.first, columns = p->found.last - first + 1;
    column_numbering *own = reader->state = pbd_new(1, sizeof *own, err);
    if (!own || !set_columns(reader, first, columns, err))
        return false;
    own->is_certain = p->is_chosen || p->found.is_declared;
    for (int64_t row = 0, at = 0; row < rows; row++)
        for (; at < ((const int64_t *)p->ends.text)[row]; at++)
            p->coo->keys[at] += (first_row + row) * columns - first;
    return true;
}

static bool widen(pbd_reader *reader, int64_t before, int64_t columns, pbd_error *err)
{
    int64_t old = reader->array.dims[1].length, *keys = reader->coo.keys;
    if (!set_columns(reader, ((column_numbering *)reader->state)->first - before, columns, err))
        return pbd_fail_in(reader->name, err);
    for (int64_t at = 0; columns > old && at < reader->coo.count; at++)
        keys[at] = keys[at] / old * columns + keys[at] % old + before;
    return true;
}

static int64_t columns_before(const pbd_reader *reader, int64_t first)
{
    const column_numbering *own = reader->state;
    return own->is_certain ? 0 : own->first - first;
}

static bool align(pbd_reader *const *readers, int count, pbd_error *err)
{
    int64_t first = INT64_MAX, columns = 0;
    for (int i = 0; i < count; i++)
        first = pbd_min(first, ((column_numbering *)readers[i]->state)->first);
    for (int i = 0; i < count; i++)
        columns = pbd_max(
            columns, pbd_plus(readers[i]->array.dims[1].length, columns_before(readers[i], first)));
    for (int i = 0; i < count; i++)
        if (!widen(readers[i], columns_before(readers[i], first), columns, err))
            return false;
    return true;
}

static bool open_libsvm(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    libsvm_parser p = {.type = options->has_type ? options->type : PBD_F64,
                       .coo = &reader->coo,
                       .source = &reader->source,
                       .first = 1,
                       .dialect = pbd_word_dialect,
                       .keeps_empty = options->empty_rows};
    p.dialect.rounds = options->rounds;
    reader->is_sparse = true;
    pbd_text_division division = {0};
    bool ok = pbd_coo_reserve(p.coo, p.type, 0, p.source, err) &&
              (!options->columns || choose_columns(&p, options->columns, err)) &&
              read_lines(&p, reader, &division, err);
    reader->array = (pbd_array){.type = p.type,
                                .ndim = 2,
                                .dims = {{division.end.items, {p.classes.text, p.classes.size}}}};
    ok = ok && assemble(reader, &p, division.own.items, err);
    free(p.ends.text);
    return ok;
}

const pbd_decoder pbd_libsvm_decoder = {
    .open = open_libsvm, .divides = pbd_always_divides, .align = align, .close = free};
