/* Keeps the form of distances in a job's note, and expands condensed ones into a square. */
#include "verbs/compute/dist_forms.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Detached jobs keep their notes on disk, so these words must not change. */
static const char undecided_note[] = "square in text";

const char *pbd_distances_note(const pbd_write_options *layout, bool undecided)
{
    static const char *const lower[2][2] = {{"lower", "lower upper"},
                                            {"lower diag", "lower diag upper"}};
    return undecided ? undecided_note : layout->lower ? lower[layout->diag][layout->upper] : NULL;
}

/* Row i of the square, from the condensed pairs of n points: first the pairs (i, j) for j < i,
 * which lie one in each earlier column, and after the diagonal the pairs of column i, which are
 * adjacent. */
static void expand_row(char *row, const char *condensed, int64_t i, int64_t n, int64_t size)
{
    int64_t at = i - 1;
    for (int64_t j = 0; j < i; at += n - j - 2, j++)
        memcpy(row + j * size, condensed + at * size, (size_t)size);
    memset(row + i * size, 0, (size_t)size);
    memcpy(row + (i + 1) * size, condensed + (at + 1) * size, (size_t)((n - i - 1) * size));
}

static bool write_bands(const pbd_output_choice *output, const pbd_array *square,
                        const char *condensed, pbd_error *err)
{
    enum { BAND_BYTES = 4 * PBD_MIB };
    int64_t n = square->dims[0].length, size = pbd_type_size(square->type);
    int64_t band = BAND_BYTES / (n * size + 1) + 1;
    char *rows = pbd_new(band * n, (size_t)size, err);
    pbd_writer *writer = rows ? pbd_writer_open(output->path, square, &output->layout, err) : NULL;
    bool ok = writer != NULL;
    for (int64_t i = 0; ok && i < n; i++) {
        expand_row(rows + i % band * n * size, condensed, i, n, size);
        if ((i + 1) % band == 0 || i + 1 == n)
            ok = pbd_writer_write(writer, rows, (i % band + 1) * n, err);
    }
    ok = ok && pbd_writer_commit(writer, err);
    pbd_writer_close(writer);
    free(rows);
    return ok;
}

/* A preview reads the corners alone, so the other rows are never touched. */
static bool preview_square(pbd_client *client, const pbd_output_choice *output,
                           const pbd_array *square, const char *condensed, pbd_error *err)
{
    enum { MORE_THAN_SHOWN = 1000 };
    int64_t n = square->dims[0].length, size = pbd_type_size(square->type);
    char *rows = pbd_new(n * n, (size_t)size, err);
    for (int64_t i = 0; rows && i < n; i++)
        if (i < MORE_THAN_SHOWN || n - i < MORE_THAN_SHOWN)
            expand_row(rows + i * n * size, condensed, i, n, size);
    pbd_dataset *lent = rows ? pbd_borrow(client, square, rows, err) : NULL;
    bool ok = lent && pbd_output_write(output, lent, err);
    pbd_release(lent);
    free(rows);
    return ok;
}

static bool write_as_square(pbd_client *client, const pbd_output_choice *output,
                            const pbd_dataset *result, pbd_error *err)
{
    if (output->by_workers)
        return pbd_fail(
            err, PBD_USAGE,
            "this job's distances are condensed, and only pbdctl expands them: leave out "
            "--mode spmd, write .npy, or detach the job with --form square");
    pbd_dim points = result->array.points[0];
    pbd_array square = {.type = result->array.type, .ndim = 2, .dims = {points, points}};
    char *condensed = pbd_new(pbd_array_bytes(&result->array), 1, err);
    bool ok = condensed && pbd_get(result, condensed, err) &&
              (output->preview ? preview_square(client, output, &square, condensed, err)
                               : write_bands(output, &square, condensed, err));
    free(condensed);
    return ok;
}

bool pbd_distances_present(pbd_verb_job *job, pbd_error *err)
{
    pbd_output_choice *output = &job->output;
    const pbd_dataset *result = job->results.datasets[0];
    const char *note = output->target.note ? output->target.note : "";
    /* A heat map is a job of its own, and cannot be drawn from a detached job's distances. */
    if (!output->format && !(output->format = pbd_format_of_output(output->path, err)))
        return false;
    if (output->text && strcmp(note, undecided_note) == 0 && result->array.content == PBD_CONDENSED)
        return write_as_square(job->command->client, output, result, err);
    output->layout.lower = strstr(note, "lower") != NULL;
    output->layout.diag = strstr(note, "diag") != NULL;
    output->layout.upper = strstr(note, "upper") != NULL;
    return pbd_distances_check_layout(output, err) && pbd_output_write(output, result, err);
}

bool pbd_distances_check_layout(const pbd_output_choice *output, pbd_error *err)
{
    return !output->layout.lower || output->text ||
           pbd_fail(err, PBD_USAGE,
                    "--form lower prints the distances within one input as text: use square or "
                    "condensed");
}
