/* A dense file is streamed to the daemon, or read by the workers if it is large and raw. A sparse
 * file is read into memory, and sent as keys and values. */
#include "input/input.h"

#include "input/files.h"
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

static pbd_dataset *put_entries(pbd_client *client, const pbd_reader *reader,
                                pbd_storage_choice choice, const pbd_target *target, pbd_error *err)
{
    const pbd_coo *listing = pbd_reader_coo(reader);
    pbd_sparse entries = {listing->count, listing->keys, listing->values, NULL};
    pbd_dataset *given = pbd_borrow_sparse(client, pbd_reader_array(reader), &entries, err);
    pbd_dataset *dataset =
        given ? pbd_pack(given, choice.storage, choice.parts, target, err) : NULL;
    pbd_release(given);
    return dataset;
}

/* It saves a copy if the workers read a large file themselves. If that fails, the file is sent
 * after all, which either works or gives an error that names the file. */
static pbd_dataset *send_elements(pbd_client *client, pbd_reader *reader, const pbd_target *target,
                                  pbd_error *err)
{
    enum { WORTH_A_JOB = 32 << 20 };
    const pbd_array *array = pbd_reader_array(reader);
    int fd = pbd_reader_raw_file(reader);
    if (fd >= 0 && pbd_array_bytes(array) >= WORTH_A_JOB) {
        pbd_load_options options = {.type = pbd_type_name(array->type)};
        pbd_dataset *loaded = pbd_load_open_file(client, fd, &options, target, err);
        if (loaded || err->code == PBD_CANCELLED || err->code == PBD_UNREACHABLE)
            return loaded;
    }
    return pbd_put_stream(client, array, read_elements, reader, target, err);
}

static pbd_dataset *put_elements(pbd_client *client, pbd_reader *reader, pbd_storage_choice choice,
                                 const pbd_target *target, pbd_error *err)
{
    bool packs = choice.given && !choice.plain;
    pbd_dataset *dense = send_elements(client, reader, packs ? NULL : target, err);
    if (!dense || !packs)
        return dense;
    pbd_dataset *packed = pbd_pack(dense, choice.storage, choice.parts, target, err);
    pbd_release(dense);
    return packed;
}

pbd_dataset *pbd_input_put(pbd_command *command, const char *path, const pbd_target *target,
                           pbd_file_summary *summary, pbd_error *err)
{
    pbd_read_options options;
    pbd_storage_choice choice;
    pbd_reader *reader = pbd_storage_choose(command, &choice, err) &&
                                 pbd_input_read_options(command, &options, err) &&
                                 find_budget(command, path, &options.budget, err)
                             ? pbd_input_file_among(command, path, &options, err)
                             : NULL;
    if (!reader)
        return NULL;
    pbd_client *client = pbd_command_client(command, err);
    pbd_dataset *dataset = !client ? NULL
                           : pbd_reader_coo(reader)
                               ? put_entries(client, reader, choice, target, err)
                               : put_elements(client, reader, choice, target, err);
    if (summary)
        snprintf(summary->text, sizeof summary->text, "%s", pbd_reader_summary(reader));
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
    pbd_reader *reader =
        pbd_input_file(path, &(pbd_read_options){.has_type = true, .type = PBD_I64}, err);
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

pbd_dataset *pbd_input_load(pbd_command *command, const char *path, pbd_error *err)
{
    pbd_read_options read;
    char folder[PATH_MAX] = "", absolute[2 * PATH_MAX];
    if (*path != '/' && !getcwd(folder, sizeof folder)) {
        pbd_error_set(err, PBD_SYSTEM, "the current directory: %m");
        return NULL;
    }
    snprintf(absolute, sizeof absolute, "%s%s%s", folder, *folder ? "/" : "", path);
    if (!pbd_input_read_options(command, &read, err) || !pbd_command_client(command, err))
        return NULL;
    pbd_load_options options = {.type = pbd_command_option(command, "type"),
                                .columns = read.columns,
                                .encoding = read.encoding,
                                .member = read.member,
                                .header = (pbd_presence)read.header,
                                .labels = (pbd_presence)read.labels,
                                .empty_rows = (pbd_presence)read.empty_rows,
                                .sep = read.sep,
                                .decimal = read.decimal,
                                .skip = read.skip,
                                .quotes = (pbd_presence)read.quotes,
                                .comment = read.comment,
                                .rounds = read.rounds,
                                .distances = read.distances,
                                .label_column = read.label_column,
                                .na = read.na,
                                .rows = read.rows};
    return pbd_load(command->client, absolute, &options, NULL, err);
}

pbd_dataset *pbd_input_open(pbd_command *command, const char *operand, pbd_error *err)
{
    if (operand[0] != '@')
        return pbd_input_put(command, operand, NULL, NULL, err);
    const char *name = pbd_dataset_name(operand, err);
    pbd_client *client = name ? pbd_command_client(command, err) : NULL;
    return client ? pbd_open(client, name, err) : NULL;
}
