/* Chooses the destination from -o, and streams a dataset into the writer of its format. */
#include "output/output.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/file_order.h"
#include "options/mode.h"
#include "output/coordinates.h"
#include "output/json.h"
#include "output/preview.h"
#include "output/saving.h"

#include <string.h>
#include <unistd.h>

const pbd_option pbd_output_options[] = {
    {"output", "FILE|@name",
     "Where the result goes (default: a table on a terminal, and CSV in a pipe)", .letter = 'o'},
    {"detach", NULL, .help = "Print the job's id and return; pbdctl wait ID gives the result"},
    {0},
};

const pbd_option pbd_file_output_options[] = {
    {"output", "FILE", "Where the result goes (default: a table on a terminal, and CSV in a pipe)",
     .letter = 'o'},
    {0},
};

const pbd_option pbd_naming_options[] = {
    {"replace", NULL, .help = "Allow a name that is taken"},
    {"scratch", NULL, .help = "The dataset need not outlive the daemon"},
    {0},
};

bool pbd_output_target(const pbd_command *command, const char *operand, pbd_target *target,
                       pbd_error *err)
{
    *target = (pbd_target){.name = pbd_dataset_name(operand, err),
                           .replace = pbd_command_option(command, "replace") != NULL,
                           .scratch = pbd_command_option(command, "scratch") != NULL};
    return target->name != NULL;
}

bool pbd_output_is_document(const pbd_command *command, const pbd_verb *verb)
{
    const char *path = pbd_command_option(command, "output");
    const char *extension = path && *path != '@' ? strrchr(path, '.') : NULL;
    for (int i = 0; extension && i < PBD_MOST_DOCUMENTS && verb->documents[i]; i++)
        if (strcasecmp(extension, verb->documents[i]) == 0)
            return true;
    return false;
}

bool pbd_output_choose(pbd_command *command, const pbd_verb *verb, pbd_output_choice *output,
                       pbd_error *err)
{
    const char *place = pbd_command_option(command, "output");
    static pbd_written written;
    *output = (pbd_output_choice){command, .target.fetch = true, .layout.written = &written};
    bool named = place && place[0] == '@';
    if (named && !pbd_output_target(command, place, &output->target, err))
        return false;
    output->target.detach = pbd_command_option(command, "detach") != NULL;
    output->target.note = verb->note;
    output->json = pbd_command_option(command, "json") != NULL;
    /* Even without a name, since --scratch also applies to the datasets that a program assigns. */
    output->target.scratch = pbd_command_option(command, "scratch") != NULL;
    if (named)
        return true;
    output->preview = !place && !output->json && isatty(STDOUT_FILENO);
    output->path = place && strcmp(place, "-") != 0 ? place : NULL;
    if (output->path && output->target.detach)
        return pbd_fail(err, PBD_USAGE,
                        "a detached job writes no file: get its result with pbdctl wait ID -o %s",
                        output->path);
    if (output->path && output->json)
        return pbd_fail(err, PBD_USAGE, "--json prints the result, so it does not go with -o FILE");
    if (pbd_output_is_document(command, verb))
        return pbd_writer_check_path(output->path, err);
    output->format = pbd_format_of_output(output->path, err);
    output->text = output->format && output->format->sep && !output->json;
    return output->format &&
           (output->path && pbd_mode_is_spmd(command) ? pbd_saving_choose(output, err)
                                                      : pbd_writer_check_path(output->path, err));
}

bool pbd_output_elements(void *writer, void *elements, int64_t count, pbd_error *err)
{
    return pbd_writer_write(writer, elements, count, err);
}

static bool note_missing(void *has_missing, void *elements, int64_t count, pbd_error *err)
{
    (void)err;
    *(bool *)has_missing |= pbd_bools_have_missing(elements, count);
    return true;
}

bool pbd_output_has_missing(const pbd_dataset *values, bool *has_missing, pbd_error *err)
{
    *has_missing = false;
    return values->array.type != PBD_BOOL ||
           pbd_get_stream(values, NULL, note_missing, has_missing, err);
}

/* Writes a column-major matrix in row-major order, transposing a slab of rows at a time. */
static bool write_by_rows(pbd_writer *writer, const pbd_dataset *matrix, pbd_error *err)
{
    const pbd_array *array = &matrix->array;
    const int64_t rows = array->dims[0].length, columns = array->dims[1].length;
    const int64_t step = pbd_slab_count(array, true) / columns;
    void *slab = pbd_buffer(pbd_slab_bytes(array, true), err);
    bool ok = slab != NULL;
    for (int64_t top = 0; ok && top < rows; top += step) {
        const pbd_rectangle part = {top, pbd_min(step, rows - top), 0, columns};
        ok = pbd_get_rectangle(matrix, &part, slab, err) &&
             pbd_writer_write(writer, pbd_slab_transpose(array, slab, part.rows),
                              part.rows * columns, err);
    }
    pbd_buffer_free(slab);
    return ok;
}

/* Opens `*writer`, or if it is open, goes on to its next array. `written` must outlive it. */
static bool write_elements(const pbd_output_choice *output, const pbd_dataset *result,
                           const char *member, pbd_array *written, pbd_writer **writer,
                           pbd_error *err)
{
    *written = pbd_array_in_file(output->format, &result->array);
    pbd_write_options options = output->layout;
    options.member = member;
    return (!pbd_file_asks_for_missing(output->format, written) ||
            pbd_output_has_missing(result, &options.has_missing, err)) &&
           (*writer ? pbd_writer_next(*writer, written, &options, err)
                    : (*writer = pbd_writer_open(output->path, written, &options, err)) != NULL) &&
           (pbd_file_transposes(output->format, &result->array)
                ? write_by_rows(*writer, result, err)
                : pbd_get_stream(result, NULL, pbd_output_elements, *writer, err));
}

static bool write_dense(const pbd_output_choice *output, const pbd_dataset *const *results,
                        const char *const *names, int count, pbd_error *err)
{
    pbd_array written;
    pbd_writer *writer = NULL;
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = write_elements(output, results[i], names ? names[i] : NULL, &written, &writer, err);
    ok = ok && pbd_writer_commit(writer, err);
    pbd_writer_close(writer);
    return ok;
}

bool pbd_output_write(const pbd_output_choice *output, const pbd_dataset *result, pbd_error *err)
{
    if (output->json)
        return pbd_json_print_array(result, err);
    if (output->preview && result->array.ndim <= 2)
        return pbd_preview(result, &output->layout, err);
    bool is_done;
    if (!pbd_saving_try(output, &result, NULL, 1, &is_done, err) || is_done)
        return is_done;
    if (output->format->is_sparse || (result->sparse && output->format->is_archive))
        return pbd_coordinates_write(output->path, output->layout, result, err);
    /* A dataset that takes several gets must not change between them, so they use a snapshot. */
    if (!result->sparse && !pbd_file_asks_for_missing(output->format, &result->array) &&
        !pbd_file_transposes(output->format, &result->array))
        return write_dense(output, &result, NULL, 1, err);
    pbd_dataset *fixed = pbd_snapshot(result, err);
    bool ok = fixed && write_dense(output, &(const pbd_dataset *){fixed}, NULL, 1, err);
    if (!fixed && result->sparse && err->code == PBD_NO_MEMORY)
        pbd_error_append(err, ": write it to a .mtx file, or get some keys");
    pbd_release(fixed);
    return ok;
}

bool pbd_output_archive(const pbd_output_choice *output, pbd_dataset *const *results,
                        const char *const *names, int count, pbd_error *err)
{
    const pbd_dataset *const *arrays = (const pbd_dataset *const *)results;
    bool is_done;
    return pbd_saving_try(output, arrays, names, count, &is_done, err) &&
           (is_done || write_dense(output, arrays, names, count, err));
}
