/* The tokeniser of delimited text. It cuts text into records, which are lines unless a quoted cell
 * has a line break, and records into cells. */
#pragma once

#include "formats/bytes/source.h"

#include <string.h>

typedef struct {
    char newline;
    char sep; /* ' ' is any run of blanks; 0 is not known yet */
    char decimal;
    bool grouping;    /* the decimal mark is certain, so the other mark may group thousands */
    bool is_unquoted; /* a quote is a character like any other */
    bool is_logical;  /* a bool is a word, and never 0 or 1 */
    bool rounds;      /* a float type may round an integer */
    /* What comment lines start with; "" if there are none. NULL is #, where that starts no row. */
    const char *comment;
    const char *na; /* NULL, or a list of more texts that stand for a missing value */
    int64_t indent; /* separators before the first cell of every row */
} pbd_dialect;

/* Words between blanks, as in the sparse formats. */
extern const pbd_dialect pbd_word_dialect;

static inline bool pbd_may_separate(char sep)
{
    return !strchr("\"\r\n0123456789+-.eE", sep);
}

typedef struct {
    const char *text, *end;
    int64_t offset, line;
} pbd_record;

enum { PBD_LONGEST_RECORD = 64 << 20 };

/* Set the first five fields; give `buffer` to pbd_buffer_free at the end. */
typedef struct {
    const pbd_source *source;
    const pbd_dialect *dialect;
    int64_t offset, limit, line; /* the range of bytes still to scan, and its first line */
    char *buffer;
    int64_t capacity;
    const char *next, *end, *quote; /* in the buffer; `quote` is the next one, or the end */
} pbd_scanner;

static inline bool pbd_scanner_done(const pbd_scanner *scanner)
{
    return scanner->offset >= scanner->limit;
}

/* The record is valid until the next call. */
bool pbd_scan_record(pbd_scanner *scanner, pbd_record *record, pbd_error *err);

typedef enum {
    PBD_ROW,
    PBD_HASH_ROW, /* "#1,2,3": a row where rows have labels, and otherwise a comment */
    PBD_BLANK,
    PBD_ONLY_SEPARATORS,
    PBD_COMMENT,
} pbd_record_kind;

pbd_record_kind pbd_classify_record(const pbd_record *record, const pbd_dialect *dialect);

/* Without its quotes and the blanks around it. Quotes inside are still escaped. */
typedef struct {
    const char *text, *end;
    char escape; /* what stands before a quote inside; 0 if the cell is not quoted */
} pbd_cell;

/* Where the text ends without the blanks after it. */
const char *pbd_trim_end(const char *text, const char *end, char sep);

/* #DIV/0! and its like. */
bool pbd_is_spreadsheet_error(pbd_cell cell);

/* The general case of pbd_next_cell. */
pbd_cell pbd_next_padded_cell(const char **cursor, const char *end, const pbd_dialect *dialect);

/* Takes the cell at *cursor. After the last one, *cursor is NULL. */
static inline pbd_cell pbd_next_cell(const char **cursor, const char *end,
                                     const pbd_dialect *dialect)
{
    char sep = dialect->sep;
    const char *text = *cursor, *stop = sep == ' ' ? NULL : memchr(text, sep, (size_t)(end - text));
    if (!stop || (unsigned char)*text <= '"' || (stop > text && (unsigned char)stop[-1] <= ' '))
        return pbd_next_padded_cell(cursor, end, dialect);
    *cursor = stop + 1;
    return (pbd_cell){text, stop, 0};
}

/* Takes the line's next word before any comment; empty if there is none. */
static inline pbd_cell pbd_next_word(pbd_record *line, char comment)
{
    while (line->text < line->end && (unsigned char)*line->text <= ' ')
        line->text++;
    const char *start = line->text;
    while (line->text < line->end && (unsigned char)*line->text > ' ' && *line->text != comment)
        line->text++;
    return (pbd_cell){start, line->text, 0};
}

int64_t pbd_count_cells(const pbd_record *record, const pbd_dialect *dialect);

/* Counted from 0. It is empty if the record has too few. */
pbd_cell pbd_cell_at(const pbd_record *record, const pbd_dialect *dialect, int64_t column);

/* Whether the cell is an item of a list such as a,"b,c". A NULL list is empty. */
bool pbd_is_listed(pbd_cell cell, const char *list);

/* Adds an item to such a list, which is the message of `list`. */
void pbd_list_append(pbd_error *list, pbd_cell item);

/* Whether the cell is this word, in either case. */
static inline bool pbd_cell_is(pbd_cell cell, const char *word)
{
    if (cell.text < cell.end && (*cell.text | 0x20) != (*word | 0x20))
        return false;
    size_t length = (size_t)(cell.end - cell.text);
    return strlen(word) == length && strncasecmp(cell.text, word, length) == 0;
}

/* Or one of these, which end in NULL. */
static inline bool pbd_cell_among(pbd_cell cell, const char *const *words)
{
    while (*words && !pbd_cell_is(cell, *words))
        words++;
    return *words != NULL;
}

static inline bool pbd_cell_has(pbd_cell cell, char wanted)
{
    return memchr(cell.text, wanted, (size_t)(cell.end - cell.text)) != NULL;
}

static inline pbd_cell pbd_cell_of(const char *text)
{
    return (pbd_cell){text, text + strlen(text), 0};
}

static inline bool pbd_cell_is_empty(pbd_cell cell)
{
    return cell.text == cell.end;
}
