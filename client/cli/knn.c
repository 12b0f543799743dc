#include "knn.h"

#include "array/elements.h"
#include "base/memory.h"
#include "comparison.h"
#include "input.h"
#include "output.h"
#include "verbs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool find_k(const pbd_command *command, int64_t *k, pbd_error *err)
{
    const char *given = pbd_command_option(command, "k");
    double number;
    if (!given)
        return pbd_fail(err, PBD_USAGE, "knn needs -k K, the number of neighbours");
    if (!pbd_command_number(command, "k", &number, err) || !(fabs(number) < 0x1p62) ||
        (double)(*k = (int64_t)number) != number)
        return pbd_fail(err, PBD_USAGE, "-k must be a whole number, not \"%s\"", given);
    return true;
}

const char pbd_knn_note[] = "k nearest";

static bool archive(const pbd_output *output, pbd_dataset *const *arrays, pbd_error *err)
{
    return pbd_output_archive(output, arrays, (const char *[]){"distances", "indices"}, 2, err);
}

/* The distances take the place of the table's first elements. */
static void split_table(const pbd_array *table, char *cells, int64_t *indices)
{
    int64_t size = pbd_type_size(table->type);
    for (int64_t row = 0; row < table->dims[0].length; row++) {
        if (!pbd_convert(&indices[row], PBD_I64, cells + (3 * row + 1) * size, table->type, 1))
            indices[row] = table->points[1].length;
        memcpy(cells + row * size, cells + (3 * row + 2) * size, (size_t)size);
    }
}

bool pbd_knn_archive_table(pbd_client *client, const pbd_output *output, const pbd_dataset *table,
                           pbd_error *err)
{
    const pbd_array *array = &table->array;
    int64_t rows = array->dims[0].length, queries = array->points[0].length;
    pbd_array shape = {.type = array->type,
                       .ndim = 2,
                       .dims = {{.length = queries}, {.length = queries ? rows / queries : 0}}};
    char *cells = pbd_new(pbd_array_bytes(array), 1, err);
    int64_t *indices = pbd_new(rows, sizeof *indices, err);
    pbd_dataset *arrays[2] = {NULL};
    if (cells && indices && pbd_get(table, cells, err)) {
        split_table(array, cells, indices);
        arrays[0] = pbd_borrow(client, &shape, cells, err);
        shape.type = PBD_I64;
        arrays[1] = pbd_borrow(client, &shape, indices, err);
    }
    bool ok = arrays[0] && arrays[1] && archive(output, arrays, err);
    pbd_release(arrays[0]);
    pbd_release(arrays[1]);
    free(cells);
    free(indices);
    return ok;
}

static bool write_arrays(const pbd_compared *compared, int64_t k, const pbd_output *output,
                         pbd_error *err)
{
    const pbd_target targets[] = {output->target, output->target};
    pbd_search_options options = {compared->metric, compared->by_columns};
    pbd_dataset *results[2];
    bool ok = pbd_knn(compared->x, compared->y, k, &options, targets, results, err) &&
              archive(output, results, err);
    pbd_release(results[0]);
    pbd_release(results[1]);
    return ok;
}

static bool write_table(const pbd_compared *compared, int64_t k, const pbd_output *output,
                        pbd_error *err)
{
    pbd_search_options options = {compared->metric, compared->by_columns};
    return pbd_output_deliver(
        output, pbd_knn_table(compared->x, compared->y, k, &options, &output->target, err), err);
}

static bool run(pbd_command *command, pbd_error *err)
{
    pbd_output output;
    int64_t k;
    if (!find_k(command, &k, err) || !pbd_output_choose(command, &output, err))
        return false;
    output.target.note = pbd_knn_note;
    pbd_compared compared;
    bool ok = pbd_compared_open(command, &compared, err) &&
              (output.path && output.format->is_archive ? write_arrays : write_table)(&compared, k,
                                                                                      &output, err);
    pbd_compared_close(&compared);
    return ok;
}

static const pbd_option options[] = {
    {"k", "K", "The number of neighbours of each query", 'k'},
    {0},
};

const pbd_verb pbd_verb_knn = {
    .name = "knn",
    .operands = "X [QUERIES]",
    .summary = "The rows of X that are nearest to each query, or to each other",
    .example = "pbdctl knn embeddings.npy -k 10 --method cosine -o neighbours.npz",
    .fewest = 1,
    .most = 2,
    .options = {options, pbd_comparison_options, pbd_output_options, pbd_naming_options,
                pbd_input_options},
    .run = run,
};
