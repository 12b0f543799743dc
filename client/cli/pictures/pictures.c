/* Fetches what a figure shows, has the module pictures.so paint it, and writes the file. */
#include "pictures/pictures.h"

#include "array/array.h"
#include "base/memory.h"
#include "base/module.h"
#include "formats/bytes/sink.h"
#include "pictures/colouring.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const pbd_pictures_module *paint;
    const char *path;
    pbd_text file;
    pbd_group_column column;
} picture_file;

static bool begin(picture_file *self, const pbd_command *command, pbd_error *err)
{
    *self = (picture_file){pbd_module_load("pictures", err),
                           .path = pbd_command_option(command, "output")};
    return self->paint != NULL;
}

static bool end(picture_file *self, bool is_painted, pbd_error *err)
{
    pbd_sink sink = {0};
    const bool ok = is_painted && ((pbd_sink_open(&sink, self->path, false, NULL, err) &&
                                    pbd_sink_write(&sink, self->file.text, self->file.size, err) &&
                                    pbd_sink_commit(&sink, err)) ||
                                   pbd_fail_at(err, "%s", self->path));
    pbd_sink_close(&sink);
    free(self->file.text);
    pbd_group_column_free(&self->column);
    return ok;
}

/* The first columns of a matrix of floats, row by row, for free(). */
static double *fetch_columns(const pbd_dataset *matrix, int64_t columns, pbd_error *err)
{
    const pbd_array *array = &matrix->array;
    const int64_t rows = array->dims[0].length, width = array->dims[1].length;
    void *elements = pbd_new(pbd_array_bytes(array), 1, err);
    double *values = elements && pbd_get(matrix, elements, err)
                         ? pbd_new(rows * columns, sizeof *values, err)
                         : NULL;
    for (int64_t row = 0; values && row < rows; row++)
        for (int64_t i = 0; i < columns; i++) {
            const int64_t at = array->order == PBD_ROW_MAJOR ? row * width + i : i * rows + row;
            values[row * columns + i] =
                array->type == PBD_F32 ? ((float *)elements)[at] : ((double *)elements)[at];
        }
    free(elements);
    return values;
}

/* Lists the leaves with a stack, since a tree may be as deep as it has leaves. */
static bool fetch_tree(pbd_dendrogram *self, const pbd_dataset *tree, pbd_error *err)
{
    const int64_t n = self->leaves = tree->array.dims[0].length + 1;
    int64_t *stack = pbd_new(n, sizeof *stack, err), depth = 1, listed = 0;
    bool ok = stack && (self->merges = fetch_columns(tree, 4, err)) &&
              (self->order = pbd_new(n, sizeof *self->order, err));
    if (ok)
        stack[0] = 2 * n - 2;
    while (ok && depth > 0) {
        const int64_t node = stack[--depth];
        if (node < n)
            self->order[listed++] = node;
        for (int side = 1; ok && node >= n && side >= 0; side--) {
            const double child = self->merges[4 * (node - n) + side];
            ok = (child >= 0 && child < (double)node && listed + depth < n) ||
                 pbd_fail(err, PBD_INVALID, "the merges do not make a tree");
            if (ok)
                stack[depth++] = (int64_t)child;
        }
    }
    free(stack);
    return ok && (listed == n || pbd_fail(err, PBD_INVALID, "the merges do not make a tree"));
}

bool pbd_draw_dendrogram(pbd_command *command, const pbd_dataset *tree, pbd_error *err)
{
    const pbd_dim leaves = {tree->array.dims[0].length + 1, tree->array.points[0].labels};
    picture_file self;
    pbd_dendrogram figure = {0};
    const bool ok = begin(&self, command, err) && fetch_tree(&figure, tree, err) &&
                    pbd_list_labels(leaves, &figure.names, err) &&
                    pbd_colouring_read(&figure.colouring, &self.column, command, leaves, err) &&
                    self.paint->dendrogram(&figure, self.path, &self.file, err);
    free(figure.merges);
    free(figure.order);
    free(figure.names);
    free(figure.colouring.values);
    return end(&self, ok, err);
}

bool pbd_draw_scatter(pbd_command *command, const pbd_dataset *coordinates, const char *prefix,
                      const double shares[2], pbd_error *err)
{
    const pbd_dim points = coordinates->array.dims[0];
    picture_file self;
    pbd_scatter figure = {.count = points.length};
    for (int i = 0; i < 2; i++)
        snprintf(figure.titles[i], sizeof figure.titles[i],
                 isfinite(shares[i]) ? "%s%d (%.1f%%)" : "%s%d", prefix, i + 1, 100 * shares[i]);
    const bool ok = begin(&self, command, err) &&
                    (figure.points = fetch_columns(coordinates, 2, err)) &&
                    pbd_colouring_read(&figure.colouring, &self.column, command, points, err) &&
                    self.paint->scatter(&figure, self.path, &self.file, err);
    free(figure.points);
    free(figure.colouring.values);
    return end(&self, ok, err);
}

/* Replaces a cell for each pair by the means of the finite ones, in the order of the leaves. */
static bool reorder(pbd_heat_cells *map, const int64_t *order, pbd_error *err)
{
    const int64_t n = map->rows, side = pbd_min(n, PBD_HEAT_MAP_SIDE);
    double *means = pbd_new(2 * side * side, sizeof *means, err);
    if (!means)
        return false;
    double *counts = means + side * side;
    for (int64_t row = 0; row < n; row++)
        for (int64_t column = 0; column < n; column++) {
            const double value = map->cells[order[row] * n + order[column]];
            const int64_t at = row * side / n * side + column * side / n;
            means[at] += isfinite(value) ? value : 0;
            counts[at] += isfinite(value) != 0;
        }
    for (int64_t at = 0; at < side * side; at++)
        means[at] = counts[at] ? means[at] / counts[at] : NAN;
    for (int64_t i = 0; map->names[0] && i < n; i++)
        map->names[0][i] = map->names[1][order[i]];
    if (map->names[0])
        memcpy(map->names[1], map->names[0], (size_t)n * sizeof(char *));
    free(map->cells);
    map->cells = means;
    map->rows = map->columns = side;
    return true;
}

bool pbd_draw_heat_map(pbd_command *command, const pbd_dataset *cells, const pbd_dim points[2],
                       const pbd_dataset *tree, pbd_error *err)
{
    const char *method = pbd_command_option(command, "method");
    picture_file self;
    pbd_dendrogram clusters = {0};
    pbd_heat_cells map = {cells->array.dims[0].length, cells->array.dims[1].length,
                          .title =
                              method && strcmp(method, "precomputed") != 0 ? method : "distance"};
    bool ok = begin(&self, command, err) && (map.cells = fetch_columns(cells, map.columns, err)) &&
              (points[0].length != map.rows || pbd_list_labels(points[0], &map.names[0], err)) &&
              (points[1].length != map.columns || pbd_list_labels(points[1], &map.names[1], err));
    for (int64_t row = 0; ok && command->operand_count == 1 && row < map.rows; row++)
        for (int64_t column = 0; column < row; column++)
            map.cells[row * map.columns + column] = map.cells[column * map.columns + row];
    ok = ok &&
         (!tree || (fetch_tree(&clusters, tree, err) && reorder(&map, clusters.order, err))) &&
         self.paint->heat_map(&map, self.path, &self.file, err);
    free(clusters.merges);
    free(clusters.order);
    free(map.cells);
    free(map.names[0]);
    free(map.names[1]);
    return end(&self, ok, err);
}

bool pbd_draw_forecast(pbd_command *command, pbd_forecast *forecast, pbd_error *err)
{
    const pbd_model *given = forecast->options->model;
    pbd_model *own = given ? NULL : pbd_model_get(command->client, err);
    const pbd_model *model = given ? given : own;
    if (!model)
        return false;
    forecast->model = model->kind;
    forecast->ranks = model->ranks;
    for (int i = 0; i < model->field_count; i++)
        if (strcmp(model->fields[i].name, "error") == 0)
            forecast->error = model->fields[i].values[0];
    picture_file self;
    const bool ok =
        begin(&self, command, err) && self.paint->forecast(forecast, self.path, &self.file, err);
    if (own)
        pbd_model_free(own);
    return end(&self, ok, err);
}
