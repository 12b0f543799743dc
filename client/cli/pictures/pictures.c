/* Fetches what a figure shows, has the module pictures.so paint it, and writes the file. */
#include "pictures/pictures.h"

#include "array/array.h"
#include "array/elements.h"
#include "base/memory.h"
#include "base/module.h"
#include "formats/bytes/sink.h"
#include "input/label_list.h"
#include "input/read_options.h"
#include "pictures/cell_means.h"
#include "pictures/colouring.h"

#include <inttypes.h>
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
    const int64_t rows = array->dims[0].length;
    double *values = pbd_new(rows * columns, sizeof *values, err);
    void *fetched = pbd_new(rows * columns, sizeof *values, err);
    const bool ok = values && fetched &&
                    pbd_get_rectangle(matrix, &(pbd_rectangle){0, rows, 0, columns}, fetched, err);
    if (ok)
        pbd_convert(values, PBD_F64, fetched, array->type, rows * columns);
    if (ok && array->order == PBD_COLUMN_MAJOR) {
        memcpy(fetched, values, (size_t)(rows * columns) * sizeof *values);
        pbd_transpose(values, columns, fetched, rows, columns, rows, sizeof *values);
    }
    free(fetched);
    if (!ok)
        free(values);
    return ok ? values : NULL;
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

/* The figure comes zeroed, and must be freed even if this fails. */
static bool fetch_dendrogram(pbd_dendrogram *figure, picture_file *self, pbd_command *command,
                             const pbd_dataset *tree, pbd_error *err)
{
    const pbd_dim leaves = {tree->array.dims[0].length + 1, tree->array.points[0].labels};
    return fetch_tree(figure, tree, err) && pbd_list_labels(leaves, &figure->names, err) &&
           pbd_colouring_read(&figure->colouring, &self->column, command, leaves, err);
}

static void free_dendrogram(pbd_dendrogram *figure)
{
    free(figure->merges);
    free(figure->order);
    free(figure->names);
    free(figure->colouring.values);
}

bool pbd_draw_dendrogram(pbd_command *command, const pbd_dataset *tree, pbd_error *err)
{
    picture_file self;
    pbd_dendrogram figure = {0};
    const bool ok = begin(&self, command, err) &&
                    fetch_dendrogram(&figure, &self, command, tree, err) &&
                    self.paint->dendrogram(&figure, self.path, &self.file, err);
    free_dendrogram(&figure);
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

/* Completes a map that has its cells, and paints it. */
static bool paint_map(picture_file *self, const pbd_command *command, pbd_heat_cells map,
                      const pbd_dim points[2], pbd_error *err)
{
    const char *method = pbd_command_option(command, "method");
    map.title = method && !pbd_input_is_precomputed(command) ? method : "distance";
    map.points[0] = points[0].length;
    map.points[1] = points[1].length;
    const bool ok = pbd_list_labels(points[0], &map.names[0], err) &&
                    pbd_list_labels(points[1], &map.names[1], err) &&
                    self->paint->heat_map(&map, self->path, &self->file, err);
    free(map.names[0]);
    free(map.names[1]);
    return ok;
}

bool pbd_draw_heat_cells(pbd_command *command, const pbd_dataset *cells, const pbd_dim points[2],
                         pbd_error *err)
{
    picture_file self;
    pbd_heat_cells map = {.rows = cells->array.dims[0].length,
                          .columns = cells->array.dims[1].length};
    bool ok = begin(&self, command, err) && (map.cells = fetch_columns(cells, map.columns, err));
    for (int64_t row = 0; ok && command->operand_count == 1 && row < map.rows; row++)
        for (int64_t column = 0; column < row; column++)
            map.cells[row * map.columns + column] = map.cells[column * map.columns + row];
    ok = ok && paint_map(&self, command, map, points, err);
    free(map.cells);
    return end(&self, ok, err);
}

bool pbd_draw_distances(pbd_command *command, const pbd_dataset *distances, const pbd_dataset *tree,
                        pbd_error *err)
{
    const pbd_dim points = distances->array.points[0];
    const int64_t side = pbd_min(points.length, PBD_HEAT_MAP_SIDE);
    if (!side)
        return pbd_fail(err, PBD_INVALID, "there are no points to draw");
    picture_file self;
    pbd_dendrogram clusters = {0};
    pbd_heat_cells map = {side, side, .tree = tree ? &clusters : NULL};
    const bool ok = begin(&self, command, err) &&
                    (!tree || fetch_dendrogram(&clusters, &self, command, tree, err)) &&
                    (map.cells = pbd_cell_means(distances, clusters.order, side, err)) &&
                    paint_map(&self, command, map, (pbd_dim[]){points, points}, err);
    free_dendrogram(&clusters);
    free(map.cells);
    return end(&self, ok, err);
}

bool pbd_draw_forecast(pbd_command *command, pbd_forecast *forecast, pbd_error *err)
{
    const int64_t lines =
        forecast->prediction.case_count / pbd_max(1, (int64_t)forecast->options->bytes.count);
    if (lines > PBD_MOST_COLOURS)
        return pbd_fail(err, PBD_LIMIT,
                        "a plot has at most %d lines, and these roots and trees make %" PRId64
                        ": ask for fewer, or write a .csv file",
                        PBD_MOST_COLOURS, lines);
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
