/* Characters in vectors: eight to a lane, so that each lane works on a number of its own. For
 * elements of 64 bits. */
#pragma once

#include "simd/simd.h"

typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t quarters __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t chars __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t octets __attribute__((vector_size(VECTOR_BYTES)));

#if defined(__AVX512F__)
#define PBD_INTEGERS(op, a, b) ((words)_mm512_##op((__m512i)(a), (__m512i)(b)))
#elif defined(__AVX2__)
#define PBD_INTEGERS(op, a, b) ((words)_mm256_##op((__m256i)(a), (__m256i)(b)))
#endif

/* A bit for each of 64 characters that is the wanted one, from the lowest. */
PBD_INLINE uint64_t text_find(const char *text, char wanted)
{
#if defined(__AVX512F__)
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(text), _mm512_set1_epi8(wanted));
#elif defined(PBD_NEON)
    /* Each match keeps the bit of its place among eight, and neighbours are added three times. */
    const uint8x16_t places = (uint8x16_t)vdupq_n_u64(0x8040201008040201);
    uint8x16_t found[4];
    for (int i = 0; i < 4; i++)
        found[i] = vceqq_u8(vld1q_u8((const uint8_t *)text + 16 * i), vdupq_n_u8(wanted)) & places;
    const uint8x16_t fours =
        vpaddq_u8(vpaddq_u8(found[0], found[1]), vpaddq_u8(found[2], found[3]));
    return ((words)vpaddq_u8(fours, fours))[0];
#else
    uint64_t bits = 0;
#ifdef __AVX2__
    for (int at = 0; at < 64; at += VECTOR_BYTES) {
        chars some = (chars)_mm256_loadu_si256((const void *)(text + at));
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(some == (int8_t)wanted)) << at;
    }
#else
    for (int at = 0; at < 64; at++)
        bits |= (uint64_t)(text[at] == wanted) << at;
#endif
    return bits;
#endif
}

/* Lane i is the word at base + step * indices[i]. The gather instruction is slower. */
PBD_INLINE words words_gather(const void *base, int64_t step, const int64_t indices[LANES])
{
    uint64_t found[LANES];
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++)
        memcpy(&found[lane], (const char *)base + step * indices[lane], sizeof *found);
#if defined(__AVX512F__)
    return (words){found[0], found[1], found[2], found[3], found[4], found[5], found[6], found[7]};
#elif defined(__AVX2__)
    return (words){found[0], found[1], found[2], found[3]};
#else
    return (words){found[0], found[1]};
#endif
}

/* The whole product of two factors below 2^32. */
PBD_INLINE words words_times(words a, uint32_t b)
{
#if defined(PBD_INTEGERS)
    return PBD_INTEGERS(mul_epu32, a, (words){0} + b);
#elif defined(PBD_NEON)
    return (words)vmull_n_u32(vmovn_u64((uint64x2_t)a), b);
#else
    return a * b;
#endif
}

/* The low and the high 16 bits of a product. */
PBD_INLINE quarters quarters_low(quarters a, uint16_t b)
{
    quarters factor = (quarters){0} + b;
#ifdef PBD_INTEGERS
    /* Seeing a constant, GCC would make a long chain of shifts. */
    __asm__("" : "+v"(factor));
#endif
    return a * factor;
}

PBD_INLINE quarters quarters_high(quarters a, uint16_t b)
{
#if defined(PBD_INTEGERS)
    return (quarters)PBD_INTEGERS(mulhi_epu16, a, (quarters){0} + b);
#elif defined(PBD_NEON)
    return vuzp2q_u16((uint16x8_t)vmull_n_u16(vget_low_u16(a), b),
                      (uint16x8_t)vmull_high_n_u16(a, b));
#else
    for (int i = 0; i < 4 * LANES; i++)
        a[i] = (uint16_t)((uint32_t)a[i] * b >> 16);
    return a;
#endif
}

/* Each lane, which is below 256, in all eight of its characters. */
PBD_INLINE chars chars_of(words value)
{
    words half = words_times(value, 0x01010101);
    return (chars)(half | half << 32);
}

PBD_INLINE words chars_sum(chars terms)
{
#if defined(PBD_INTEGERS)
    return PBD_INTEGERS(sad_epu8, terms, (words){0});
#elif defined(PBD_NEON)
    return (words)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8((uint8x16_t)terms)));
#else
    const uint64_t even = 0x00ff00ff00ff00ff;
    return (((words)terms & even) + ((words)terms >> 8 & even)) * 0x0001000100010001 >> 48;
#endif
}

PBD_INLINE chars chars_select(chars mask, chars yes, chars no)
{
    return (mask & yes) | (~mask & no);
}

/* How many characters follow each, in a word that `later` words follow. */
PBD_INLINE chars chars_places(int later)
{
    return (chars)((words){0} + 0x0001020304050607) + (int8_t)(8 * later);
}

/* From eight digits, each 0 to 9 and the first in the lowest byte, to their number; and back. */
PBD_INLINE words digits_join(chars digits)
{
#ifdef PBD_INTEGERS
    words twos = PBD_INTEGERS(maddubs_epi16, digits, (quarters){0} + (1 << 8 | 10));
    words fours = PBD_INTEGERS(madd_epi16, twos, (words){0} + 0x0001006400010064);
#else
    words twos = ((words)digits * 10 + ((words)digits >> 8)) & 0x00ff00ff00ff00ff;
    words fours = (twos * 100 + (twos >> 16)) & 0x0000ffff0000ffff;
#endif
    return words_times(fours & UINT32_MAX, 10000) + (fours >> 32);
}

PBD_INLINE chars digits_split(words number)
{
    words first = words_times(number, 109951163) >> 40; /* 2^40 / 10000 */
    quarters fours = (quarters)(first | (number - words_times(first, 10000)) << 32);
    quarters hundreds = quarters_high(fours, 5243) >> 3; /* 2^19 / 100 */
    quarters twos =
        (quarters)((words)hundreds | (words)(fours - quarters_low(hundreds, 100)) << 16);
    quarters tens = quarters_high(twos, 6554); /* 2^16 / 10 */
    return (chars)((twos << 8) - quarters_low(tens, (10 << 8) - 1));
}
