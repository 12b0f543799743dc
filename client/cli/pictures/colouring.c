/* Names, and a few whole numbers, are groups. Other numbers lie on a scale. */
#include "pictures/colouring.h"

#include "array/labels.h"
#include "base/memory.h"
#include "input/groups.h"
#include "output/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const pbd_option pbd_colour_options[] = {
    {"colour", "FILE:COLUMN",
     .help = "Colour the picture in -o FILE.png, .svg or .pdf by a column of a table"},
    {0},
};

bool pbd_colour_check(const pbd_command *command, pbd_error *err)
{
    return !pbd_command_option(command, "colour") ||
           pbd_output_is_document(command, command->verb) ||
           pbd_fail(err, PBD_USAGE, "--colour goes with a picture: add -o FILE.png, .svg or .pdf");
}

bool pbd_list_labels(pbd_dim dim, const char ***names, pbd_error *err)
{
    *names = dim.labels.size ? pbd_new(dim.length, sizeof **names, err) : NULL;
    const char *name = dim.labels.text;
    for (int64_t i = 0; *names && i < dim.length; i++, name += strlen(name) + 1)
        (*names)[i] = name;
    return *names || !dim.labels.size;
}

static bool find_rows(pbd_dim table, pbd_dim points, int64_t *rows, pbd_error *err)
{
    if (table.labels.size && points.labels.size) {
        if (!pbd_labels_find(table, points, rows, err))
            return false;
        const char *label = points.labels.text;
        for (int64_t i = 0; i < points.length; i++, label += strlen(label) + 1)
            if (rows[i] < 0)
                return pbd_fail(err, PBD_INVALID, "no row has the label \"%s\"", label);
        return true;
    }
    for (int64_t i = 0; i < points.length; i++)
        rows[i] = i;
    return table.length == points.length ||
           pbd_fail(err, PBD_INVALID, "it has %" PRId64 " rows for %" PRId64 " points",
                    table.length, points.length);
}

static int compare_groups(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns PBD_MOST_COLOURS for a new group that there is no colour for. */
static int find_group(pbd_colouring *colouring, const char *name)
{
    int group = 0;
    while (group < colouring->group_count && strcmp(colouring->groups[group], name) != 0)
        group++;
    if (group == colouring->group_count && group < PBD_MOST_COLOURS)
        colouring->groups[colouring->group_count++] = name;
    return group;
}

static bool assign(pbd_colouring *colouring, const char **cells, const int64_t *rows, int64_t count,
                   pbd_error *err)
{
    bool are_numbers = true, are_whole = true, are_few = true;
    colouring->low = INFINITY;
    colouring->high = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        char *end;
        const double value = colouring->values[i] = strtod(cells[rows[i]], &end);
        are_numbers &= !*end && isfinite(value);
        are_whole &= value == floor(value);
        are_few &= find_group(colouring, cells[rows[i]]) < PBD_MOST_COLOURS;
        colouring->low = fmin(colouring->low, value);
        colouring->high = fmax(colouring->high, value);
    }
    if (are_numbers && !(are_whole && are_few)) {
        colouring->group_count = 0;
        return true;
    }
    qsort(colouring->groups, (size_t)colouring->group_count, sizeof(char *), compare_groups);
    for (int64_t i = 0; i < count; i++)
        colouring->values[i] = find_group(colouring, cells[rows[i]]);
    return are_few || pbd_fail(err, PBD_INVALID,
                               "it has more than %d groups, whose colours could not be told apart",
                               PBD_MOST_COLOURS);
}

bool pbd_colouring_read(pbd_colouring *colouring, pbd_group_column *column, pbd_command *command,
                        pbd_dim points, pbd_error *err)
{
    const char *operand = pbd_command_option(command, "colour"), **cells = NULL;
    if (!operand)
        return true;
    if (!pbd_input_group_column(column, operand, command, err))
        return false;
    const pbd_dim table = column->array.dims[0];
    colouring->title = strrchr(operand, ':') ? strrchr(operand, ':') + 1 : "";
    colouring->values = pbd_new(points.length, sizeof(double), err);
    int64_t *rows = pbd_new(points.length, sizeof *rows, err);
    const bool ok =
        colouring->values && rows &&
        pbd_list_labels((pbd_dim){table.length, column->cells}, &cells, err) &&
        (cells || pbd_fail(err, PBD_INVALID, "it must be a table of text, such as a CSV")) &&
        find_rows(table, points, rows, err) && assign(colouring, cells, rows, points.length, err);
    free(cells);
    free(rows);
    return ok || pbd_fail_at(err, "--colour %s", operand);
}
