/* Reading a file of any format. */
#include "formats/format.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Which kind of text it is shows only once it is UTF-8. */
static bool find_format(pbd_reader *reader, const char *encoding, pbd_error *err)
{
    pbd_source *source = &reader->source;
    return (reader->format = pbd_format_of_input(source, reader->name, err)) &&
           (!reader->format->is_text ||
            (pbd_source_as_text(source, encoding, err) &&
             (reader->format = pbd_format_of_input(source, reader->name, err))));
}

static bool check_options(const pbd_format *format, const pbd_read_options *options, pbd_error *err)
{
    return !options->columns || format->has_columns ||
           pbd_fail(err, PBD_USAGE, "--columns is for tables and LIBSVM, and this is %s",
                    format->name);
}

pbd_reader *pbd_reader_open(const char *path, const pbd_read_options *options, pbd_error *err)
{
    const char *name = options->name            ? options->name
                       : strcmp(path, "-") == 0 ? "standard input"
                                                : path;
    pbd_reader *reader = pbd_new(1, sizeof *reader, err);
    if (reader &&
        ((reader->name = strdup(name)) || pbd_fail(err, PBD_NO_MEMORY, "out of memory")) &&
        pbd_source_open(&reader->source, path, options, err) &&
        find_format(reader, options->encoding, err) &&
        check_options(reader->format, options, err) &&
        reader->format->decoder->open(reader, options, err)) {
        reader->source.watch = NULL;
        return reader;
    }
    pbd_fail_in(name, err);
    pbd_reader_close(reader);
    return NULL;
}

const pbd_array *pbd_reader_array(const pbd_reader *reader)
{
    return &reader->array;
}

static bool read_next(pbd_reader *reader, void *elements, int64_t count, pbd_error *err)
{
    return reader->listing.keys
               ? pbd_listing_read(&reader->listing, reader->array.type, reader->position, count,
                                  elements, err)
               : reader->format->decoder->read(reader, reader->position, count, elements, err);
}

bool pbd_reader_read(pbd_reader *reader, void *elements, int64_t count, pbd_error *err)
{
    if (!pbd_check_remaining(&reader->array, reader->position, count, err) ||
        (count && !read_next(reader, elements, count, err)))
        return pbd_fail_in(reader->name, err);
    reader->position += count;
    return true;
}

void pbd_reader_seek(pbd_reader *reader, int64_t position)
{
    reader->position = position;
}

const pbd_listing *pbd_reader_listing(const pbd_reader *reader)
{
    return reader->is_sparse ? &reader->listing : NULL;
}

const pbd_format *pbd_reader_format(const pbd_reader *reader)
{
    return reader->format;
}

int pbd_reader_raw_file(const pbd_reader *reader)
{
    return reader->format->is_raw && !reader->source.start ? reader->source.fd : -1;
}

const char *pbd_reader_summary(const pbd_reader *reader)
{
    return reader->summary;
}

void pbd_reader_close(pbd_reader *reader)
{
    if (!reader)
        return;
    if (reader->format && reader->state)
        reader->format->decoder->close(reader->state);
    pbd_listing_free(&reader->listing);
    pbd_source_close(&reader->source);
    pbd_array_free(&reader->array);
    free(reader->name);
    free(reader);
}
