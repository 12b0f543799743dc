/* Writing a file of any format. */
#include "formats/format.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool pbd_writer_check_path(const char *path, pbd_error *err)
{
    return !path || strcmp(path, "-") == 0 || pbd_sink_check(path, err) || pbd_fail_in(path, err);
}

pbd_writer *pbd_writer_open(const char *path, const pbd_array *array,
                            const pbd_write_options *options, pbd_error *err)
{
    path = path && strcmp(path, "-") != 0 ? path : NULL;
    const char *name = path ? path : "standard output";
    const pbd_format *format = pbd_format_of_output(path, err);
    pbd_writer *writer = format ? pbd_new(1, sizeof *writer, err) : NULL;
    if (!writer)
        return NULL;
    *writer = (pbd_writer){.format = format,
                           .array = array,
                           .name = strdup(name),
                           .is_sparse = format->is_sparse || options->sparse};
    if ((writer->name || pbd_fail(err, PBD_NO_MEMORY, "out of memory")) &&
        pbd_array_check(array, err) &&
        pbd_sink_open(&writer->sink, path, pbd_is_gzip_name(path), options->written, err) &&
        format->encoder->open(writer, options, err))
        return writer;
    pbd_fail_in(name, err);
    pbd_writer_close(writer);
    return NULL;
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
    if (!pbd_check_remaining(writer->array, writer->position, count, err) ||
        (count && !writer->format->encoder->write(writer, elements, count, err)))
        return pbd_fail_in(writer->name, err);
    writer->position += count;
    return true;
}

bool pbd_writer_next(pbd_writer *writer, const pbd_array *array, const pbd_write_options *options,
                     pbd_error *err)
{
    writer->array = array;
    writer->position = 0;
    return writer->format->encoder->open(writer, options, err) || pbd_fail_in(writer->name, err);
}

bool pbd_writer_write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                              int64_t count, pbd_error *err)
{
    return writer->format->encoder->write_entries(writer, keys, values, count, err) ||
           pbd_fail_in(writer->name, err);
}

bool pbd_writer_commit(pbd_writer *writer, pbd_error *err)
{
    if (!writer->is_sparse && writer->position < pbd_array_count(writer->array))
        return pbd_fail(err, PBD_INVALID, "%s: only %" PRId64 " of %" PRId64 " elements came",
                        writer->name, writer->position, pbd_array_count(writer->array));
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
