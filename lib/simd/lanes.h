/* Working with some of a vector's lanes, and moving elements between lanes. For any element type.
 */
#pragma once

#include "simd/simd.h"

/* 0, 1, 2 and so on. */
PBD_INLINE ivec vec_lane_numbers(void)
{
    ivec numbers = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

PBD_INLINE ivec vec_first_lanes(int64_t count)
{
    return vec_lane_numbers() < (ielem)count;
}

/* One bit for each lane of a comparison's result. */
PBD_INLINE unsigned vec_bits(ivec mask)
{
#if defined(__AVX512F__)
    return sizeof(elem) == 8 ? _mm512_movepi64_mask((__m512i)mask)
                             : _mm512_movepi32_mask((__m512i)mask);
#elif defined(__AVX2__)
    return sizeof(elem) == 8 ? _mm256_movemask_pd((__m256d)mask) : _mm256_movemask_ps((__m256)mask);
#elif defined(PBD_NEON)
    return vaddvq_u32((uint32x4_t)(mask & (1 << vec_lane_numbers())));
#else
    unsigned bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= (unsigned)(mask[lane] != 0) << lane;
    return bits;
#endif
}

PBD_INLINE bool vec_any(ivec mask)
{
    return vec_bits(mask) != 0;
}

/* These two touch the first `count` <= LANES elements of memory alone. Other lanes load as 0. */
PBD_INLINE vec vec_load_first(const elem *from, int64_t count)
{
#if defined(__AVX512F__)
    return (vec)_mm512_maskz_loadu_epi32((1U << (count * sizeof(elem) / 4)) - 1, from);
#elif defined(__AVX2__)
    return (vec)_mm256_maskload_epi32((const int *)from, (__m256i)vec_first_lanes(count));
#else
    vec v = {0};
    memcpy(&v, from, (size_t)count * sizeof(elem));
    return v;
#endif
}

PBD_INLINE void vec_store_first(elem *to, vec v, int64_t count)
{
#if defined(__AVX512F__)
    _mm512_mask_storeu_epi32(to, (1U << (count * sizeof(elem) / 4)) - 1, (__m512i)v);
#elif defined(__AVX2__)
    _mm256_maskstore_epi32((int *)to, (__m256i)vec_first_lanes(count), (__m256i)v);
#else
    memcpy(to, &v, (size_t)count * sizeof(elem));
#endif
}

/* These two load a whole vector, or what there is if `count` is less. */
PBD_INLINE vec vec_load_some(const elem *from, int64_t count)
{
    return count >= LANES ? vec_load(from) : vec_load_first(from, count);
}

PBD_INLINE ivec vec_load_int32s(const int32_t *from, int64_t count)
{
    typedef int32_t narrow __attribute__((vector_size(LANES * sizeof(int32_t))));
    narrow some = {0};
    if (count >= LANES)
        memcpy(&some, from, sizeof some);
    else
        memcpy(&some, from, (size_t)count * sizeof *from);
    return __builtin_convertvector(some, ivec);
}

/* A compress-store: stores the lanes that have a bit end to end, and returns their number. It may
 * write LANES elements. */
PBD_INLINE int vec_store_where(elem *to, vec v, unsigned bits)
{
#if defined(__AVX512F__)
    /* On Zen, the form that zeroes the other lanes waits for its register's old value. */
    v = (vec)(sizeof(elem) == 8 ? _mm512_mask_compress_epi64((__m512i)v, bits, (__m512i)v)
                                : _mm512_mask_compress_epi32((__m512i)v, bits, (__m512i)v));
    vec_store(to, v);
#elif defined(__AVX2__)
    uint64_t bytes = sizeof(elem) == 8 ? _pdep_u64(bits, 0x0001000100010001) * 0xFFFF
                                       : _pdep_u64(bits, 0x0101010101010101) * 0xFF;
    __m128i order = _mm_cvtsi64_si128((int64_t)_pext_u64(0x0706050403020100, bytes));
    vec_store(to, (vec)_mm256_permutevar8x32_epi32((__m256i)v, _mm256_cvtepu8_epi32(order)));
#else
    for (int lane = 0; lane < LANES; to += bits >> lane++ & 1)
        *to = v[lane];
#endif
    return __builtin_popcount(bits);
}

/* A non-temporal store, past the caches, to an address that is aligned to the vector. Other
 * processors see such stores in order only after vec_stream_fence. */
PBD_INLINE void vec_stream(elem *to, vec v)
{
#if defined(__AVX512F__)
    _mm512_stream_si512((__m512i *)to, (__m512i)v);
#elif defined(__AVX2__)
    _mm256_stream_si256((__m256i *)to, (__m256i)v);
#else
    vec_store(to, v);
#endif
}

PBD_INLINE void vec_stream_fence(void)
{
#ifdef __AVX2__
    _mm_sfence();
#endif
}

/* Lane i takes element order[i] of a and b laid end to end. */
PBD_INLINE vec vec_shuffle(vec a, vec b, ivec order)
{
#ifdef __clang__
    vec mixed;
    for (int lane = 0; lane < LANES; lane++)
        mixed[lane] = (order[lane] < LANES ? a : b)[order[lane] % LANES];
    return mixed;
#else
    return __builtin_shuffle(a, b, order);
#endif
}

/* Alternates the lanes of a and b, from lane `first` of each. */
PBD_INLINE vec vec_interleave(vec a, vec b, int first)
{
    ivec lanes = vec_lane_numbers();
    return vec_shuffle(a, b, first + (lanes >> 1) + (lanes & 1) * LANES);
}

/* Transposes a square of vectors in registers. Each stage swaps blocks between two vectors. Only
 * the widest blocks cross the halves of a vector, which is slow on AVX2. */
PBD_INLINE void vec_transpose(vec square[LANES])
{
    const ivec lanes = vec_lane_numbers();
#pragma GCC unroll 4
    for (int stage = 0; stage < __builtin_ctz(LANES); stage++) {
        const int block = 1 << stage;
        const ivec first = lanes + (((lanes & block) != 0) & (LANES - block));
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            if (!(i & block)) {
                const vec a = square[i], b = square[i + block];
                square[i] = vec_shuffle(a, b, first);
                square[i + block] = vec_shuffle(a, b, first + block);
            }
    }
}
