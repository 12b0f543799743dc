/* Reads .npy: parses the header, and then reads any range of elements. */
#include "formats/numpy/npy.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "formats/numpy/dtype.h"
#include "formats/text/digits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 16 * PBD_KIB };

typedef struct {
    pbd_dtype dtype;
    int64_t offset; /* of the first element */
} npy_file;

static bool fail_header(pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "the .npy header is damaged");
}

/* Where the value of `key` starts in the header's Python dictionary; "" if it is not there. */
static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool parse_dtype(npy_file *file, const char *text, bool may_round, pbd_error *err)
{
    if (*text == '[')
        return pbd_fail(err, PBD_INVALID, "it holds records: save a plain array of numbers");
    if (!*text || !strchr("<>|=", *text))
        return fail_header(err);
    return pbd_dtype_parse(&file->dtype, text, may_round, err);
}

static bool parse_shape(pbd_array *array, const char *text, pbd_error *err)
{
    const char *end = strchr(text, ')');
    if (*text++ != '(' || !end)
        return fail_header(err);
    while ((text += strspn(text, " ,L")) < end) {
        if (array->ndim == PBD_MAX_DIMS)
            return pbd_fail(err, PBD_LIMIT, "an array has at most %d dimensions", PBD_MAX_DIMS);
        int64_t *length = &array->dims[array->ndim++].length;
        if (!(text = pbd_parse_digits(text, end, PBD_I64, length)) || *length < 0)
            return fail_header(err);
    }
    return true;
}

static bool read_header(const pbd_source *source, char *header, int64_t *end, pbd_error *err)
{
    unsigned char prefix[12];
    if (source->size < (int64_t)sizeof prefix)
        return fail_header(err);
    if (!pbd_source_read(source, 0, prefix, sizeof prefix, err))
        return false;
    int version = prefix[6], start = version == 1 ? 10 : 12;
    uint32_t length = 0;
    memcpy(&length, prefix + 8, (size_t)start - 8);
    *end = start + (int64_t)length;
    if (version < 1 || version > 3 || length >= LONGEST_HEADER || *end > source->size)
        return fail_header(err);
    header[length] = '\0';
    return pbd_source_read(source, start, header, length, err);
}

static bool check_size(const pbd_reader *reader, const npy_file *file, pbd_error *err)
{
    int64_t claimed = pbd_times(pbd_array_count(&reader->array), file->dtype.size);
    int64_t held = reader->source.size - file->offset;
    return claimed <= held ||
           pbd_fail(err, PBD_INVALID, "it is cut short: %s of %s takes %s, and it holds %s",
                    pbd_shape(&reader->array).text, file->dtype.name, pbd_size(claimed).text,
                    pbd_size(held).text);
}

static bool open_npy(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    npy_file *file = reader->state = pbd_new(1, sizeof *file, err);
    pbd_array *array = &reader->array;
    char header[LONGEST_HEADER];
    reader->rounds = options->rounds;
    bool may_round = options->has_type && pbd_type_is_float(options->type);
    if (!file || !read_header(&reader->source, header, &file->offset, err) ||
        !parse_dtype(file, value_of(header, "descr"), may_round, err) ||
        !parse_shape(array, value_of(header, "shape"), err))
        return false;
    char fortran = *value_of(header, "fortran_order");
    if (fortran != 'T' && fortran != 'F')
        return fail_header(err);
    array->order = fortran == 'T' ? PBD_COLUMN_MAJOR : PBD_ROW_MAJOR;
    reader->is_logical = file->dtype.type == PBD_BOOL;
    array->type = options->has_type ? options->type : file->dtype.type;
    snprintf(reader->summary, sizeof reader->summary, "a NumPy array of %s%s", file->dtype.name,
             fortran == 'T' ? ", in Fortran order" : "");
    return check_size(reader, file, err);
}

static bool read_piece(const pbd_reader *reader, int64_t first, int64_t count, void *to, void *room,
                       pbd_error *err)
{
    const npy_file *file = reader->state;
    pbd_stored_elements stored = {&file->dtype, &reader->source, file->offset};
    return pbd_dtype_read(reader, &stored, first, count, to, room, err);
}

static bool read_npy(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                     pbd_error *err)
{
    return pbd_read_pieces(reader, read_piece, first, count, elements, err);
}

const pbd_decoder pbd_npy_decoder = {.open = open_npy, .read = read_npy, .close = free};
