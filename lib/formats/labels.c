#include "formats/labels.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "formats/numerals.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_EXCERPT = 40, SPELLED_BYTE = 4 };

bool pbd_text_reserve(pbd_text *text, size_t more, pbd_error *err)
{
    if (text->size + more <= text->capacity)
        return true;
    size_t capacity = (size_t)pbd_max((int64_t)(text->size + more), 2 * (int64_t)text->capacity);
    char *grown = realloc(text->text, capacity);
    if (!grown)
        return pbd_fail(err, PBD_NO_MEMORY, "out of memory: the system refused %s",
                        pbd_size((int64_t)capacity).text);
    text->text = grown;
    text->capacity = capacity;
    return true;
}

bool pbd_text_append(pbd_text *text, const void *bytes, size_t size, pbd_error *err)
{
    if (!pbd_text_reserve(text, size, err))
        return false;
    if (size)
        memcpy(text->text + text->size, bytes, size);
    text->size += size;
    return true;
}

/* The bytes of the UTF-8 character at `text`; 0 if there is none, or it is NUL. */
static int character_size(const char *text, const char *end)
{
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] < 0x80)
        return byte[0] != 0;
    int size = byte[0] < 0xc2   ? 0
               : byte[0] < 0xe0 ? 2
               : byte[0] < 0xf0 ? 3
               : byte[0] < 0xf5 ? 4
                                : 0;
    if (size == 0 || size > end - text)
        return 0;
    for (int i = 1; i < size; i++)
        if (byte[i] >> 6 != 2)
            return 0;
    int lowest = byte[0] == 0xe0 ? 0xa0 : byte[0] == 0xf0 ? 0x90 : 0x80;
    int highest = byte[0] == 0xed ? 0x9f : byte[0] == 0xf4 ? 0x8f : 0xbf;
    return byte[1] >= lowest && byte[1] <= highest ? size : 0;
}

bool pbd_check_utf8(pbd_cell cell, pbd_error *err)
{
    int size = 0;
    for (const char *text = cell.text; text < cell.end; text += size)
        if (!(size = character_size(text, cell.end)))
            return pbd_fail(err, PBD_INVALID,
                            "%s is not UTF-8 text: name the file's encoding, as in --encoding "
                            "windows-1252 or --encoding utf-16",
                            pbd_quote(cell).text);
    return true;
}

/* Copies one character, or spells out a byte that a terminal would act on or cannot show. */
static char *copy_printable(char *to, const char **text, const char *end)
{
    const unsigned char *byte = (const unsigned char *)*text;
    int size = character_size(*text, end);
    if (size == 0 || byte[0] < ' ' || byte[0] == 0x7f || (byte[0] == 0xc2 && byte[1] < 0xa0)) {
        ++*text;
        return to + sprintf(to, "\\x%02x", byte[0]);
    }
    *text += size;
    return mempcpy(to, byte, (size_t)size);
}

pbd_excerpt pbd_quote(pbd_cell cell)
{
    pbd_excerpt shown = {"\""};
    char *to = shown.text + 1;
    for (int i = 0; i < LONGEST_EXCERPT && cell.text < cell.end; i++)
        to = copy_printable(to, &cell.text, cell.end);
    stpcpy(to, cell.text < cell.end ? "...\"" : "\"");
    return shown;
}

/* Apostrophes before it do not count, so that adding one can always be undone. */
static bool is_formula(pbd_cell cell)
{
    while (cell.text < cell.end && *cell.text && strchr("' \t\r\n", *cell.text))
        cell.text++;
    return cell.end - cell.text > 1 && *cell.text && strchr("=+-@", *cell.text) &&
           pbd_classify_cell(cell) != PBD_NUMBER;
}

bool pbd_label_from_cell(pbd_text *labels, pbd_cell cell, pbd_error *err)
{
    if (!pbd_check_utf8(cell, err) ||
        !pbd_text_reserve(labels, (size_t)(cell.end - cell.text) + 1, err))
        return false;
    if (cell.text < cell.end && *cell.text == '\'' && is_formula(cell))
        cell.text++;
    char *to = labels->text + labels->size;
    for (const char *text = cell.text; text < cell.end; text++) {
        if (*text == cell.escape && text + 1 < cell.end && text[1] == '"')
            text++;
        *to++ = *text;
    }
    *to++ = '\0';
    labels->size = (size_t)(to - labels->text);
    return true;
}

static bool needs_quotes(const char *label, pbd_cell cell)
{
    pbd_cell first_word = {label, strchrnul(label, ' '), 0};
    return pbd_classify_cell(cell) != PBD_TEXT || pbd_classify_cell(first_word) == PBD_NUMBER ||
           pbd_names_rows(cell) || pbd_names_total(cell) || strpbrk(label, "\",;|\t\r\n\x1a") ||
           strchr(" #%\xef", *label) || cell.end[-1] == ' ' || strncmp(label, "sep=", 4) == 0;
}

bool pbd_label_to_cell(pbd_text *cells, const char *label, bool for_terminal, pbd_error *err)
{
    pbd_cell cell = pbd_cell_of(label);
    if (!pbd_text_reserve(cells, SPELLED_BYTE * (size_t)(cell.end - label) + sizeof "\"'\"", err))
        return false;
    char *to = cells->text + cells->size;
    const char *quote = needs_quotes(label, cell) ? "\"" : "";
    to = stpcpy(stpcpy(to, quote), is_formula(cell) ? "'" : "");
    while (label < cell.end) {
        if (*label == '"')
            *to++ = '"';
        if (for_terminal)
            to = copy_printable(to, &label, cell.end);
        else
            *to++ = *label++;
    }
    cells->size = (size_t)(stpcpy(to, quote) - cells->text);
    return true;
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool drop_repeating_labels(pbd_dim *dim, pbd_error *err)
{
    if (!dim->labels.size)
        return true;
    const char **sorted = (const char **)pbd_new(dim->length, sizeof *sorted, err);
    if (!sorted)
        return false;
    const char *label = dim->labels.text;
    for (int64_t i = 0; i < dim->length; i++, label += strlen(label) + 1)
        sorted[i] = label;
    qsort((void *)sorted, (size_t)dim->length, sizeof *sorted, compare_labels);
    for (int64_t i = 1; i < dim->length; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            dim->labels = (pbd_labels){0};
    free((void *)sorted);
    return true;
}

bool pbd_points_named(const pbd_array *array, pbd_dim points[2], pbd_error *err)
{
    memcpy(points, array->points, sizeof array->points);
    return drop_repeating_labels(&points[0], err) && drop_repeating_labels(&points[1], err);
}

/* "id" as a word of its own at the end: "OTU ID", "gene_id", "SampleID", "userId"; not "lipid". */
static bool ends_in_id(pbd_cell name)
{
    const char *tail = name.end - 2;
    if (name.end - name.text < 3 || strncasecmp(tail, "id", 2) != 0)
        return false;
    unsigned char before = (unsigned char)tail[-1];
    return !isalnum(before) || (islower(before) && *tail == 'I');
}

bool pbd_names_total(pbd_cell name)
{
    static const char *const names[] = {"total", "totals", "grand total", "sum", "all", NULL};
    return pbd_cell_among(name, names);
}

bool pbd_names_rows(pbd_cell name)
{
    static const char *const names[] = {
        "id",        "index",  "idx",       "name",       "names",  "row", "rowname", "rowid",
        "row.names", "sample", "sampleid",  "gene",       "geneid", "otu", "taxon",   "subject",
        "patient",   "it",     "iteration", "Unnamed: 0", "...1",   NULL};
    return pbd_cell_among(name, names) || ends_in_id(name);
}
