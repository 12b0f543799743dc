/* Dot products of bytes, four to a lane, as in the VNNI instructions. For elements of 32 bits. */
#pragma once

#include "simd/simd.h"

/* Signed bytes lie within ±BYTE_LIMIT, and unsigned ones between 0 and twice that. Without VNNI,
 * two products must fit in 16 bits: 2 * 180 * 90 < 2^15. */
#if (defined(__AVX2__) && !defined(__AVX512VNNI__)) || defined(PBD_NEON)
enum { BYTE_LIMIT = 90 };
#else
enum { BYTE_LIMIT = 127 };
#endif

/* Adds to each lane of `sum` the products of its four unsigned bytes with its four signed ones. */
PBD_INLINE ivec vec_add_byte_products(ivec sum, ivec unsigned_bytes, ivec signed_bytes)
{
#if defined(__AVX512VNNI__)
    /* With the intrinsic, GCC 12 copies each sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes), "v"(signed_bytes));
    return sum;
#elif defined(__AVX2__) && !defined(__AVX512F__)
    __m256i pairs = _mm256_maddubs_epi16((__m256i)unsigned_bytes, (__m256i)signed_bytes);
    return sum + (ivec)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#elif defined(PBD_NEON)
    const uint16x8_t x = (uint16x8_t)unsigned_bytes;
    const int16x8_t y = (int16x8_t)signed_bytes;
    const int16x8_t even = (int16x8_t)(x & 0xFF) * (vshlq_n_s16(y, 8) >> 8);
    return (ivec)vpadalq_s16((int32x4_t)sum, even + (int16x8_t)(x >> 8) * (y >> 8));
#else
    typedef int16_t halves __attribute__((vector_size(VECTOR_BYTES)));
    typedef uint16_t unsigned_halves __attribute__((vector_size(VECTOR_BYTES)));
    typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
    unsigned_halves x = (unsigned_halves)unsigned_bytes, y = (unsigned_halves)signed_bytes;
    ivec even = (ivec)((halves)(x & 0xFF) * ((halves)(y << 8) >> 8));
    ivec odd = (ivec)((halves)(x >> 8) * ((halves)y >> 8));
    return sum + (even >> 16) + (odd >> 16) + ((ivec)((words)even << 16) >> 16) +
           ((ivec)((words)odd << 16) >> 16);
#endif
}
