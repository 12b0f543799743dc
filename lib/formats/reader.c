/* Reads a file of any format: it opens the bytes, detects the format and calls that format's
 * decoder. Every error gains the file's name here. */
#include "formats/detection.h"

#include "base/memory.h"
#include "formats/distances/forms.h"
#include "formats/table/advice.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Text is detected a second time after it is recoded, since only UTF-8 shows which kind it is. */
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
    if (!format->decoder)
        return pbd_fail(err, PBD_INVALID, "pbd writes %s, and does not read it", format->name);
    const char *idle = options->rows           ? "rows"
                       : options->na           ? "na"
                       : options->label_column ? "label-column"
                                               : NULL;
    if (idle && !format->sep)
        return pbd_fail(err, PBD_USAGE, "--%s is for tables of text, and this is %s", idle,
                        format->name);
    return !options->columns || format->has_columns ||
           pbd_fail(err, PBD_USAGE, "--columns is for tables and LIBSVM, and this is %s",
                    format->name);
}

static void free_content(pbd_reader *reader)
{
    if (reader->format && reader->state)
        reader->format->decoder->close(reader->state);
    pbd_coo_free(&reader->coo);
    pbd_array_free(&reader->array);
    reader->state = NULL;
    reader->coo = (pbd_coo){0};
    reader->array = (pbd_array){0};
}

static bool advise(const pbd_reader *reader, pbd_error *err)
{
    pbd_source whole = reader->source;
    whole.size = reader->whole_size;
    whole.held = NULL;
    if (reader->format->decoder->advise)
        reader->format->decoder->advise(&whole, &reader->options, err);
    else if (reader->format->is_text)
        pbd_advise_untried(&reader->options, err);
    return false;
}

/* Sparse text is parsed as it is opened. It is f64, unless that would round an integer and i64
 * holds every value. */
static bool decode(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    const pbd_format *format = reader->format;
    reader->options = *options;
    reader->whole_size = reader->source.size;
    if (format->decoder->open(reader, options, err))
        return true;
    if (!format->is_text || !format->is_sparse || options->has_type || err->code != PBD_INVALID)
        return advise(reader, err);
    free_content(reader);
    pbd_read_options exact = *options;
    exact.has_type = true;
    exact.type = PBD_I64;
    return format->decoder->open(reader, &exact, &(pbd_error){0}) || advise(reader, err);
}

bool pbd_reader_divides(const char *path, const pbd_read_options *options)
{
    enum { WORTH_DIVIDING = 256 * PBD_KIB };
    pbd_reader probe = {.name = (char *)(options->name ? options->name : path)};
    pbd_error ignored;
    const bool divides =
        !options->encoding && pbd_source_open_plain(&probe.source, path) &&
        probe.source.size >= WORTH_DIVIDING && find_format(&probe, NULL, &ignored) &&
        pbd_distances_detect(&probe, options, &ignored) && probe.format->decoder &&
        probe.format->decoder->divides && probe.format->decoder->divides(&probe.source, options);
    pbd_source_close(&probe.source);
    return divides;
}

pbd_reader *pbd_reader_open(const char *path, const pbd_read_options *options, pbd_error *err)
{
    return pbd_reader_open_among(path, options, NULL, err);
}

pbd_reader *pbd_reader_open_among(const char *path, const pbd_read_options *options,
                                  pbd_read_peers *peers, pbd_error *err)
{
    const char *name = options->name            ? options->name
                       : strcmp(path, "-") == 0 ? "standard input"
                                                : path;
    pbd_reader *reader = pbd_new(1, sizeof *reader, err);
    if (reader)
        reader->peers = peers;
    if (reader &&
        ((reader->name = strdup(name)) || pbd_fail(err, PBD_NO_MEMORY, "out of memory")) &&
        pbd_source_open(&reader->source, path, options->budget, options->watcher, err) &&
        find_format(reader, options->encoding, err) && pbd_distances_detect(reader, options, err) &&
        check_options(reader->format, options, err) && decode(reader, options, err)) {
        reader->source.watcher = NULL;
        return reader;
    }
    pbd_fail_in(name, err);
    pbd_reader_close(reader);
    return NULL;
}

pbd_range pbd_reader_share(const pbd_reader *reader)
{
    return reader->peers ? reader->share : (pbd_range){0, pbd_array_count(&reader->array)};
}

int64_t pbd_reader_drop_text(pbd_reader *reader)
{
    return pbd_source_drop(&reader->source);
}

bool pbd_reader_needs_aligning(const pbd_reader *reader)
{
    return reader->format->decoder->align != NULL;
}

bool pbd_readers_align(pbd_reader *const *readers, int count, pbd_error *err)
{
    return readers[0]->format->decoder->align(readers, count, err);
}

const pbd_array *pbd_reader_array(const pbd_reader *reader)
{
    return &reader->array;
}

static bool read_next(pbd_reader *reader, void *elements, int64_t count, pbd_error *err)
{
    return reader->coo.keys
               ? pbd_coo_read(&reader->coo, reader->array.type, reader->position, count, elements,
                              err)
               : reader->format->decoder->read(reader, reader->position, count, elements, err) ||
                     advise(reader, err);
}

bool pbd_reader_read(pbd_reader *reader, void *elements, int64_t count, pbd_error *err)
{
    if (!pbd_reader_list(reader, err))
        return false;
    if (!pbd_check_remaining(&reader->array, reader->position, count, err) ||
        (count && !read_next(reader, elements, count, err)))
        return pbd_fail_in(reader->name, err);
    reader->position += count;
    return true;
}

void pbd_reader_seek(pbd_reader *reader, int64_t position)
{
    assert(position >= 0 && position <= pbd_array_count(&reader->array));
    reader->position = position;
}

bool pbd_reader_narrow(pbd_reader *reader, int64_t first, int64_t end, pbd_context *ctx)
{
    return !reader->coo.keys || pbd_coo_sort(&reader->coo, reader->array.type, first, end, ctx) ||
           pbd_fail_in(reader->name, ctx->err);
}

bool pbd_reader_is_sparse(const pbd_reader *reader)
{
    return reader->is_sparse;
}

int64_t pbd_reader_value_bytes(const pbd_reader *reader)
{
    const int64_t entries = reader->is_compressed ? reader->entries : reader->coo.count;
    return reader->is_sparse ? pbd_times(entries, pbd_type_size(reader->array.type))
                             : pbd_array_bytes(&reader->array);
}

bool pbd_reader_read_starts(pbd_reader *reader, pbd_file_lines *some, pbd_error *err)
{
    return pbd_compressed_starts(reader, some, err) || pbd_fail_in(reader->name, err);
}

bool pbd_reader_read_lines(pbd_reader *reader, pbd_file_lines *some, pbd_read_watcher *watcher,
                           pbd_error *err)
{
    return pbd_compressed_entries(reader, some, watcher, err) || pbd_fail_in(reader->name, err);
}

bool pbd_reader_list(pbd_reader *reader, pbd_error *err)
{
    return !reader->is_compressed || reader->coo.keys || pbd_compressed_list(reader, err) ||
           pbd_fail_in(reader->name, err);
}

const pbd_coo *pbd_reader_coo(const pbd_reader *reader)
{
    assert(!reader->is_compressed || reader->coo.keys);
    return reader->is_sparse ? &reader->coo : NULL;
}

const pbd_format *pbd_reader_format(const pbd_reader *reader)
{
    return reader->format;
}

bool pbd_reader_is_logical(const pbd_reader *reader)
{
    return reader->is_logical;
}

static bool is_raw(const pbd_reader *reader)
{
    return reader->is_sparse ? reader->is_compressed : reader->format->is_raw;
}

bool pbd_reader_has_parts(const pbd_reader *reader)
{
    return is_raw(reader) && (reader->is_sparse || !reader->source.is_temporary);
}

int64_t pbd_reader_size(const pbd_reader *reader)
{
    return reader->source.size;
}

int pbd_reader_raw_file(const pbd_reader *reader)
{
    return is_raw(reader) && !reader->is_unpacked && !reader->source.start ? reader->source.fd : -1;
}

const char *pbd_reader_summary(const pbd_reader *reader)
{
    return reader->summary;
}

void pbd_reader_close(pbd_reader *reader)
{
    if (!reader)
        return;
    free_content(reader);
    pbd_source_close(&reader->source);
    free(reader->name);
    free(reader);
}
