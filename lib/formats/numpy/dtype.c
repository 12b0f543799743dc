/* Types that pbd lacks are widened to one that it has, as the table `dtypes` says. */
#include "formats/numpy/dtype.h"

#include "array/elements.h"
#include "base/arithmetic.h"

#include <math.h>
#include <string.h>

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

/* IEEE binary16 to binary32. The multiplication changes the bias of the exponent, and normalises
 * subnormal values. */
static float half_to_float(uint16_t half)
{
    uint32_t bits = (uint32_t)(half & 0x7fff) << 13;
    float value;
    memcpy(&value, &bits, sizeof value);
    value *= 0x1p112F;
    memcpy(&bits, &value, sizeof bits);
    bits |= ((half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0) | (uint32_t)(half & 0x8000) << 16;
    memcpy(&value, &bits, sizeof value);
    return value;
}

WIDENING(from_bool, uint8_t, int8_t, x != 0, true)
WIDENING(from_i8, uint8_t, int32_t, (x ^ 128) - 128, true)
WIDENING(from_u8, uint8_t, int32_t, x, true)
WIDENING(from_i16, int16_t, int32_t, x, true)
WIDENING(from_u16, uint16_t, int32_t, x, true)
WIDENING(from_u32, uint32_t, int64_t, x, true)
WIDENING(from_u64, uint64_t, int64_t, x, x <= INT64_MAX)
WIDENING(from_f16, uint16_t, float, half_to_float(x), true)
WIDENING(round_u64, uint64_t, double, x, true)
WIDENING(round_f128, long double, double, x, !isinf((double)x) || isinf(x))

typedef struct pbd_dtype_row {
    const char *code, *name;
    int size;
    pbd_type type;
    widening *widen;
    bool rounds; /* serves only where a float type is asked for */
} dtype_row;

static const dtype_row dtypes[] = {
    {"f8", "float64", 8, PBD_F64, NULL, false},
    {"f4", "float32", 4, PBD_F32, NULL, false},
    {"i8", "int64", 8, PBD_I64, NULL, false},
    {"i4", "int32", 4, PBD_I32, NULL, false},
    {"b1", "bool", 1, PBD_BOOL, from_bool, false},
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

bool pbd_dtype_parse(pbd_dtype *dtype, const char *text, bool may_round, pbd_error *err)
{
    bool big_endian = *text++ == '>';
    size_t length = strcspn(text, "'\"");
    for (const dtype_row *row = dtypes; row < dtypes + PBD_COUNT(dtypes); row++)
        if (strlen(row->code) == length && memcmp(row->code, text, length) == 0 &&
            (may_round || !row->rounds)) {
            *dtype = (pbd_dtype){row->name, row->size, row->type, big_endian, row};
            return true;
        }
    return pbd_fail(err, PBD_INVALID, "it holds %s",
                    *text == 'O'   ? "pickled Python objects, which pbd never loads: save numbers"
                    : *text == 'c' ? "complex numbers, and pbd takes real ones"
                    : *text == 'f' ? "long doubles: give --type f64 to round them"
                                   : "text, dates or raw bytes, and pbd takes numbers");
}

static void reverse_bytes(void *elements, int size, int64_t count)
{
    for (uint16_t *at = elements, *end = at + (size == 2) * count; at < end; at++)
        *at = __builtin_bswap16(*at);
    for (uint32_t *at = elements, *end = at + (size == 4) * count; at < end; at++)
        *at = __builtin_bswap32(*at);
    for (uint64_t *at = elements, *end = at + (size == 8) * count; at < end; at++)
        *at = __builtin_bswap64(*at);
    for (__uint128_t *at = elements, *end = at + (size == 16) * count; at < end; at++)
        *at = (__uint128_t)__builtin_bswap64((uint64_t)*at) << 64 | __builtin_bswap64(*at >> 64);
}

static bool read_stored(const pbd_stored_elements *stored, int64_t first, int64_t count, void *to,
                        pbd_error *err)
{
    int size = stored->dtype->size;
    if (!pbd_source_read(stored->source, stored->offset + first * size, to, count * size, err))
        return false;
    if (stored->dtype->big_endian)
        reverse_bytes(to, size, count);
    return true;
}

/* uint64 becomes a float without passing through i64, so it needs its own check for rounding. */
static bool check_unsigned(const pbd_reader *reader, int64_t first, int64_t count,
                           const uint64_t *values, pbd_error *err)
{
    for (int64_t i = 0; !reader->rounds && i < count; i++)
        if (!pbd_float_holds_unsigned(reader->array.type, values[i]))
            return pbd_fail_to_fit(reader, first + i, true, err);
    return true;
}

/* Reads, widens and converts. The stored elements take the first two thirds of `room`, and the
 * widened ones the rest. */
bool pbd_dtype_read(const pbd_reader *reader, const pbd_stored_elements *stored, int64_t first,
                    int64_t count, void *to, void *room, pbd_error *err)
{
    const dtype_row *from = stored->dtype->row;
    bool converts = from->type != reader->array.type;
    void *wide = converts ? (char *)room + PBD_PIECE_ROOM / 3 * 2 : to;
    if (!read_stored(stored, first, count, from->widen ? room : wide, err) ||
        (from->widen == round_u64 && !check_unsigned(reader, first, count, room, err)))
        return false;
    int64_t fit = from->widen ? from->widen(wide, room, count) : count;
    return (!converts || pbd_convert_piece(reader, first, fit, to, wide, from->type, err)) &&
           (fit == count || pbd_fail_to_fit(reader, first + fit, false, err));
}
