/* A number that is not plain is respelled in the form that std::from_chars takes, and then parsed
 * exactly. */
#include "formats/text/numerals.h"

#include "array/elements.h"
#include "base/arithmetic.h"
#include "formats/text/digits.h"
#include "formats/text/utf8.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NUMBER = 1100 }; /* holds the exact decimal form of any f64 */

/* In std::from_chars' own spelling. */
typedef struct {
    char text[LONGEST_NUMBER + 1];
    char *end;
} plain_number;

static const char *const missing_words[] = {"NA", "NaN", "N/A", "#N/A", "null", "<NA>", NULL};
static const char *const placeholders[] = {"-", "--", "\u2013", "\u2014", "?", ".", "..", NULL};
static const char *const spaces[] = {" ", "\u00a0", "\u202f", "\u2009", NULL};
static const char *const minuses[] = {"-", "\u2212", NULL};
static const char *const apostrophes[] = {"'", "\u2019", NULL};
static const char *const ornaments[] = {"$", "\u20ac", "\u00a3", "\u00a5", "%",      "(", ")",
                                        "<", ">",      ".",      ",",      "\uff0e", NULL};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Steps over one of the `choices` if the text starts with it. */
static bool take(const char **text, const char *end, const char *const *choices)
{
    for (; *choices && *text < end; choices++) {
        if (**text != **choices)
            continue;
        size_t length = strlen(*choices);
        if ((size_t)(end - *text) >= length && memcmp(*text, *choices, length) == 0) {
            *text += length;
            return true;
        }
    }
    return false;
}

static pbd_cell trimmed(pbd_cell cell)
{
    while (take(&cell.text, cell.end, spaces))
        ;
    for (int size = 1; size <= 3 && size <= cell.end - cell.text; size++) {
        const char *tail = cell.end - size;
        if (take(&tail, cell.end, spaces) && tail == cell.end) {
            cell.end -= size;
            size = 0;
        }
    }
    return cell;
}

static bool is_missing(pbd_cell cell)
{
    return pbd_cell_is_empty(cell) || pbd_cell_among(cell, missing_words);
}

static int64_t copy_digits(const char **text, const char *end, plain_number *plain)
{
    const char *start = *text;
    while (*text < end && is_digit(**text))
        *plain->end++ = *(*text)++;
    return *text - start;
}

/* The digits before the decimal mark, which may stand in groups of three. */
static bool copy_whole_part(const char **text, const char *end, char grouper, plain_number *plain)
{
    int64_t leading = copy_digits(text, end, plain);
    if (leading < 1 || leading > 3 || plain->end[-leading] == '0')
        return true;
    const char *const mark[] = {(char[]){grouper, '\0'}, NULL};
    while ((grouper && take(text, end, mark)) || take(text, end, spaces) ||
           take(text, end, apostrophes))
        if (copy_digits(text, end, plain) != 3)
            return false;
    return true;
}

static bool respell(pbd_cell cell, char decimal, bool grouping, plain_number *plain)
{
    plain->end = plain->text;
    if (cell.end - cell.text > LONGEST_NUMBER)
        return false;
    if (pbd_cell_is(cell, "true") || pbd_cell_is(cell, "false")) {
        *plain->end++ = pbd_cell_is(cell, "true") ? '1' : '0';
        return true;
    }
    const char *text = cell.text;
    if (take(&text, cell.end, minuses))
        *plain->end++ = '-';
    else if (text + 1 < cell.end && *text == '+' && text[1] != '-')
        text++;
    char grouper = decimal == '.' ? ',' : '.';
    if (!copy_whole_part(&text, cell.end, grouping ? grouper : 0, plain))
        return false;
    for (; text < cell.end; text++) {
        if (*text == grouper || (*text == ',' && (text + 1 == cell.end || !is_digit(text[1]))))
            return false;
        *plain->end++ = *text == decimal ? '.' : *text;
    }
    *plain->end = '\0'; /* GCC 12's from_chars may call strlen for a long double. */
    return true;
}

static bool parses(const plain_number *plain, pbd_type type, void *element)
{
    return pbd_parse_digits(plain->text, plain->end, type, element) == plain->end;
}

static bool reads_with(pbd_cell cell, char decimal)
{
    plain_number plain;
    double value;
    long double wide;
    return respell(cell, decimal, true, &plain) &&
           (parses(&plain, PBD_F64, &value) ||
            pbd_parse_wide(plain.text, plain.end, &wide) == plain.end);
}

static bool is_numeral(pbd_cell cell)
{
    bool has_digit = false;
    for (const char *text = cell.text; text < cell.end;)
        if (is_digit(*text)) {
            has_digit = true;
            text++;
        } else if (cell.end - text >= 3 && memcmp(text, "\uff10", 3) >= 0 &&
                   memcmp(text, "\uff19", 3) <= 0) {
            has_digit = true; /* of full width */
            text += 3;
        } else if (!take(&text, cell.end, ornaments) && !take(&text, cell.end, spaces) &&
                   (has_digit || !take(&text, cell.end, minuses))) {
            return false;
        }
    return has_digit;
}

/* 31.12.2024, which is a label. */
static bool is_dotted_date(pbd_cell cell)
{
    return cell.end - cell.text == 10 && cell.text[2] == '.' && cell.text[5] == '.';
}

/* Like -12.5. */
static bool is_plainly_number(pbd_cell cell)
{
    if (pbd_cell_is_empty(cell) || cell.end - cell.text > PBD_MOST_DIGITS ||
        !is_digit(cell.end[-1]))
        return false;
    const char *c = cell.text + (*cell.text == '-');
    for (bool has_point = false; c < cell.end && (is_digit(*c) || (*c == '.' && !has_point)); c++)
        has_point |= *c == '.';
    return c == cell.end;
}

/* It starts like no word that stands for a value. */
static bool is_plainly_text(pbd_cell cell)
{
    static const char starts[][4] = {"nan", "nul", "inf", "tru", "fal"};
    if (cell.end - cell.text < 3 || !isalpha((unsigned char)cell.text[0]) ||
        !isalnum((unsigned char)cell.text[1]) || !isalnum((unsigned char)cell.text[2]))
        return false;
    for (size_t i = 0; i < PBD_COUNT(starts); i++)
        if ((cell.text[0] | 0x20) == starts[i][0] && (cell.text[1] | 0x20) == starts[i][1] &&
            (cell.text[2] | 0x20) == starts[i][2])
            return false;
    return true;
}

pbd_cell_kind pbd_classify_cell(pbd_cell cell)
{
    if (is_plainly_text(cell))
        return PBD_TEXT;
    if (is_plainly_number(cell))
        return PBD_NUMBER;
    double value;
    if (pbd_parse_digits(cell.text, cell.end, PBD_F64, &value) == cell.end)
        return isnan(value) ? PBD_MISSING : PBD_NUMBER;
    if (pbd_cell_is_empty(cell))
        return PBD_EMPTY;
    cell = trimmed(cell);
    if (is_missing(cell))
        return PBD_MISSING;
    if (reads_with(cell, '.') || reads_with(cell, ','))
        return PBD_NUMBER;
    bool stands_for_number = pbd_cell_among(cell, placeholders) || pbd_is_spreadsheet_error(cell);
    return stands_for_number || (is_numeral(cell) && !is_dotted_date(cell)) ? PBD_NUMERAL
                                                                            : PBD_TEXT;
}

bool pbd_may_be_na(pbd_cell cell)
{
    const char *c = cell.text;
    while (c < cell.end && !is_digit(*c))
        c++;
    return (c == cell.end || (*cell.text == '#' && cell.end[-1] == '!')) && !is_numeral(cell) &&
           pbd_is_printable(cell);
}

bool pbd_encloses_values(pbd_cell cell, char sep)
{
    if (!pbd_cell_has(cell, '\n') && !pbd_cell_has(cell, '\r'))
        return false;
    const char *start = NULL;
    for (const char *c = cell.text; c <= cell.end; c++) {
        if (c < cell.end && *c != sep && *c != '\n' && *c != '\r' && (sep != ' ' || *c != '\t'))
            continue;
        if (start && pbd_is_value((pbd_cell){start, c, 0}))
            return true;
        start = c + 1;
    }
    return false;
}

char pbd_decimal_mark(pbd_cell cell)
{
    cell = trimmed(cell);
    bool point = reads_with(cell, '.');
    return point == reads_with(cell, ',') ? 0 : point ? '.' : ',';
}

bool pbd_cell_integer(pbd_cell cell, int64_t *value)
{
    return pbd_parse_digits(cell.text, cell.end, PBD_I64, value) == cell.end;
}

bool pbd_record_has_integer(const pbd_record *record, const pbd_dialect *dialect, int64_t from)
{
    const char *cursor = record->text;
    for (int64_t column = 0, value; cursor; column++)
        if (pbd_cell_integer(pbd_next_cell(&cursor, record->end, dialect), &value) &&
            column >= from)
            return true;
    return false;
}

/* What the type's own parser refuses: 1e3 and 2.0 as integers, and floats too small to hold. */
static bool narrow(long double wide, pbd_type type, void *element)
{
    if (pbd_type_is_float(type))
        return fabsl(wide) < 1 && pbd_convert(element, type, &(double){(double)wide}, PBD_F64, 1);
    return wide >= -0x1p63L && wide < 0x1p63L && truncl(wide) == wide &&
           pbd_convert(element, type, &(int64_t){(int64_t)wide}, PBD_I64, 1);
}

bool pbd_fail_ambiguous_mark(pbd_cell cell, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "%s may hold a decimal mark or a mark of thousands",
                    pbd_quote(cell).text);
}

static bool explain(pbd_cell cell, const pbd_dialect *dialect, pbd_error *err)
{
    pbd_excerpt shown = pbd_quote(cell);
    if (!pbd_check_utf8(cell, err))
        return false;
    if (pbd_classify_cell(cell) != PBD_NUMBER)
        return pbd_fail(err, PBD_INVALID, "%s is not a number", shown.text);
    if (!pbd_decimal_mark(cell))
        return pbd_fail_ambiguous_mark(cell, err);
    return pbd_fail(err, PBD_INVALID, "%s is not a number with the decimal mark \"%c\"", shown.text,
                    dialect->decimal);
}

bool pbd_was_rounded(const char *text, const char *end, pbd_type type, const void *element)
{
    if (!pbd_type_is_float(type) || end - text <= (type == PBD_F64 ? DBL_DIG : FLT_DIG))
        return false;
    for (text += *text == '-'; text + 1 < end && *text == '0';)
        text++;
    for (const char *c = text; c < end; c++)
        if (!is_digit(*c))
            return false;
    double value;
    char digits[DBL_MAX_10_EXP + 2];
    pbd_convert(&value, PBD_F64, element, type, 1);
    return fabs(value) >= (type == PBD_F64 ? 0x1p53 : 0x1p24) &&
           (snprintf(digits, sizeof digits, "%.0f", fabs(value)) != end - text ||
            memcmp(digits, text, (size_t)(end - text)) != 0);
}

bool pbd_fail_to_round(const char *what, pbd_type type, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID,
                    "%s is an integer that %s would round: give %s--type i64 if it holds all "
                    "values, or --integers round",
                    what, pbd_type_name(type), type == PBD_F32 ? "--type f64 or " : "");
}

bool pbd_cell_value(pbd_cell cell, const pbd_dialect *dialect, pbd_type type, void *element,
                    pbd_error *err)
{
    if (dialect->na && pbd_is_listed(cell, dialect->na))
        cell = pbd_cell_of("NA");
    if ((dialect->decimal == '.' || type == PBD_BOOL) &&
        pbd_parse_digits(cell.text, cell.end, type, element) == cell.end &&
        !pbd_was_rounded(cell.text, cell.end, type, element))
        return true;
    cell = trimmed(cell);
    plain_number plain;
    bool respelled = respell(cell, dialect->decimal, dialect->grouping, &plain);
    if (respelled && parses(&plain, type, element))
        return dialect->rounds || !pbd_was_rounded(plain.text, plain.end, type, element) ||
               pbd_fail_to_round(pbd_quote(cell).text, type, err);
    if (is_missing(cell))
        return pbd_convert(element, type, &(double){NAN}, PBD_F64, 1) ||
               pbd_fail(err, PBD_INVALID,
                        "a value is missing, which %s cannot hold: use --type f64",
                        pbd_type_name(type));
    long double wide;
    if (dialect->is_logical)
        return pbd_parse_digits(cell.text, cell.end, PBD_BOOL, element) == cell.end ||
               pbd_fail(err, PBD_INVALID, "%s is neither TRUE nor FALSE", pbd_quote(cell).text);
    if (!respelled || pbd_parse_wide(plain.text, plain.end, &wide) != plain.end)
        return explain(cell, dialect, err);
    return narrow(wide, type, element) || pbd_fail(err, PBD_INVALID, "%s does not fit %s",
                                                   pbd_quote(cell).text, pbd_type_name(type));
}

bool pbd_is_class(pbd_cell cell)
{
    for (double value;; cell.text++) {
        cell.text += cell.text < cell.end && *cell.text == '+';
        if (!(cell.text = pbd_parse_digits(cell.text, cell.end, PBD_F64, &value)))
            return false;
        if (cell.text == cell.end || *cell.text != ',')
            return cell.text == cell.end;
    }
}
