/* Vector operations that the distance kernels need: magnitudes, population counts, and faster
 * powers and logarithms. For float elements. */
#pragma once

#include "simd/functions.h"

/* A word of bits in each lane. */
typedef uelem bitvec __attribute__((vector_size(VECTOR_BYTES)));

/* The larger of |v| and `least`, which is not negative; `least` where v is a quiet NaN. */
PBD_INLINE vec vec_max_magnitude(vec v, vec least)
{
#ifdef __AVX512F__
    enum { LARGER_MAGNITUDE_WITHOUT_SIGN = 11 };
    return PBD_X86(range)(v, least, LARGER_MAGNITUDE_WITHOUT_SIGN);
#else
    return vec_max(vec_abs(v), least);
#endif
}

#if defined(__AVX512F__)
#define PBD_BYTES(op, a, b) (bitvec) _mm512_##op((__m512i)(a), (__m512i)(b))
#elif defined(__AVX2__)
#define PBD_BYTES(op, a, b) (bitvec) _mm256_##op((__m256i)(a), (__m256i)(b))
#endif

/* The population count of each lane: by Muła's lookup of nibbles on AVX, from those of its bytes on
 * NEON, and otherwise by adding bit fields. */
PBD_INLINE ivec vec_count_bits(bitvec v)
{
#if defined(PBD_ELEMENT_F64) && defined(PBD_BYTES)
    const uelem low = 0x0F0F0F0F0F0F0F0F, below_8 = 0x0302020102010100, from_8 = 0x0403030203020201;
    const bitvec by_nibble = below_8 + (bitvec)(vec_lane_numbers() & 1) * (from_8 - below_8);
    const bitvec bytes = PBD_BYTES(shuffle_epi8, by_nibble, v & low) +
                         PBD_BYTES(shuffle_epi8, by_nibble, v >> 4 & low);
    return (ivec)PBD_BYTES(sad_epu8, bytes, (bitvec){0});
#elif defined(PBD_NEON)
    const uint32x4_t counts = vpaddlq_u16(vpaddlq_u8(vcntq_u8((uint8x16_t)v)));
    return (ivec)PBD_BY_TYPE(vpaddlq_u32(counts), counts);
#else
    const uelem ones = ~(uelem)0;
    v -= (v >> 1) & (ones / 3);
    v = (v & (ones / 5)) + ((v >> 2) & (ones / 5));
    v = (v + (v >> 4)) & (ones / 17);
    return (ivec)((v * (ones / 255)) >> (8 * sizeof(elem) - 8));
#endif
}

/* Faster, as if x were off by up to 4 ULP times its logarithm: 6e-13 at most in f64. That would be
 * too much in f32. */
PBD_INLINE vec vec_raise_quickly(vec x, vec power)
{
    return PBD_BY_TYPE(PBD_SLEEF(exp2, u10)(power * PBD_SLEEF(log2, u35)(x)), vec_raise(x, power));
}

/* A count from 0 to 2^23, without the conversion that AVX2 lacks. */
PBD_INLINE vec vec_of_count(ivec count)
{
    const vec least_whole = vec_splat(1 / ELEM_EPSILON);
    return (vec)(count | (ivec)least_whole) - least_whole;
}

/* Faster, and within 3.5 ULP. */
PBD_INLINE vec vec_log_quickly(vec x)
{
    return PBD_SLEEF(log, u35)(x);
}
