/* Writes a file of any format through that format's encoder. Bools are converted to numbers here
 * for the formats that cannot hold them. */
#include "formats/detection.h"

#include "array/elements.h"
#include "base/arithmetic.h"
#include "base/memory.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool pbd_writer_check_path(const char *path, pbd_error *err)
{
    return !path || strcmp(path, "-") == 0 || pbd_sink_check(path, err) || pbd_fail_in(path, err);
}

/* A table has words for bools, NumPy has a type without NA, and sparse text has neither. */
static void take_array(pbd_writer *writer, const pbd_array *array, const pbd_write_options *options)
{
    const pbd_format *format = writer->format;
    writer->array = array;
    writer->position = writer->first = 0;
    writer->end = pbd_array_count(array);
    if (array->type != PBD_BOOL || format->sep || !(format->is_sparse || options->has_missing))
        return;
    writer->numbers = *array;
    writer->numbers.type = options->has_missing ? PBD_F64 : PBD_I32;
    writer->array = &writer->numbers;
}

static bool encode(pbd_writer *writer, const int64_t *keys, const void *values, int64_t count,
                   pbd_error *err)
{
    const pbd_encoder *encoder = writer->format->encoder;
    if (keys)
        return encoder->write_entries(writer, keys, values, count, err);
    bool ok = encoder->write(writer, values, count, err);
    writer->position += ok ? count : 0;
    return ok;
}

/* Entries, or with no keys, elements. */
static bool convert_and_encode(pbd_writer *writer, const int64_t *keys, const void *values,
                               int64_t count, pbd_error *err)
{
    enum { PIECE = 256 * PBD_KIB };
    if (writer->array != &writer->numbers)
        return encode(writer, keys, values, count, err);
    void *numbers = pbd_buffer(PIECE * sizeof(double), err);
    bool ok = numbers != NULL;
    for (int64_t at = 0; ok && at < count; at += PIECE) {
        int64_t size = pbd_min(PIECE, count - at);
        ok = (pbd_convert(numbers, writer->numbers.type, (const int8_t *)values + at, PBD_BOOL,
                          size) == size ||
              pbd_fail(err, PBD_INVALID, "the data changed while it was being written")) &&
             encode(writer, keys ? keys + at : NULL, numbers, size, err);
    }
    pbd_buffer_free(numbers);
    return ok;
}

static bool check_content(const pbd_format *format, const pbd_array *array, pbd_error *err)
{
    if (format->is_tree && array->content != PBD_TREE)
        return pbd_fail(err, PBD_USAGE, "%s holds a tree, and this is none: use .csv or .npy",
                        format->name);
    return !format->is_sparse || !pbd_array_is_clustering(array) ||
           pbd_fail(err, PBD_USAGE, "%s holds neither trees nor clusters: use .csv or .npy",
                    format->name);
}

static bool open_part(pbd_writer *writer, const pbd_file_part *part, pbd_error *err)
{
    writer->position = writer->first = part->first;
    writer->end = part->end;
    writer->sink.is_durable = part->is_durable;
    return pbd_sink_open_part(&writer->sink, part->fd, part->offset, pbd_is_gzip_name(writer->name),
                              err);
}

/* A NULL path is standard output, and a NULL part the whole file. */
static pbd_writer *open_writer(const char *path, const pbd_file_part *part, const pbd_array *array,
                               const pbd_write_options *options, pbd_error *err)
{
    const char *name = path ? path : "standard output";
    const pbd_format *format = pbd_format_of_output(path, err);
    pbd_writer *writer = format ? pbd_new(1, sizeof *writer, err) : NULL;
    if (!writer)
        return NULL;
    *writer = (pbd_writer){
        .format = format, .name = strdup(name), .is_sparse = format->is_sparse || options->sparse};
    take_array(writer, array, options);
    if ((writer->name || pbd_fail(err, PBD_NO_MEMORY, "out of memory")) &&
        pbd_array_check(array, err) && check_content(format, array, err) &&
        (part
             ? open_part(writer, part, err)
             : pbd_sink_open(&writer->sink, path, pbd_is_gzip_name(path), options->written, err)) &&
        format->encoder->open(writer, options, err))
        return writer;
    pbd_fail_in(name, err);
    pbd_writer_close(writer);
    return NULL;
}

pbd_writer *pbd_writer_open(const char *path, const pbd_array *array,
                            const pbd_write_options *options, pbd_error *err)
{
    return open_writer(path && strcmp(path, "-") != 0 ? path : NULL, NULL, array, options, err);
}

pbd_writer *pbd_writer_open_part(const char *name, const pbd_file_part *part,
                                 const pbd_array *array, const pbd_write_options *options,
                                 pbd_error *err)
{
    return open_writer(name, part, array, options, err);
}

pbd_file_division pbd_writer_division(const pbd_format *format, const char *name,
                                      const pbd_array *array)
{
    const pbd_encoder *encoder = format->encoder;
    return (pbd_file_division){.divides = encoder->divides,
                               .is_placed = encoder->offset_of && !pbd_is_gzip_name(name),
                               .holds_labels = !encoder->drops_labels,
                               .first_part = encoder->first_part ? encoder->first_part(array) : 0};
}

int64_t pbd_writer_offset(const pbd_format *format, const pbd_array *array,
                          const pbd_write_options *options, int64_t position)
{
    pbd_writer writer = {.format = format};
    take_array(&writer, array, options);
    return position ? format->encoder->offset_of(writer.array, position) : 0;
}

int64_t pbd_writer_end(const pbd_writer *writer)
{
    return pbd_sink_end(&writer->sink);
}

bool pbd_writer_check_room(const pbd_writer *writer, pbd_error *err)
{
    /* In text, a number is at least a digit and a separator. */
    int64_t least =
        writer->format->sep ? pbd_array_count(writer->array) * 2 : pbd_array_bytes(writer->array);
    return pbd_sink_check_room(&writer->sink, least, err) || pbd_fail_in(writer->name, err);
}

bool pbd_writer_write(pbd_writer *writer, const void *elements, int64_t count, pbd_error *err)
{
    return (pbd_check_remaining(writer->array, writer->position, count, err) &&
            (!count || convert_and_encode(writer, NULL, elements, count, err))) ||
           pbd_fail_in(writer->name, err);
}

bool pbd_writer_next(pbd_writer *writer, const pbd_array *array, const pbd_write_options *options,
                     pbd_error *err)
{
    assert(writer->format->is_archive);
    take_array(writer, array, options);
    return writer->format->encoder->open(writer, options, err) || pbd_fail_in(writer->name, err);
}

bool pbd_writer_write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                              int64_t count, pbd_error *err)
{
    assert(writer->is_sparse);
    return convert_and_encode(writer, keys, values, count, err) || pbd_fail_in(writer->name, err);
}

bool pbd_writer_commit(pbd_writer *writer, pbd_error *err)
{
    if (!writer->is_sparse && writer->position < writer->end)
        return pbd_fail(err, PBD_INVALID, "%s: only %" PRId64 " of %" PRId64 " elements came",
                        writer->name, writer->position, writer->end);
    const pbd_encoder *encoder = writer->format->encoder;
    return ((!encoder->finish || encoder->finish(writer, err)) &&
            pbd_sink_commit(&writer->sink, err)) ||
           pbd_fail_in(writer->name, err);
}

void pbd_writer_close(pbd_writer *writer)
{
    if (!writer)
        return;
    if (writer->state)
        writer->format->encoder->close(writer->state);
    pbd_sink_close(&writer->sink);
    free(writer->name);
    free(writer);
}
