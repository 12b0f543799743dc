/* Parses a list of whole numbers, sizes and ranges, or reads one from a file. */
#include "options/integers.h"

#include "base/memory.h"
#include "base/size.h"
#include "formats/formats.h"
#include "formats/text/numerals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DOUBLINGS = 64 };

static bool read_file(const char *path, pbd_integers *list, pbd_error *err)
{
    pbd_read_options options = {.are_fixed = true, .has_type = true, .type = PBD_I64};
    pbd_reader *reader = pbd_reader_open(path, &options, err);
    if (!reader)
        return false;
    int64_t count = pbd_array_count(pbd_reader_array(reader));
    int64_t *values = pbd_new(count, sizeof *values, err);
    *list = (pbd_integers){(size_t)count, values};
    bool ok = values && pbd_reader_read(reader, values, count, err);
    pbd_reader_close(reader);
    return ok;
}

static bool parse_number(const char *text, int64_t *number, pbd_error *err)
{
    if (pbd_cell_integer(pbd_cell_of(text), number))
        return true;
    bool negative = *text == '-';
    bool whole = !strchr(text, '.') || strpbrk(text, "eEkKmMgGtT");
    if (!whole || !pbd_size_parse(text + negative, number, err))
        return pbd_fail(err, PBD_USAGE, "\"%s\" is not a whole number, or a size such as 64K",
                        text);
    *number = negative ? -*number : *number;
    return true;
}

static bool parse_item(char *text, int64_t *values, size_t *count, pbd_error *err)
{
    char *dots = strstr(text, "..");
    int64_t first, last;
    if (dots)
        *dots = '\0';
    if (!parse_number(text, &first, err) || !parse_number(dots ? dots + 2 : text, &last, err))
        return false;
    if (dots && (first < 1 || last < first))
        return pbd_fail(err, PBD_USAGE, "a range doubles, so it must rise from 1 or more");
    for (; first < last; first = first <= last / 2 ? 2 * first : last)
        values[(*count)++] = first;
    values[(*count)++] = last;
    return true;
}

static bool parse_list(const char *text, pbd_integers *list, pbd_error *err)
{
    int64_t room = 1;
    for (const char *c = text; *c; c++)
        room += *c == '.' ? MOST_DOUBLINGS : *c == ',';
    int64_t *values = pbd_new(room, sizeof *values, err);
    char *copy = strdup(text);
    *list = (pbd_integers){0, values};
    bool ok = values && (copy || pbd_fail(err, PBD_NO_MEMORY, "out of memory"));
    for (char *rest = copy; ok && rest;)
        ok = parse_item(strsep(&rest, ","), values, &list->count, err);
    free(copy);
    return ok;
}

bool pbd_command_integers(const pbd_command *command, const char *name, pbd_integers *list,
                          pbd_error *err)
{
    const char *text = pbd_command_option(command, name);
    if (!text)
        return true;
    bool numbers = isdigit((unsigned char)text[*text == '-']);
    bool file = strcmp(text, "-") == 0 || (!numbers && access(text, F_OK) == 0);
    return (file ? read_file : parse_list)(text, list, err) || pbd_fail_at(err, "--%s", name);
}
