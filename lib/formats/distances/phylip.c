/* PHYLIP's matrix of distances: the number of points, and then a name and a row for each. Rows are
 * whole, or end before the diagonal or on it, and may run on over several lines. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/distances/condensed.h"
#include "formats/text/numerals.h"

#include <inttypes.h>

/* In strict PHYLIP a name fills so many characters, and may have blanks or touch its first number.
 */
enum { NAME_WIDTH = 10 };

static pbd_cell next_word(pbd_record *line)
{
    return pbd_next_word(line, '\0');
}

static bool is_blank(pbd_record line)
{
    return pbd_cell_is_empty(next_word(&line));
}

/* A name ends at a tab, and otherwise at a blank or after its width. */
static pbd_cell take_name(pbd_record *line, bool is_strict)
{
    const char *start = line->text, *tab = memchr(start, '\t', (size_t)(line->end - start));
    pbd_cell name = next_word(line);
    if (is_strict)
        line->text = tab ? tab : start + pbd_min(NAME_WIDTH, line->end - start);
    name.end = pbd_trim_end(name.text, line->text > name.text ? line->text : name.text, '\0');
    return name;
}

static bool read_count(pbd_record line, int64_t *points)
{
    return pbd_cell_integer(next_word(&line), points) && *points > 1 && is_blank(line);
}

static bool is_zero(pbd_cell cell)
{
    double value;
    return pbd_classify_cell(cell) == PBD_NUMBER &&
           pbd_cell_value(cell, &pbd_word_dialect, PBD_F64, &value, &(pbd_error){0}) && value == 0;
}

/* The numbers after the name; or -1 if there is anything else. */
static int64_t count_numbers(pbd_record line, bool is_strict, pbd_cell *first)
{
    int64_t count = 0;
    take_name(&line, is_strict);
    for (pbd_cell word; !pbd_cell_is_empty(word = next_word(&line)); count++) {
        if (!pbd_is_value(word))
            return -1;
        *first = count ? *first : word;
    }
    return count;
}

/* A count above a table is also a title. But no table starts with a triangle, or with two rows of
 * which each has a 0 in its place on the diagonal. The first row of a large square may be all that
 * is seen. */
static bool starts_matrix(const pbd_record *lines, int count, bool is_strict)
{
    enum { LONG_ROW = 100 };
    pbd_cell first, unused;
    const int64_t above = count_numbers(lines[1], is_strict, &first);
    if (count == 2)
        return above > LONG_ROW && is_zero(first);
    pbd_record second = lines[2];
    const int64_t below = count_numbers(second, is_strict, &unused);
    if (above < 1)
        return above == 0 && below == 1;
    const bool runs_on = (unsigned char)*second.text <= ' ' && (unsigned char)*lines[1].text > ' ';
    take_name(&second, is_strict);
    next_word(&second);
    return is_zero(first) &&
           (runs_on || (above > LONG_ROW && below < 2) || is_zero(next_word(&second)));
}

static bool recognises(const char *start, int64_t size)
{
    pbd_record lines[3];
    const char *end = start + size;
    /* A long file is seen only in part, which may end within a number. */
    while (size > PBD_KIB && end > start && (unsigned char)end[-1] > ' ')
        end--;
    int count = 0;
    for (const char *stop; count < 3 && start < end; start = stop + (stop < end)) {
        stop = memchr(start, '\n', (size_t)(end - start));
        stop = stop ? stop : end;
        lines[count] = (pbd_record){.text = start, .end = stop};
        count += !is_blank(lines[count]);
    }
    int64_t points;
    if (count < 2 || !read_count(lines[0], &points))
        return false;
    /* A long number is not a name that touches a number. */
    pbd_record last = lines[count - 1];
    return starts_matrix(lines, count, false) ||
           (!pbd_is_value(next_word(&last)) && starts_matrix(lines, count, true));
}

typedef struct {
    pbd_reader *reader;
    pbd_scanner scanner;
    pbd_record line; /* what is left of it */
    bool is_strict;
} phylip_parser;

/* Leaves the line blank at the end of the file. */
static bool next_line(phylip_parser *p, pbd_error *err)
{
    while (is_blank(p->line) && !pbd_scanner_done(&p->scanner))
        if (!pbd_scan_record(&p->scanner, &p->line, err))
            return false;
    return true;
}

static bool read_row(phylip_parser *p, int64_t row, int64_t count, pbd_error *err)
{
    for (int64_t column = 0; column < count; column++) {
        if (!next_line(p, err))
            return false;
        const pbd_cell word = next_word(&p->line);
        if (!pbd_is_value(word))
            return pbd_fail(err, PBD_INVALID,
                            "point %" PRId64 " needs %" PRId64 " distances, and has %" PRId64,
                            row + 1, count, column);
        if (!pbd_condensed_set(p->reader, row, column, word, &pbd_word_dialect, err))
            return pbd_fail_at(err, "distance %" PRId64 " of point %" PRId64, column + 1, row + 1);
    }
    return is_blank(p->line) ||
           pbd_fail(err, PBD_INVALID, "point %" PRId64 " has more than %" PRId64 " distances",
                    row + 1, count);
}

static bool read_matrix(phylip_parser *p, const pbd_read_options *options, pbd_error *err)
{
    int64_t points = 0, in_first = 0;
    if (!next_line(p, err))
        return false;
    if (!read_count(p->line, &points))
        return pbd_fail(err, PBD_INVALID, "PHYLIP starts with the number of points");
    if (!pbd_condensed_begin(p->reader, options, points, err))
        return false;
    p->line.text = p->line.end;
    for (int64_t row = 0; row < points; row++) {
        if (!next_line(p, err))
            return false;
        if (is_blank(p->line))
            return pbd_fail(err, PBD_INVALID, "it ends after %" PRId64 " of its %" PRId64 " points",
                            row, points);
        in_first = row ? in_first : count_numbers(p->line, p->is_strict, &(pbd_cell){0});
        if (!pbd_condensed_name(p->reader, take_name(&p->line, p->is_strict), err) ||
            !read_row(p, row, in_first == 0 || in_first == 1 ? row + in_first : points, err))
            return false;
    }
    if (!next_line(p, err))
        return false;
    pbd_condensed_end(p->reader, in_first > 1 ? "as PHYLIP's square" : "as PHYLIP's triangle");
    return is_blank(p->line) ||
           pbd_fail(err, PBD_INVALID,
                    "more follows its %" PRId64 " points: a file holds one matrix", points);
}

/* Returns the line at which it failed; or 0. */
static int64_t parse(pbd_reader *reader, const pbd_read_options *options, bool is_strict,
                     pbd_error *err)
{
    const pbd_source *source = &reader->source;
    phylip_parser p = {reader,
                       {source, &pbd_word_dialect, .limit = source->size, .line = 1},
                       {"", .line = 1},
                       is_strict};
    p.line.end = p.line.text;
    const bool ok = read_matrix(&p, options, err) || pbd_fail_at(err, "line %" PRId64, p.line.line);
    pbd_buffer_free(p.scanner.buffer);
    return ok ? 0 : p.line.line;
}

/* If neither kind of name will do, the error is that of the one that got further. */
static bool open_reader(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    const int64_t relaxed = parse(reader, options, false, err);
    if (!relaxed || err->code != PBD_INVALID || !reader->state)
        return !relaxed;
    pbd_condensed_close(reader->state);
    pbd_array_free(&reader->array);
    reader->state = NULL;
    pbd_error other;
    const int64_t strict = parse(reader, options, true, &other);
    if (strict > relaxed)
        *err = other;
    return !strict;
}

static const pbd_decoder decoder = {open_reader, pbd_condensed_read, .close = pbd_condensed_close};

const pbd_format pbd_format_phylip = {
    "PHYLIP", ".phy", "A matrix of distances", &decoder, .recognises = recognises, .is_text = true};
