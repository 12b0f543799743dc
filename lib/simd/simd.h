/* Vector code, written once. A file in a kernels/ folder includes this header and is compiled for
 * each instruction set and element type (cmake/Modules.cmake). Intrinsics appear in simd/ alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PBD_JOIN_(a, b) a##_##b
#define PBD_JOIN(a, b) PBD_JOIN_(a, b)
/* The name under which this build of a kernel is exported; see simd/isa.h. */
#define PBD_KERNEL(name) PBD_JOIN(name, PBD_VARIANT)

#define PBD_INLINE static inline __attribute__((always_inline))

/* `elem` is the element type, and `ielem` the signed integer of its width. */
#if defined(PBD_ELEMENT_F64)
typedef double elem;
typedef int64_t ielem;
#define PBD_FLOAT_SUFFIX pd
#elif defined(PBD_ELEMENT_F32)
typedef float elem;
typedef int32_t ielem;
#define PBD_FLOAT_SUFFIX ps
#elif defined(PBD_ELEMENT_I64)
typedef int64_t elem;
typedef int64_t ielem;
#elif defined(PBD_ELEMENT_I32)
typedef int32_t elem;
typedef int32_t ielem;
#endif

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, VECTOR_REGISTERS = 32 };
#define PBD_X86(op) PBD_JOIN(_mm512_##op, PBD_FLOAT_SUFFIX)
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32, VECTOR_REGISTERS = 16 };
#define PBD_X86(op) PBD_JOIN(_mm256_##op, PBD_FLOAT_SUFFIX)
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 32 };
#ifdef PBD_ELEMENT_F64
#define PBD_NEON(op) v##op##q_f64
#else
#define PBD_NEON(op) v##op##q_f32
#endif
#include <arm_neon.h>
#else
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 16 };
#ifdef __SSE2__
#define PBD_X86(op) PBD_JOIN(_mm_##op, PBD_FLOAT_SUFFIX)
#endif
#endif

#ifdef PBD_X86
#include <immintrin.h>
#endif

enum { LANES = VECTOR_BYTES / sizeof(elem) };

typedef elem vec __attribute__((vector_size(VECTOR_BYTES)));
/* What a comparison of two vec gives: all bits set in the lanes where it holds. */
typedef ielem ivec __attribute__((vector_size(VECTOR_BYTES)));

PBD_INLINE vec vec_load(const elem *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

PBD_INLINE void vec_store(elem *to, vec v)
{
    memcpy(to, &v, sizeof v);
}

#ifdef PBD_ELEMENT_F64
/* GCC 12 would convert by halves, and then join them. */
PBD_INLINE vec vec_load_floats(const float *from)
{
#if defined(__AVX512F__)
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#elif defined(PBD_NEON)
    return vcvt_f64_f32(vld1_f32(from));
#else
    return (vec){from[0], from[1]};
#endif
}
#endif

PBD_INLINE vec vec_splat(elem value)
{
    return value - (vec){0};
}

PBD_INLINE vec vec_select(ivec mask, vec yes, vec no)
{
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

/* Both give b where either is NaN. */
PBD_INLINE vec vec_max(vec a, vec b)
{
#if defined(PBD_X86) && defined(PBD_FLOAT_SUFFIX)
    return PBD_X86(max)(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

PBD_INLINE vec vec_min(vec a, vec b)
{
#if defined(PBD_X86) && defined(PBD_FLOAT_SUFFIX)
    return PBD_X86(min)(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}

#ifdef PBD_FLOAT_SUFFIX

PBD_INLINE vec vec_abs(vec v)
{
    return (vec)((ivec)v & ~(ivec)vec_splat((elem)-0.0));
}

/* a * b + c, rounded once on AVX2, AVX-512 and NEON, and twice on the baseline. */
PBD_INLINE vec vec_fma(vec a, vec b, vec c)
{
#if defined(__FMA__)
    return PBD_X86(fmadd)(a, b, c);
#elif defined(PBD_NEON)
    return PBD_NEON(fma)(c, a, b);
#else
    return a * b + c;
#endif
}

PBD_INLINE vec vec_sqrt(vec v)
{
#if defined(PBD_X86)
    return PBD_X86(sqrt)(v);
#elif defined(PBD_NEON)
    return PBD_NEON(sqrt)(v);
#else
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = (elem)__builtin_sqrt(v[lane]);
    return v;
#endif
}

#endif
