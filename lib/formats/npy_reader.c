#include "formats/format.h"

#include "array/elements.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "formats/digits.h"
#include "formats/tasks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 16 * PBD_KIB, BATCH = 4096, TASK_BYTES = PBD_MIB };

/* Returns how many elements fit the wider type. */
typedef int64_t widening(void *to, const void *from, int64_t count);

#define WIDENING(name, From, To, value, fits)                                                      \
    static int64_t name(void *to, const void *from, int64_t count)                                 \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            From x = ((const From *)from)[i];                                                      \
            if (!(fits))                                                                           \
                return i;                                                                          \
            ((To *)to)[i] = (To)(value);                                                           \
        }                                                                                          \
        return count;                                                                              \
    }

static float half_to_float(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                 : exponent == 0 ? (float)fraction * 0x1p-24F
                                 : (float)(fraction + 1024) * 0x1p-25F * (float)(1 << exponent);
    return bits >> 15 ? -size : size;
}

WIDENING(from_bool, uint8_t, int32_t, x != 0, true)
WIDENING(from_i8, uint8_t, int32_t, (x ^ 128) - 128, true)
WIDENING(from_u8, uint8_t, int32_t, x, true)
WIDENING(from_i16, int16_t, int32_t, x, true)
WIDENING(from_u16, uint16_t, int32_t, x, true)
WIDENING(from_u32, uint32_t, int64_t, x, true)
WIDENING(from_u64, uint64_t, int64_t, x, x <= INT64_MAX)
WIDENING(from_f16, uint16_t, float, half_to_float(x), true)
WIDENING(round_u64, uint64_t, double, x, true)
WIDENING(round_f128, long double, double, x, !isinf((double)x) || isinf(x))

typedef struct {
    const char *code, *name;
    int size;
    pbd_type type;
    widening *widen;
    bool rounds; /* serves only where a float type is asked for */
} dtype;

static const dtype dtypes[] = {
    {"f8", "float64", 8, PBD_F64, NULL, false},
    {"f4", "float32", 4, PBD_F32, NULL, false},
    {"i8", "int64", 8, PBD_I64, NULL, false},
    {"i4", "int32", 4, PBD_I32, NULL, false},
    {"b1", "bool", 1, PBD_I32, from_bool, false},
    {"i1", "int8", 1, PBD_I32, from_i8, false},
    {"u1", "uint8", 1, PBD_I32, from_u8, false},
    {"i2", "int16", 2, PBD_I32, from_i16, false},
    {"u2", "uint16", 2, PBD_I32, from_u16, false},
    {"u4", "uint32", 4, PBD_I64, from_u32, false},
    {"u8", "uint64", 8, PBD_F64, round_u64, true},
    {"u8", "uint64", 8, PBD_I64, from_u64, false},
    {"f2", "float16", 2, PBD_F32, from_f16, false},
    {"f16", "longdouble", 16, PBD_F64, round_f128, true},
};

typedef struct {
    const dtype *dtype;
    bool big_endian;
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
    file->big_endian = *text++ == '>';
    size_t length = strcspn(text, "'\"");
    for (file->dtype = dtypes; file->dtype < dtypes + PBD_COUNT(dtypes); file->dtype++)
        if (strlen(file->dtype->code) == length && memcmp(file->dtype->code, text, length) == 0 &&
            (may_round || !file->dtype->rounds))
            return true;
    return pbd_fail(err, PBD_INVALID, "it holds %s",
                    *text == 'O'   ? "pickled Python objects, which pbd never loads: save numbers"
                    : *text == 'c' ? "complex numbers, and pbd takes real ones"
                    : *text == 'f' ? "long doubles: give --type f64 to round them"
                                   : "text, dates or raw bytes, and pbd takes numbers");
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
    int64_t claimed = pbd_times(pbd_array_count(&reader->array), file->dtype->size);
    int64_t held = reader->source.size - file->offset;
    return claimed <= held ||
           pbd_fail(err, PBD_INVALID, "it is cut short: %s of %s takes %s, and it holds %s",
                    pbd_shape(&reader->array).text, file->dtype->name, pbd_size(claimed).text,
                    pbd_size(held).text);
}

static bool open_npy(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    if (options->columns)
        return pbd_fail(err, PBD_USAGE, "--columns is for text, and this is a .npy file");
    npy_file *file = reader->state = pbd_new(1, sizeof *file, err);
    pbd_array *array = &reader->array;
    char header[LONGEST_HEADER];
    bool may_round = options->has_type && pbd_type_is_float(options->type);
    if (!file || !read_header(&reader->source, header, &file->offset, err) ||
        !parse_dtype(file, value_of(header, "descr"), may_round, err) ||
        !parse_shape(array, value_of(header, "shape"), err))
        return false;
    char fortran = *value_of(header, "fortran_order");
    if (fortran != 'T' && fortran != 'F')
        return fail_header(err);
    array->order = fortran == 'T' ? PBD_COLUMN_MAJOR : PBD_ROW_MAJOR;
    array->type = options->has_type ? options->type : file->dtype->type;
    snprintf(reader->summary, sizeof reader->summary, "a NumPy array of %s%s", file->dtype->name,
             fortran == 'T' ? ", in Fortran order" : "");
    return check_size(reader, file, err);
}

static void reverse_bytes(unsigned char *bytes, int size, int64_t count)
{
    for (; count > 0; count--, bytes += size)
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            unsigned char byte = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = byte;
        }
}

static bool read_stored(const pbd_reader *reader, int64_t first, int64_t count, void *to,
                        pbd_error *err)
{
    const npy_file *file = reader->state;
    int size = file->dtype->size;
    if (!pbd_source_read(&reader->source, file->offset + first * size, to, count * size, err))
        return false;
    if (file->big_endian)
        reverse_bytes(to, size, count);
    return true;
}

static bool read_converted(const pbd_reader *reader, int64_t first, int64_t count, void *to,
                           pbd_error *err)
{
    const dtype *from = ((const npy_file *)reader->state)->dtype;
    _Alignas(long double) char stored[BATCH * sizeof(long double)], wide[BATCH * sizeof(double)];
    if (!read_stored(reader, first, count, stored, err))
        return false;
    int64_t fit = from->widen ? from->widen(wide, stored, count) : count;
    fit = pbd_convert(to, reader->array.type, from->widen ? wide : stored, from->type, fit);
    return fit == count ||
           pbd_fail(err, PBD_INVALID, "element %" PRId64 " (from 0) does not fit %s%s", first + fit,
                    pbd_type_name(reader->array.type),
                    pbd_type_is_float(reader->array.type) ? "" : ": give --type f64");
}

typedef struct {
    const pbd_reader *reader;
    int64_t first, count, per_task;
    char *elements;
} request;

static bool read_share(void *context, int64_t index, void *desk, pbd_error *err)
{
    (void)desk;
    const request *wanted = context;
    const pbd_reader *reader = wanted->reader;
    const dtype *from = ((const npy_file *)reader->state)->dtype;
    int64_t size = pbd_type_size(reader->array.type);
    int64_t at = index * wanted->per_task, end = pbd_min(at + wanted->per_task, wanted->count);
    if (!from->widen && from->type == reader->array.type)
        return read_stored(reader, wanted->first + at, end - at, wanted->elements + at * size, err);
    for (; at < end; at += BATCH)
        if (!read_converted(reader, wanted->first + at, pbd_min(BATCH, end - at),
                            wanted->elements + at * size, err))
            return false;
    return true;
}

static bool read_npy(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                     pbd_error *err)
{
    int64_t per_task = TASK_BYTES / pbd_type_size(reader->array.type);
    request wanted = {reader, first, count, per_task, elements};
    return pbd_run_tasks(&(pbd_task_kind){.run = read_share}, &wanted, pbd_ceil_div(count, per_task), err);
}

const pbd_decoder pbd_npy_decoder = {.open = open_npy, .read = read_npy, .close = free};
