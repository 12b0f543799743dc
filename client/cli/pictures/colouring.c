/* Names, and a few whole numbers, are groups. Other numbers lie on a scale. */
#include "pictures/colouring.h"

#include "array/labels.h"
#include "array/repeats.h"
#include "base/memory.h"
#include "formats/text/numerals.h"
#include "input/groups.h"
#include "input/label_list.h"
#include "output/output.h"
#include "terminal/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const pbd_option pbd_colour_options[] = {
    {"colour", "FILE:COLUMN",
     .help = "Colour the picture in -o FILE.png, .svg or .pdf by a column of a table, or of obs"},
    {0},
};

bool pbd_colour_check(const pbd_command *command, pbd_error *err)
{
    const char *operand = pbd_command_option(command, "colour");
    if (operand && *operand == '@')
        return pbd_fail(err, PBD_USAGE,
                        "--colour reads a table of text: write one with pbdctl get %s -o FILE.csv",
                        operand);
    return !operand || pbd_output_is_document(command, command->verb) ||
           pbd_fail(err, PBD_USAGE, "--colour goes with a picture: add -o FILE.png, .svg or .pdf");
}

static bool check_repeats(pbd_dim table, pbd_dim points, pbd_error *err)
{
    const char *repeat;
    return pbd_labels_find_repeat(table, points, &repeat, err) &&
           (!repeat ||
            pbd_fail(err, PBD_INVALID,
                     "it has several rows with the label \"%s\": keep one, or give a row for "
                     "each point in the points' order",
                     pbd_show_label(repeat).text));
}

/* A point whose label the table lacks gets the row -1. That may be a slip, so the user is told. */
static bool match_labels(pbd_dim table, pbd_dim points, int64_t *rows, pbd_error *err)
{
    if (!pbd_labels_find(table, points, rows, err) || !check_repeats(table, points, err))
        return false;
    const char *label = points.labels.text, *first = NULL;
    int64_t absent = 0;
    for (int64_t i = 0; i < points.length; i++, label += strlen(label) + 1)
        if (rows[i] < 0 && absent++ == 0)
            first = label;
    if (first && absent == points.length)
        return pbd_fail(err, PBD_INVALID, "its first column has no point's label, such as \"%s\"",
                        pbd_show_label(first).text);
    if (first)
        fprintf(stderr,
                "pbdctl: warning: --colour has no row for %" PRId64 " of %" PRId64
                " points, such as \"%s\", and draws those as missing\n",
                absent, points.length, pbd_show_label(first).text);
    return true;
}

/* The same labels in the same order are matched by position, and so may repeat. */
static bool find_rows(pbd_dim table, pbd_dim points, int64_t *rows, pbd_error *err)
{
    const pbd_labels a = table.labels, b = points.labels;
    if (a.size && b.size && (a.size != b.size || memcmp(a.text, b.text, a.size) != 0))
        return match_labels(table, points, rows, err);
    for (int64_t i = 0; i < points.length; i++)
        rows[i] = i;
    return table.length == points.length ||
           pbd_fail(err, PBD_INVALID, "it has %" PRId64 " rows for %" PRId64 " points",
                    table.length, points.length);
}

/* The cell of each point, for free(). A missing one is empty. */
static const char **find_cells(const pbd_group_column *column, pbd_dim points, pbd_error *err)
{
    const pbd_dim table = column->array.dims[0];
    const char **all = NULL;
    int64_t *rows = pbd_new(points.length, sizeof *rows, err);
    const bool ok =
        rows && pbd_list_labels((pbd_dim){table.length, column->cells}, &all, err) &&
        (all ||
         pbd_fail(err, PBD_INVALID,
                  "it must be a table of text, such as a CSV, or a column of an .h5ad's obs")) &&
        find_rows(table, points, rows, err);
    const char **cells = ok ? pbd_new(points.length, sizeof *cells, err) : NULL;
    for (int64_t i = 0; cells && i < points.length; i++)
        cells[i] = rows[i] < 0 ? "" : all[rows[i]];
    free(all);
    free(rows);
    return cells;
}

typedef struct {
    const char *name;
    int64_t size;
} point_group;

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const point_group *)a)->name, ((const point_group *)b)->name);
}

static int by_falling_size(const void *a, const void *b)
{
    const int64_t first = ((const point_group *)a)->size, second = ((const point_group *)b)->size;
    return first == second ? by_name(a, b) : first < second ? 1 : -1;
}

static char find_decimal_mark(const char **cells, int64_t count)
{
    char mark = 0;
    for (int64_t i = 0; !mark && i < count; i++)
        mark = *cells[i] ? pbd_decimal_mark(pbd_cell_of(cells[i])) : 0;
    return mark ? mark : '.';
}

/* Says whether all cells that are not missing hold numbers. */
static bool read_numbers(pbd_colouring *colouring, const char **cells, int64_t count,
                         bool *are_whole)
{
    const pbd_dialect dialect = {.decimal = find_decimal_mark(cells, count)};
    bool are_numbers = *are_whole = true;
    colouring->low = INFINITY;
    colouring->high = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        if (!*cells[i]) {
            colouring->values[i] = NAN;
            colouring->has_missing = true;
            continue;
        }
        double value = 0;
        are_numbers =
            are_numbers &&
            pbd_cell_value(pbd_cell_of(cells[i]), &dialect, PBD_F64, &value, &(pbd_error){0}) &&
            isfinite(value);
        colouring->values[i] = value;
        *are_whole &= value == floor(value);
        colouring->low = fmin(colouring->low, value);
        colouring->high = fmax(colouring->high, value);
    }
    return are_numbers;
}

/* Returns how many there are. `groups` has room for one for each point. */
static int64_t list_groups(point_group *groups, const char **cells, int64_t count)
{
    int64_t present = 0, listed = 0;
    for (int64_t i = 0; i < count; i++)
        if (*cells[i])
            groups[present++] = (point_group){cells[i], 1};
    qsort(groups, (size_t)present, sizeof *groups, by_name);
    for (int64_t i = 0; i < present; i++)
        if (listed && by_name(&groups[listed - 1], &groups[i]) == 0)
            groups[listed - 1].size++;
        else
            groups[listed++] = groups[i];
    return listed;
}

/* The largest groups get the colours, in the order of their names. */
static void choose_groups(pbd_colouring *colouring, point_group *groups, int64_t count)
{
    colouring->group_count = (int)pbd_min(count, PBD_MOST_COLOURS);
    colouring->other_groups = count - colouring->group_count;
    qsort(groups, (size_t)count, sizeof *groups, by_falling_size);
    qsort(groups, (size_t)colouring->group_count, sizeof *groups, by_name);
    for (int i = 0; i < colouring->group_count; i++)
        colouring->groups[i] = groups[i].name;
}

static int find_group(const pbd_colouring *colouring, const char *name)
{
    int group = 0;
    while (group < colouring->group_count && strcmp(colouring->groups[group], name) != 0)
        group++;
    return group;
}

static bool assign(pbd_colouring *colouring, const char **cells, int64_t count, bool is_categorical,
                   pbd_error *err)
{
    bool are_whole;
    const bool are_numbers = read_numbers(colouring, cells, count, &are_whole) && !is_categorical;
    if (are_numbers && !are_whole)
        return true;
    point_group *groups = pbd_new(count, sizeof *groups, err);
    if (!groups)
        return false;
    const int64_t listed = list_groups(groups, cells, count);
    if (!are_numbers || listed <= PBD_MOST_COLOURS)
        choose_groups(colouring, groups, listed);
    for (int64_t i = 0; colouring->group_count && i < count; i++)
        if (*cells[i])
            colouring->values[i] = find_group(colouring, cells[i]);
    free(groups);
    return listed > 0 || pbd_fail(err, PBD_INVALID, "the cell of every point is missing");
}

bool pbd_colouring_read(pbd_colouring *colouring, pbd_group_column *column, pbd_command *command,
                        pbd_dim points, pbd_error *err)
{
    const char *operand = pbd_command_option(command, "colour");
    if (!operand)
        return true;
    if (!pbd_input_group_column(column, operand, true, command, err))
        return false;
    colouring->title = strrchr(operand, ':') ? strrchr(operand, ':') + 1 : "";
    colouring->values = pbd_new(points.length, sizeof(double), err);
    const char **cells = colouring->values ? find_cells(column, points, err) : NULL;
    const bool ok = cells && assign(colouring, cells, points.length, column->is_categorical, err);
    free(cells);
    return ok || pbd_fail_at(err, "--colour %s", operand);
}
