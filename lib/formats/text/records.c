/* The scanner reads a window of the file, and doubles it when a record does not fit. It remembers
 * where the next quote is, so a line without one costs only the search for its end. */
#include "formats/text/records.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "formats/text/numerals.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { WINDOW = 192 * PBD_KIB };

const pbd_dialect pbd_word_dialect = {
    .newline = '\n', .sep = ' ', .decimal = '.', .is_unquoted = true};

static const char *find(const char *text, const char *end, char wanted)
{
    const char *found = memchr(text, wanted, (size_t)(end - text));
    return found ? found : end;
}

/* Ctrl-Z closes files from old Windows programs. */
static bool is_padding(char c, char sep)
{
    return c == ' ' || c == '\r' || c == '\x1a' || (c == '\t' && sep != '\t');
}

static const char *skip_padding(const char *text, const char *end, char sep)
{
    while (text < end && is_padding(*text, sep))
        text++;
    return text;
}

const char *pbd_trim_end(const char *text, const char *end, char sep)
{
    while (end > text && is_padding(end[-1], sep))
        end--;
    return end;
}

static bool separates(char c, char sep)
{
    return c == sep || (sep == ' ' && c == '\t') || (!sep && c && strchr(",;|\t ", c));
}

/* The quote that closes a cell, or `end` if there is none. */
static const char *closing_quote(const char *text, const char *end, char escape)
{
    for (; text < end; text++)
        if (*text == escape && text + 1 < end && text[1] == '"')
            text++;
        else if (*text == '"')
            break;
    return text;
}

static bool starts_cell(const char *quote, const char *record, char sep)
{
    while (quote > record && !separates(quote[-1], sep) && is_padding(quote[-1], sep))
        quote--;
    return quote == record || separates(quote[-1], sep);
}

static bool starts_comment(const char *text, const char *end, const pbd_dialect *dialect)
{
    const char *mark = dialect->comment ? dialect->comment : "#";
    return text < end && *mark && *text == *mark && (size_t)(end - text) >= strlen(mark) &&
           memcmp(text, mark, strlen(mark)) == 0;
}

/* Where the next record ends: at the latest with the buffer. NULL inside an open quote. */
static const char *record_end(pbd_scanner *scanner, int64_t *lines)
{
    const char *text = scanner->next, *end = scanner->end;
    char newline = scanner->dialect->newline;
    const char *stop = find(text, end, newline);
    for (*lines = 1; scanner->quote < stop;) {
        const char *quote = scanner->quote;
        if (!starts_comment(text, end, scanner->dialect) &&
            starts_cell(quote, text, scanner->dialect->sep))
            quote = closing_quote(quote + 1, end, '"');
        if (quote == end)
            return NULL;
        for (; stop < quote; ++*lines)
            stop = find(stop + 1, end, newline);
        scanner->quote = find(quote + 1, end, '"');
    }
    return stop;
}

/* Reads from the start of the next record, and more than before if that did not hold it. */
static bool refill(pbd_scanner *scanner, pbd_error *err)
{
    int64_t left = scanner->limit - scanner->offset;
    if (!scanner->buffer || scanner->next == scanner->buffer) {
        if (scanner->capacity >= PBD_LONGEST_RECORD)
            return pbd_fail(err, PBD_LIMIT,
                            "line %" PRId64 ": a row is longer than %s, or a quote is not closed",
                            scanner->line, pbd_size(PBD_LONGEST_RECORD).text);
        scanner->capacity =
            pbd_min(pbd_max(2 * scanner->capacity, WINDOW), pbd_min(left, PBD_LONGEST_RECORD));
        pbd_buffer_free(scanner->buffer);
        if (!(scanner->buffer = pbd_buffer(scanner->capacity, err)))
            return false;
    }
    int64_t size = pbd_min(scanner->capacity, left);
    if (!pbd_source_read(scanner->source, scanner->offset, scanner->buffer, size, err))
        return false;
    scanner->next = scanner->buffer;
    scanner->end = scanner->buffer + size;
    scanner->quote =
        scanner->dialect->is_unquoted ? scanner->end : find(scanner->next, scanner->end, '"');
    return true;
}

bool pbd_scan_record(pbd_scanner *scanner, pbd_record *record, pbd_error *err)
{
    if (!scanner->next && !refill(scanner, err))
        return false;
    for (;;) {
        int64_t lines;
        const char *stop = record_end(scanner, &lines);
        bool holds_all = scanner->end - scanner->next == scanner->limit - scanner->offset;
        if (stop && (stop < scanner->end || holds_all)) {
            *record = (pbd_record){scanner->next, stop, scanner->offset, scanner->line};
            record->end -= stop > scanner->next && stop[-1] == '\r';
            stop += stop < scanner->end;
            scanner->offset += stop - scanner->next;
            scanner->line += lines;
            scanner->next = stop;
            return true;
        }
        if (holds_all)
            return pbd_fail(err, PBD_INVALID, "line %" PRId64 ": a quote is never closed",
                            scanner->line);
        if (!refill(scanner, err))
            return false;
    }
}

bool pbd_is_spreadsheet_error(pbd_cell cell)
{
    return cell.end - cell.text > 3 && cell.text[0] == '#' &&
           isupper((unsigned char)cell.text[1]) && (cell.end[-1] == '!' || cell.end[-1] == '?') &&
           !pbd_cell_has(cell, ' ');
}

static pbd_record_kind classify_hash(const char *text, const char *end, const pbd_dialect *dialect)
{
    char sep = dialect->sep;
    const char *cursor = text;
    pbd_cell first = pbd_next_cell(&cursor, end, dialect);
    if (pbd_cell_is(first, "#N/A") || pbd_is_spreadsheet_error(first) ||
        pbd_is_listed(first, dialect->na))
        return PBD_ROW;
    if (!cursor || text[1] == ' ' || text[1] == '#' || (sep == ' ' && text[1] == '\t'))
        return PBD_COMMENT;
    /* Prose has blanks and numbers too, so there only the second cell tells. */
    do {
        if (pbd_is_value(pbd_next_cell(&cursor, end, dialect)))
            return PBD_HASH_ROW;
    } while (cursor && sep != ' ');
    return PBD_COMMENT;
}

pbd_record_kind pbd_classify_record(const pbd_record *record, const pbd_dialect *dialect)
{
    char sep = dialect->sep;
    const char *text = skip_padding(record->text, record->end, sep);
    if (text == record->end)
        return PBD_BLANK;
    if (starts_comment(text, record->end, dialect))
        return dialect->comment ? PBD_COMMENT : classify_hash(text, record->end, dialect);
    if (*text != sep && *text != '"')
        return PBD_ROW;
    int64_t cells = 0;
    for (; text; cells++)
        if (!pbd_cell_is_empty(pbd_next_cell(&text, record->end, dialect)))
            return PBD_ROW;
    /* A lone "" is how pandas writes a missing value in a file of one column. */
    return cells == 1 ? PBD_ROW : PBD_ONLY_SEPARATORS;
}

static const char *cell_end(const char *text, const char *end, char sep)
{
    if (sep != ' ')
        return find(text, end, sep);
    while (text < end && *text != ' ' && *text != '\t')
        text++;
    return text;
}

/* R's write.table puts a backslash before a quote where others double it. */
static bool take_quoted(const char *text, const char *end, char sep, pbd_cell *cell)
{
    for (const char *escape = "\"\\"; *escape; escape++) {
        const char *close = closing_quote(text + 1, end, *escape);
        if (close < end && skip_padding(close + 1, end, sep) >= cell_end(close + 1, end, sep)) {
            *cell = (pbd_cell){text + 1, close, *escape};
            return true;
        }
    }
    return false;
}

pbd_cell pbd_next_padded_cell(const char **cursor, const char *end, const pbd_dialect *dialect)
{
    char sep = dialect->sep;
    pbd_cell cell = {.text = skip_padding(*cursor, end, sep)};
    const char *stop;
    if (cell.text < end && *cell.text == '"' && !dialect->is_unquoted &&
        take_quoted(cell.text, end, sep, &cell)) {
        stop = cell_end(cell.end, end, sep);
    } else {
        stop = cell_end(cell.text, end, sep);
        cell.end = pbd_trim_end(cell.text, stop, sep);
    }
    bool is_last = (sep == ' ' ? skip_padding(stop, end, sep) : stop) == end;
    *cursor = is_last ? NULL : stop + 1;
    return cell;
}

int64_t pbd_count_cells(const pbd_record *record, const pbd_dialect *dialect)
{
    int64_t cells = 0;
    for (const char *cursor = record->text; cursor; cells++)
        pbd_next_cell(&cursor, record->end, dialect);
    return cells;
}

pbd_cell pbd_cell_at(const pbd_record *record, const pbd_dialect *dialect, int64_t column)
{
    const char *cursor = record->text;
    for (; cursor && column > 0; column--)
        pbd_next_cell(&cursor, record->end, dialect);
    return cursor ? pbd_next_cell(&cursor, record->end, dialect) : pbd_cell_of("");
}

bool pbd_is_listed(pbd_cell cell, const char *list)
{
    size_t length = (size_t)(cell.end - cell.text);
    if (!list || !length || !strchr(list, *cell.text))
        return false;
    for (const char *end = strchr(list, '\0'); list;) {
        pbd_cell item = pbd_next_cell(&list, end, &(pbd_dialect){.sep = ','});
        if ((size_t)(item.end - item.text) == length && memcmp(item.text, cell.text, length) == 0)
            return true;
    }
    return false;
}

void pbd_list_append(pbd_error *list, pbd_cell item)
{
    const char *quote = pbd_cell_has(item, ',') || *item.text == ' ' ? "\"" : "";
    pbd_error_append(list, "%s%s%.*s%s", *list->message ? "," : "", quote,
                     (int)(item.end - item.text), item.text, quote);
}
