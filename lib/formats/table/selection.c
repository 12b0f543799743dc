/* Parses and prints the names, numbers and ranges by which options call columns. */
#include "formats/table/selection.h"

#include "base/memory.h"
#include "base/nearest.h"
#include "formats/text/numerals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool add(pbd_selection *selection, int64_t column, pbd_error *err)
{
    if (selection->places[column] >= 0)
        return pbd_fail(err, PBD_USAGE, "--columns names column %" PRId64 " twice", column + 1);
    selection->places[column] = (int32_t)selection->count++;
    return true;
}

bool pbd_parse_range(pbd_cell item, int64_t *first, int64_t *last)
{
    const char *dash = memchr(item.text, '-', (size_t)(item.end - item.text));
    if (!pbd_cell_integer((pbd_cell){item.text, dash ? dash : item.end, 0}, first))
        return false;
    *last = dash ? INT64_MAX : *first;
    return !dash || dash + 1 == item.end ||
           pbd_cell_integer((pbd_cell){dash + 1, item.end, 0}, last);
}

/* The first column of this name, from 0; or -1. */
static int64_t column_named(const pbd_table_layout *layout, const char *wanted)
{
    const char *name = layout->names.text;
    for (int64_t column = 0; name && column < layout->width; column++, name += strlen(name) + 1)
        if (strcmp(name, wanted) == 0)
            return column;
    return -1;
}

static bool fail_to_find(const pbd_table_layout *layout, const char *option, pbd_cell item,
                         pbd_error *err)
{
    char typed[128];
    snprintf(typed, sizeof typed, "%.*s", (int)(item.end - item.text), item.text);
    pbd_nearest search = {.typed = typed};
    for (size_t at = 0; layout->names.text && at < layout->names.size;
         at += strlen(layout->names.text + at) + 1)
        pbd_nearest_offer(&search, layout->names.text + at);
    if (search.best)
        return pbd_fail(err, PBD_USAGE, "%s: there is no column %s; did you mean %s?", option,
                        pbd_quote(item).text, pbd_quote(pbd_cell_of(search.best)).text);
    return pbd_fail(err, PBD_USAGE, "%s: there is no column %s; the file has 1-%" PRId64, option,
                    pbd_quote(item).text, layout->width);
}

/* A name comes before a number, and stands for every column that bears it. */
static bool add_item(pbd_selection *selection, const pbd_table_layout *layout, pbd_cell item,
                     pbd_error *err)
{
    size_t length = (size_t)(item.end - item.text);
    int64_t before = selection->count, first, last;
    const char *name = layout->names.text;
    for (int64_t column = 0; name && column < layout->width; column++, name += strlen(name) + 1)
        if (strlen(name) == length && memcmp(name, item.text, length) == 0 &&
            !add(selection, column, err))
            return false;
    if (selection->count > before)
        return true;
    if (!pbd_parse_range(item, &first, &last) || first < 1 ||
        first > (last = last == INT64_MAX ? layout->width : last) || last > layout->width)
        return fail_to_find(layout, "--columns", item, err);
    /* A range passes over labels in a later column. */
    for (int64_t column = first - 1; column < last; column++)
        if ((column != layout->label_column || !column || first == last) &&
            !add(selection, column, err))
            return false;
    return true;
}

bool pbd_find_column(const pbd_table_layout *layout, const char *name, int64_t *column,
                     pbd_error *err)
{
    int64_t first, last;
    if ((*column = column_named(layout, name)) >= 0)
        return true;
    if (!pbd_parse_range(pbd_cell_of(name), &first, &last) || first < 1 || first != last ||
        last > layout->width)
        return fail_to_find(layout, "--label-column", pbd_cell_of(name), err);
    *column = first - 1;
    return true;
}

/* "3" would be the column of that name, if there is one. */
static void append_number(pbd_error *text, const pbd_table_layout *layout, int64_t column)
{
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, column + 1);
    pbd_error_append(text, "%s", number);
    if (column_named(layout, number) >= 0)
        pbd_error_append(text, "-%s", number);
}

void pbd_name_column(pbd_error *text, const pbd_table_layout *layout, int64_t column)
{
    const char *name = pbd_column_name(layout, column);
    if (*name && column_named(layout, name) == column && pbd_is_printable(pbd_cell_of(name)))
        pbd_error_append(text, "%s", name);
    else
        append_number(text, layout, column);
}

void pbd_list_columns(pbd_error *text, const pbd_table_layout *layout, const int64_t *columns,
                      int64_t count)
{
    for (int64_t first = 0, last = 0;
         first < count && strlen(text->message) + 1 < sizeof text->message; first = ++last) {
        while (last + 1 < count && columns[last + 1] == columns[last] + 1)
            last++;
        pbd_error_append(text, "%s", first ? "," : "");
        if (first == last)
            append_number(text, layout, columns[first]);
        else /* A precision of 0 prints nothing for 0. */
            pbd_error_append(text, "%" PRId64 "-%.0" PRId64, columns[first] + 1,
                             columns[last] + 1 == layout->width ? 0 : columns[last] + 1);
    }
}

const char *pbd_column_name(const pbd_table_layout *layout, int64_t column)
{
    const char *name = layout->names.text;
    for (; name && column > 0; column--)
        name += strlen(name) + 1;
    return name ? name : "";
}

bool pbd_select(pbd_selection *selection, const pbd_table_layout *layout, const char *list,
                pbd_error *err)
{
    *selection = (pbd_selection){.places = pbd_new(layout->width, sizeof *selection->places, err)};
    if (!selection->places)
        return false;
    for (int64_t column = 0; column < layout->width; column++)
        selection->places[column] =
            list || column == layout->label_column ? -1 : (int32_t)selection->count++;
    for (const char *cursor = list; cursor;)
        if (!add_item(selection, layout,
                      pbd_next_cell(&cursor, strchr(list, '\0'), &(pbd_dialect){.sep = ','}), err))
            return false;
    if (layout->label_column == 0 && selection->places[0] >= 0)
        return pbd_fail(err, PBD_USAGE,
                        "--columns names column 1, which holds the row labels: count from 2, or "
                        "give --labels no");
    if (layout->label_column > 0 && selection->places[layout->label_column] >= 0)
        return pbd_fail(err, PBD_USAGE, "--columns names the column that holds the row labels");
    return selection->count > 0 ||
           pbd_fail(err, PBD_INVALID, "it has row labels and no other column: check --sep");
}

bool pbd_selected_names(const pbd_selection *selection, const pbd_table_layout *layout,
                        pbd_labels *names, pbd_error *err)
{
    const char **ordered = pbd_new(selection->count, sizeof *ordered, err);
    char *text = ordered ? pbd_new((int64_t)layout->names.size, 1, err) : NULL;
    if (text) {
        const char *name = layout->names.text;
        for (int64_t column = 0; column < layout->width; column++, name += strlen(name) + 1)
            if (selection->places[column] >= 0)
                ordered[selection->places[column]] = name;
        char *end = text;
        for (int64_t place = 0; place < selection->count; place++)
            end = stpcpy(end, ordered[place]) + 1;
        *names = (pbd_labels){text, (size_t)(end - text)};
    }
    free(ordered);
    return text != NULL;
}
