/* Elementary functions of vectors, for float elements: within 1 ULP, and sinh, cosh and tanh
 * within 3.5. */
#pragma once

#include "simd/lanes.h"

#include <float.h>
#include <math.h>
#include <sleef.h>

#ifdef PBD_ELEMENT_F64
#define ELEM_MIN DBL_MIN
#define ELEM_MAX DBL_MAX
#define ELEM_EPSILON DBL_EPSILON
typedef uint64_t uelem;
#define PBD_BY_TYPE(f64, f32) f64
#else
#define ELEM_MIN FLT_MIN
#define ELEM_MAX FLT_MAX
#define ELEM_EPSILON FLT_EPSILON
typedef uint32_t uelem;
#define PBD_BY_TYPE(f64, f32) f32
#endif

/* SLEEF's `finz` functions have the same bits wherever there is FMA. */
#if defined(__AVX512F__)
#define PBD_SLEEF(name, ulp)                                                                       \
    PBD_BY_TYPE(Sleef_finz_##name##d8_##ulp##avx512f, Sleef_finz_##name##f16_##ulp##avx512f)
#elif defined(__AVX2__)
#define PBD_SLEEF(name, ulp)                                                                       \
    PBD_BY_TYPE(Sleef_finz_##name##d4_##ulp##avx2, Sleef_finz_##name##f8_##ulp##avx2)
#elif defined(PBD_NEON)
#define PBD_SLEEF(name, ulp)                                                                       \
    PBD_BY_TYPE(Sleef_finz_##name##d2_##ulp##advsimd, Sleef_finz_##name##f4_##ulp##advsimd)
#else
#define PBD_SLEEF(name, ulp) PBD_BY_TYPE(Sleef_##name##d2_##ulp, Sleef_##name##f4_##ulp)
#endif

PBD_INLINE vec vec_raise(vec x, vec power)
{
    return PBD_SLEEF(pow, u10)(x, power);
}

#define PBD_FUNCTION(name)                                                                         \
    PBD_INLINE vec vec_##name(vec x)                                                               \
    {                                                                                              \
        return PBD_SLEEF(name, u10)(x);                                                            \
    }
PBD_FUNCTION(exp)
PBD_FUNCTION(expm1)
PBD_FUNCTION(log)
PBD_FUNCTION(log2)
PBD_FUNCTION(log10)
PBD_FUNCTION(sin)
PBD_FUNCTION(cos)
PBD_FUNCTION(tan)
PBD_FUNCTION(asin)
PBD_FUNCTION(acos)
PBD_FUNCTION(atan)
PBD_FUNCTION(atanh)

PBD_INLINE vec vec_tanh(vec x)
{
    return PBD_SLEEF(tanh, u35)(x);
}

PBD_INLINE vec vec_half_exp(vec x)
{
    vec root = vec_exp(x / 2);
    return root / 2 * root;
}

PBD_INLINE vec vec_log_twice(vec x)
{
    return vec_log(x) + (elem)M_LN2;
}

PBD_INLINE vec vec_signed_as(vec sign, vec magnitude)
{
    return vec_select(sign < 0, -magnitude, magnitude);
}

/* SLEEF's versions of these overflow too early. In the lanes that are `large`, a simpler formula is
 * as exact. */
#define PBD_WIDE_FUNCTION(name, ulp, large, simpler)                                               \
    PBD_INLINE vec vec_##name(vec x)                                                               \
    {                                                                                              \
        vec y = PBD_SLEEF(name, ulp)(x), size = vec_abs(x);                                        \
        return vec_any(large) ? vec_select(large, simpler, y) : y;                                 \
    }
PBD_WIDE_FUNCTION(log1p, u10, size > (elem)1e30, vec_log(x))
PBD_WIDE_FUNCTION(sinh, u35, size > 80, vec_signed_as(x, vec_half_exp(size)))
PBD_WIDE_FUNCTION(cosh, u35, size > 80, vec_half_exp(size))
PBD_WIDE_FUNCTION(asinh, u10, size > (elem)1e18, vec_signed_as(x, vec_log_twice(size)))
PBD_WIDE_FUNCTION(acosh, u10, size > (elem)1e18, vec_log_twice(x))

#if defined(__AVX512F__)
#define PBD_WHOLE_NUMBER(x, name, mode) x = PBD_X86(roundscale)(x, (mode) | _MM_FROUND_NO_EXC)
#elif defined(__AVX2__)
#define PBD_WHOLE_NUMBER(x, name, mode) x = PBD_X86(round)(x, (mode) | _MM_FROUND_NO_EXC)
#elif defined(PBD_NEON)
#define PBD_NEON_floor PBD_NEON(rndm)
#define PBD_NEON_ceil PBD_NEON(rndp)
#define PBD_NEON_trunc PBD_NEON(rnd)
#define PBD_NEON_rint PBD_NEON(rndn)
#define PBD_WHOLE_NUMBER(x, name, mode) x = PBD_NEON_##name(x)
#else
#define PBD_WHOLE_NUMBER(x, name, mode)                                                            \
    for (int lane = 0; lane < LANES; lane++)                                                       \
    (x)[lane] = (elem)name((x)[lane])
#endif
#define PBD_ROUNDING(name, mode)                                                                   \
    PBD_INLINE vec vec_##name(vec x)                                                               \
    {                                                                                              \
        PBD_WHOLE_NUMBER(x, name, mode);                                                           \
        return x;                                                                                  \
    }
PBD_ROUNDING(floor, _MM_FROUND_TO_NEG_INF)
PBD_ROUNDING(ceil, _MM_FROUND_TO_POS_INF)
PBD_ROUNDING(trunc, _MM_FROUND_TO_ZERO)
PBD_ROUNDING(rint, _MM_FROUND_TO_NEAREST_INT)

/* a * b + c, rounded once on every instruction set. */
PBD_INLINE vec vec_fma_exactly(vec a, vec b, vec c)
{
#if defined(__FMA__) || defined(PBD_NEON)
    return vec_fma(a, b, c);
#else
    for (int lane = 0; lane < LANES; lane++)
        c[lane] = PBD_BY_TYPE(fma, fmaf)(a[lane], b[lane], c[lane]);
    return c;
#endif
}

/* NaN in the lanes where `missing` is NaN, and `otherwise` in the rest. */
PBD_INLINE vec vec_nan_or(vec missing, vec otherwise)
{
#ifdef __AVX512F__
    return PBD_X86(mask_mov)(otherwise,
                             PBD_JOIN(PBD_X86(cmp), mask)(missing, missing, _CMP_UNORD_Q), missing);
#else
    return (vec)((ivec)otherwise | (missing != missing));
#endif
}
