/* Splitting takes two passes. A kernel lists every separator and newline, and each row then takes
 * its cells from that list. Only a cell that starts with a blank or a quote needs the tokeniser of
 * records.h. */
#include "formats/text/lines.h"

#include "array/array.h"
#include "base/arithmetic.h"
#include "base/size.h"
#include "formats/text/numerals.h"

#include <stdlib.h>

/* A chunk is read with a little more, which usually holds the rest of its last line. */
enum { SHORT_LINE = 256, LIKELY_LINE = 4 * PBD_KIB };

static char *start_of(const pbd_text_lines *lines)
{
    return lines->room.text + PBD_TEXT_PADDING;
}

/* Adds the file's next bytes, up to `end`. */
static bool extend(pbd_text_lines *lines, const pbd_source *source, int64_t end, pbd_error *err)
{
    int64_t held = lines->size;
    lines->size = pbd_min(end, source->size) - lines->offset;
    int64_t growth = lines->size - pbd_max(lines->most, 2 * PBD_TEXT_CHUNK);
    lines->most = pbd_max(lines->most, lines->size);
    return (growth <= 0 || pbd_source_claim(source, growth, err)) &&
           pbd_text_reserve(&lines->room, (size_t)lines->size + 2 * PBD_TEXT_PADDING + 1, err) &&
           pbd_source_read(source, lines->offset + held, start_of(lines) + held, lines->size - held,
                           err);
}

bool pbd_lines_read(pbd_text_lines *lines, const pbd_source *source, char newline, int64_t begin,
                    int64_t end, pbd_error *err)
{
    lines->offset = begin;
    lines->size = 0;
    if (!extend(lines, source, end, err))
        return false;
    lines->text = start_of(lines);
    start_of(lines)[lines->size] = newline;
    return true;
}

/* Where the first line starts after `from` bytes; at the latest, where the text ends. */
static int64_t next_line(const pbd_text_lines *lines, char newline, int64_t from)
{
    const char *found = memchr(start_of(lines) + from, newline, (size_t)(lines->size - from));
    return found ? found + 1 - start_of(lines) : lines->size;
}

bool pbd_lines_of_chunk(pbd_text_lines *lines, const pbd_source *source, char newline,
                        int64_t first, int64_t index, pbd_error *err)
{
    int64_t begin = first + index * PBD_TEXT_CHUNK,
            end = pbd_min(begin + PBD_TEXT_CHUNK, source->size);
    int64_t more = pbd_min(SHORT_LINE + lines->overhang, LIKELY_LINE);
    if (!pbd_lines_read(lines, source, newline, begin - (index > 0), end + more, err))
        return false;
    int64_t own = end - lines->offset,
            head = index ? pbd_min(next_line(lines, newline, 0), own) : 0;
    int64_t tail = head < own ? next_line(lines, newline, own - 1) : own;
    for (int64_t seen; head < own && tail == lines->size && lines->offset + tail < source->size;) {
        if ((seen = lines->size) > PBD_LONGEST_RECORD)
            return pbd_fail(err, PBD_LIMIT, "a line is longer than %s",
                            pbd_size(PBD_LONGEST_RECORD).text);
        more = pbd_min(4 * more, PBD_TEXT_CHUNK);
        if (!extend(lines, source, lines->offset + seen + more, err))
            return false;
        tail = next_line(lines, newline, seen - 1);
    }
    lines->overhang = pbd_max(lines->overhang, tail - own);
    start_of(lines)[tail] = newline;
    lines->text = start_of(lines) + head;
    lines->offset += head;
    lines->size = tail - head;
    return true;
}

void pbd_lines_free(void *workspace)
{
    pbd_text_lines *lines = workspace;
    free(lines->room.text);
    free(lines->delimiters.text);
    free(lines->cells.text);
    free(lines->parsed.text);
}

pbd_scanner pbd_lines_scan(const pbd_text_lines *lines, const pbd_dialect *dialect,
                           int64_t first_line)
{
    const char *quote = dialect->is_unquoted ? NULL : memchr(lines->text, '"', (size_t)lines->size);
    return (pbd_scanner){.dialect = dialect,
                         .offset = lines->offset,
                         .limit = lines->offset + lines->size,
                         .line = first_line,
                         .next = lines->text,
                         .end = lines->text + lines->size,
                         .quote = quote ? quote : lines->text + lines->size};
}

typedef struct {
    const char *text;
    const int32_t *last_delimiter;
    const char *line_end; /* found only when a quoted cell needs it */
    pbd_dialect dialect;
} line_splitter;

/* Takes the blanks or quotes off a cell that starts with one. Returns the delimiter at its end. */
static const int32_t *strip(line_splitter *self, const int32_t *delimiter, bool is_number,
                            pbd_cell_span *span)
{
    while (self->text[span->begin] == ' ')
        span->begin++;
    if (self->text[span->begin] > '"')
        return delimiter;
    /* If more quotes stand between these two, the number will not parse. */
    if (is_number && !self->dialect.is_unquoted && span->end - span->begin > 1 &&
        self->text[span->begin] == '"' && self->text[span->end - 1] == '"') {
        *span = (pbd_cell_span){span->begin + 1, span->end - 1};
        return delimiter;
    }
    const char *text = self->text + span->begin;
    if (self->line_end < text)
        self->line_end = rawmemchr(text, self->dialect.newline);
    pbd_cell cell = pbd_next_cell(&text, self->line_end, &self->dialect);
    *span = (pbd_cell_span){(int32_t)(cell.text - self->text), (int32_t)(cell.end - self->text)};
    while (*delimiter < span->end)
        delimiter++;
    return cell.escape || self->dialect.sep != ' ' || !pbd_cell_is_empty(cell) ? delimiter : NULL;
}

/* Takes and returns the delimiter before a row; NULL if the row is not of the grid's width. */
static const int32_t *split_row(line_splitter *self, const pbd_cell_grid *grid,
                                const int32_t *delimiter, pbd_cell_span *cells)
{
    const char *text = self->text;
    const int32_t *places = grid->places, *last_delimiter = self->last_delimiter;
    int64_t width = grid->width;
    for (int64_t i = 0; i < self->dialect.indent; i++, delimiter++)
        if (delimiter == last_delimiter || delimiter[1] != delimiter[0] + 1)
            return NULL;
    for (int64_t column = 0; column < width; column++) {
        if (delimiter == last_delimiter)
            return NULL;
        pbd_cell_span cell = {delimiter[0] + 1, delimiter[1]};
        delimiter++;
        if (__builtin_expect(text[cell.begin] <= '"', 0)) {
            pbd_cell_span stripped = cell;
            if (!(delimiter = strip(self, delimiter, places[column] >= 0, &stripped)))
                return NULL;
            cell = stripped;
        }
        if (places[column] >= 0)
            cells[places[column]] = cell;
    }
    pbd_cell_span *last = places[width - 1] >= 0 ? &cells[places[width - 1]] : NULL;
    if (last && text[last->end - 1] == '\r' && last->end > last->begin)
        last->end--;
    for (; text[*delimiter] != self->dialect.newline; delimiter++)
        if (pbd_trim_end(text + delimiter[0] + 1, text + delimiter[1], self->dialect.sep) >
            text + *delimiter + 1)
            return NULL;
    return delimiter;
}

/* There are as many newlines as rows, so if each row ends at one, none holds another. */
bool pbd_lines_split(pbd_text_lines *lines, const pbd_cell_grid *grid)
{
    const pbd_dialect *dialect = grid->dialect;
    int64_t size = lines->size + (lines->text[lines->size - 1] != dialect->newline);
    if (grid->rows * grid->width > size ||
        !pbd_text_reserve(&lines->delimiters,
                          (size_t)(1 + size + PBD_TEXT_PADDING) * sizeof(int32_t),
                          &(pbd_error){0}) ||
        !pbd_text_reserve(&lines->cells, (size_t)(grid->rows * grid->width) * sizeof(pbd_cell_span),
                          &(pbd_error){0}))
        return false;
    int32_t *delimiters = (int32_t *)lines->delimiters.text;
    delimiters[0] = -1;
    int64_t count =
        pbd_find_delimiters(lines->text, size, dialect->sep, dialect->newline, delimiters + 1);
    line_splitter self = {lines->text, delimiters + count, lines->text - 1, *dialect};
    const int32_t *delimiter = delimiters;
    for (int64_t row = 0; delimiter && row < grid->rows; row++)
        delimiter = split_row(&self, grid, delimiter,
                              (pbd_cell_span *)lines->cells.text + row * grid->row_step);
    return delimiter == self.last_delimiter;
}

/* Adds the cells that --na lists, which may have been parsed as numbers: -999. */
static int leave_listed(const char *text, const pbd_cell_span *cells, int count, const char *na,
                        int left[PBD_BATCH], int left_count)
{
    bool is_left[PBD_BATCH] = {0};
    for (int i = 0; i < left_count; i++)
        is_left[left[i]] = true;
    for (int i = 0; i < count; i++)
        if (!is_left[i] &&
            pbd_is_listed((pbd_cell){text + cells[i].begin, text + cells[i].end, 0}, na))
            left[left_count++] = i;
    return left_count;
}

bool pbd_lines_parse(const pbd_text_lines *lines, const pbd_dialect *dialect, int64_t first_cell,
                     int64_t count, pbd_type type, void *elements)
{
    int64_t size = pbd_type_size(type);
    bool lists_numbers = dialect->na && strpbrk(dialect->na, "0123456789");
    pbd_error ignored;
    for (int64_t at = 0; at < count; at += PBD_BATCH) {
        const pbd_cell_span *cells = (const pbd_cell_span *)lines->cells.text + first_cell + at;
        char *to = (char *)elements + at * size;
        int left[PBD_BATCH], batch = (int)pbd_min(PBD_BATCH, count - at);
        int left_count =
            pbd_parse_numbers(lines->text, cells, batch, dialect->decimal, type, to, left);
        if (lists_numbers)
            left_count = leave_listed(lines->text, cells, batch, dialect->na, left, left_count);
        for (const int *i = left; i < left + left_count; i++) {
            pbd_cell cell = {lines->text + cells[*i].begin, lines->text + cells[*i].end, 0};
            cell.end = pbd_trim_end(cell.text, cell.end, dialect->sep);
            if (!pbd_cell_value(cell, dialect, type, to + *i * size, &ignored))
                return false;
        }
    }
    return true;
}
