/* A dense file is streamed to the daemon, and a sparse one is read into memory and sent as keys and
 * values. The workers read it themselves if it is large and raw, and always in --mode spmd. */
#include "input/input.h"

#include "input/files.h"
#include "options/mode.h"
#include "options/storage.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A compressed file may expand to at most the daemon's memory. */
static bool find_budget(pbd_command *command, const char *path, int64_t *budget, pbd_error *err)
{
    /* A file that is not there is no reason to start a daemon. */
    if (strcmp(path, "-") != 0 && access(path, R_OK) != 0)
        return true;
    pbd_status *status =
        pbd_command_client(command, err) ? pbd_status_get(command->client, err) : NULL;
    if (!status)
        return false;
    *budget = status->memory_limit;
    pbd_status_free(status);
    return true;
}

static bool read_elements(void *reader, void *elements, int64_t count, pbd_error *err)
{
    return pbd_reader_read(reader, elements, count, err);
}

static pbd_load_options load_options(const pbd_read_options *read)
{
    return (pbd_load_options){.type = read->has_type ? pbd_type_name(read->type) : NULL,
                              .columns = read->columns,
                              .encoding = read->encoding,
                              .member = read->member,
                              .header = (pbd_presence)read->header,
                              .labels = (pbd_presence)read->labels,
                              .empty_rows = (pbd_presence)read->empty_rows,
                              .sep = read->sep,
                              .decimal = read->decimal,
                              .skip = read->skip,
                              .quotes = (pbd_presence)read->quotes,
                              .comment = read->comment,
                              .rounds = read->rounds,
                              .label_column = read->label_column,
                              .na = read->na,
                              .distances = read->distances,
                              .rows = read->rows};
}

/* A file on its way to a dataset. */
typedef struct {
    pbd_command *command;
    const char *path;
    pbd_read_options options;
    pbd_storage_choice storage;
    const pbd_target *target;
    pbd_file_summary summary;
} file_transfer;

static bool needs_packing(const file_transfer *file, bool is_sparse)
{
    return file->storage.given && (is_sparse || !file->storage.plain);
}

/* Releases the dataset, and gives it in the storage that was asked for. */
static pbd_dataset *pack(const file_transfer *file, pbd_dataset *dataset, pbd_error *err)
{
    pbd_dataset *packed =
        dataset ? pbd_pack(dataset, file->storage.storage, file->storage.parts, file->target, err)
                : NULL;
    pbd_release(dataset);
    return packed;
}

/* It saves a copy if the workers read a large file themselves. Where they cannot, `*dataset` stays
 * NULL and the file is sent after all, which either works or gives an error that names the file. */
static bool lend(const file_transfer *file, const pbd_reader *reader, const pbd_target *target,
                 pbd_dataset **dataset, pbd_error *err)
{
    /* Entries cost far more than elements to send. */
    const int64_t worth_a_job = pbd_reader_is_sparse(reader) ? PBD_MIB : 32 * PBD_MIB;
    const int fd = pbd_reader_raw_file(reader);
    if (fd < 0 || pbd_reader_value_bytes(reader) < worth_a_job)
        return true;
    pbd_load_options options = load_options(&file->options);
    options.name = file->path;
    *dataset = pbd_load_open_file(file->command->client, fd, &options, target, err);
    return *dataset || (err->code != PBD_CANCELLED && err->code != PBD_UNREACHABLE);
}

static pbd_dataset *send_entries(const file_transfer *file, pbd_reader *reader, pbd_error *err)
{
    if (!pbd_reader_list(reader, err))
        return NULL;
    const pbd_coo *listing = pbd_reader_coo(reader);
    pbd_sparse entries = {listing->count, listing->keys, listing->values, NULL};
    return pack(file,
                pbd_borrow_sparse(file->command->client, pbd_reader_array(reader), &entries, err),
                err);
}

static pbd_dataset *send_file(file_transfer *file, pbd_error *err)
{
    pbd_command *command = file->command;
    pbd_reader *reader = find_budget(command, file->path, &file->options.budget, err)
                             ? pbd_input_file_among(command, file->path, &file->options, err)
                             : NULL;
    if (!reader || !pbd_command_client(command, err))
        return NULL;
    snprintf(file->summary.text, sizeof file->summary.text, "%s", pbd_reader_summary(reader));
    const bool is_sparse = pbd_reader_is_sparse(reader), packs = needs_packing(file, is_sparse);
    const pbd_target *target = packs ? NULL : file->target;
    pbd_dataset *dataset = NULL;
    if (!lend(file, reader, target, &dataset, err))
        return NULL;
    if (!dataset && is_sparse)
        return send_entries(file, reader, err);
    if (!dataset)
        dataset = pbd_put_stream(command->client, pbd_reader_array(reader), read_elements, reader,
                                 target, err);
    return packs ? pack(file, dataset, err) : dataset;
}

static bool make_absolute(const char *path, char absolute[2 * PATH_MAX], pbd_error *err)
{
    char folder[PATH_MAX] = "";
    if (strcmp(path, "-") == 0)
        return pbd_fail(err, PBD_USAGE,
                        "in --mode spmd the workers read files, and not standard input");
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return pbd_fail(err, PBD_SYSTEM, "the current directory: %m");
    snprintf(absolute, (size_t)2 * PATH_MAX, "%s%s%s", folder, *folder ? "/" : "", path);
    return true;
}

/* The workers read each file apart, and so cannot give two of LIBSVM the same columns. */
static bool check_columns(const file_transfer *file, const pbd_load_notes *notes, pbd_error *err)
{
    static const char *first;
    if (!notes->has_open_columns || file->options.columns)
        return true;
    first = first ? first : file->path;
    return strcmp(first, file->path) == 0 ||
           pbd_fail(err, PBD_USAGE,
                    "%s is LIBSVM, and cannot be matched to a file that the workers read: give "
                    "the indices of both with --columns, as in --columns 1-13",
                    file->path);
}

static pbd_dataset *load_file(file_transfer *file, pbd_error *err)
{
    char absolute[2 * PATH_MAX];
    if (!make_absolute(file->path, absolute, err) || !pbd_command_client(file->command, err))
        return NULL;
    pbd_load_notes notes;
    pbd_load_options options = load_options(&file->options);
    options.notes = &notes;
    /* Whether the file is sparse shows too late to give a dense one its name at once. */
    pbd_dataset *dataset = pbd_load(file->command->client, absolute, &options,
                                    file->storage.given ? NULL : file->target, err);
    snprintf(file->summary.text, sizeof file->summary.text, "%s", notes.summary);
    if (dataset && !check_columns(file, &notes, err)) {
        pbd_release(dataset);
        return NULL;
    }
    if (!dataset || !file->storage.given)
        return dataset;
    if (needs_packing(file, dataset->sparse))
        return pack(file, dataset, err);
    pbd_dataset *named = NULL;
    const pbd_eval_options copy = {"x", .arguments = {1, &(pbd_named_value){"x", dataset, NULL}}};
    pbd_eval(file->command->client, &copy, file->target, &named, err);
    pbd_release(dataset);
    return named;
}

pbd_dataset *pbd_input_put(pbd_command *command, const char *path, const pbd_target *target,
                           pbd_file_summary *summary, pbd_error *err)
{
    file_transfer file = {command, path, .target = target};
    if (!pbd_storage_choose(command, &file.storage, err) ||
        !pbd_input_read_options(command, &file.options, err))
        return NULL;
    pbd_dataset *dataset =
        pbd_mode_is_spmd(command) ? load_file(&file, err) : send_file(&file, err);
    if (summary)
        *summary = file.summary;
    return dataset;
}

typedef struct {
    pbd_reader *reader;
    const char *path;
    int64_t first, length;
} key_stream;

static bool read_keys(void *state, void *elements, int64_t count, pbd_error *err)
{
    const key_stream *from = state;
    int64_t *keys = elements;
    if (!pbd_reader_read(from->reader, keys, count, err))
        return false;
    for (int64_t i = 0; i < count; keys[i++] -= from->first)
        if (keys[i] < from->first || keys[i] - from->first >= from->length)
            return pbd_fail(err, PBD_INVALID,
                            "%s: the key %" PRId64 " is out of range: keys here run from %" PRId64
                            " to %" PRId64,
                            from->path, keys[i], from->first, from->length - 1 + from->first);
    return true;
}

pbd_dataset *pbd_input_keys(pbd_command *command, const char *path, int64_t length, pbd_error *err)
{
    pbd_reader *reader = pbd_input_file(
        path, &(pbd_read_options){.are_fixed = true, .has_type = true, .type = PBD_I64}, err);
    if (!reader || !pbd_command_client(command, err))
        return NULL;
    if (pbd_reader_is_logical(reader)) {
        pbd_error_set(err, PBD_INVALID,
                      "%s holds bools, and keys are whole numbers: to select by a mask, use eval "
                      "'@name[mask]' --arg mask=FILE",
                      path);
        return NULL;
    }
    pbd_array array = {.type = PBD_I64,
                       .ndim = 1,
                       .dims = {{.length = pbd_array_count(pbd_reader_array(reader))}}};
    key_stream keys = {reader, path, pbd_reader_format(reader)->is_text, length};
    return pbd_put_stream(command->client, &array, read_keys, &keys, NULL, err);
}

pbd_dataset *pbd_input_open(pbd_command *command, const char *operand, pbd_error *err)
{
    if (operand[0] != '@')
        return pbd_input_put(command, operand, NULL, NULL, err);
    const char *name = pbd_dataset_name(operand, err);
    pbd_client *client = name ? pbd_command_client(command, err) : NULL;
    return client ? pbd_open(client, name, err) : NULL;
}
