/* .fvecs, as FAISS and the TEXMEX sets use it: each row is its length as an i32, and then so many
 * f32. Only the name tells it from .ivecs. */
#include "base/arithmetic.h"
#include "formats/api/binary.h"

#include <inttypes.h>
#include <stdio.h>

enum { WORD = sizeof(float) };

static bool open_reader(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    int64_t size = reader->source.size;
    int32_t width = 0;
    if (size >= WORD && !pbd_source_read(&reader->source, 0, &width, WORD, err))
        return false;
    int64_t row_bytes = WORD * (1 + (int64_t)width);
    if (width < 1 || size % row_bytes)
        return pbd_fail(err, PBD_INVALID,
                        "it is cut short, or is no .fvecs: its %" PRId64
                        " bytes are not whole rows of %d numbers",
                        size, width);
    reader->array = (pbd_array){.type = options->has_type ? options->type : PBD_F32,
                                .ndim = 2,
                                .dims = {{.length = size / row_bytes}, {.length = width}}};
    snprintf(reader->summary, sizeof reader->summary, "an .fvecs file");
    return true;
}

static bool read_piece(const pbd_reader *reader, int64_t first, int64_t count, void *elements,
                       void *room, pbd_error *err)
{
    pbd_type type = reader->array.type;
    int64_t width = reader->array.dims[1].length, end = first + count;
    int64_t begin = first + pbd_ceil_div(first, width),
            words = end + pbd_ceil_div(end, width) - begin;
    if (!pbd_source_read(&reader->source, begin * WORD, room, words * WORD, err))
        return false;
    const int32_t *word = room;
    for (int64_t at = first, run; at < end; at += run, word += run) {
        if (at % width == 0 && *word++ != width)
            return pbd_fail(err, PBD_INVALID,
                            "row %" PRId64 " (from 0) has %d numbers, and the first has %" PRId64,
                            at / width, word[-1], width);
        run = pbd_min(width - at % width, end - at);
        void *to = (char *)elements + (at - first) * pbd_type_size(type);
        if (!pbd_convert_piece(reader, at, run, to, word, PBD_F32, err))
            return false;
    }
    return true;
}

static bool read_rows(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                      pbd_error *err)
{
    return pbd_read_pieces(reader, read_piece, first, count, elements, err);
}

/* Other types than f32 are refused, since rounding them unasked would lose data. */
static bool open_writer(pbd_writer *writer, const pbd_write_options *options, pbd_error *err)
{
    (void)options;
    const pbd_array *array = writer->array;
    if (array->ndim != 2 || array->type != PBD_F32 || !pbd_array_count(array) ||
        array->dims[1].length > INT32_MAX)
        return pbd_fail(err, PBD_USAGE,
                        ".fvecs holds a matrix of f32, and this is %s of %s: use .npy, or read the "
                        "input with --type f32",
                        pbd_shape(array).text, pbd_type_name(array->type));
    return true;
}

static bool write_rows(pbd_writer *writer, const void *elements, int64_t count, pbd_error *err)
{
    int32_t words[2 * PBD_PIECE + 1], width = (int32_t)writer->array->dims[1].length;
    for (int64_t at = 0; at < count;) {
        int32_t *to = words;
        for (int64_t run; at < count && to < words + PBD_PIECE; at += run) {
            int64_t column = (writer->position + at) % width;
            if (column == 0)
                *to++ = width;
            run = pbd_min(pbd_min(width - column, count - at), PBD_PIECE);
            to = mempcpy(to, (const float *)elements + at, (size_t)run * WORD);
        }
        if (!pbd_sink_write(&writer->sink, words, (size_t)(to - words) * WORD, err))
            return false;
    }
    return true;
}

static int64_t offset_of(const pbd_array *array, int64_t position)
{
    int64_t width = array->ndim == 2 ? array->dims[1].length : 1; /* the writer refuses others */
    return (position + pbd_ceil_div(position, width)) * WORD;
}

const pbd_format pbd_format_fvecs = {
    .name = ".fvecs",
    .extension = ".fvecs",
    .summary = "Rows of f32, as for FAISS",
    .decoder = &(const pbd_decoder){.open = open_reader, .read = read_rows},
    .encoder = &(const pbd_encoder){.open = open_writer,
                                    .write = write_rows,
                                    .drops_labels = true,
                                    .divides = true,
                                    .offset_of = offset_of},
    .is_known_by_name = true,
    .is_raw = true,
    .takes_rows = true,
};
