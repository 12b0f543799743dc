/* Choosing among the builds of a kernel, one for each instruction set. */
#pragma once

#include "base/context.h"

const char *pbd_isa_name(pbd_isa isa);
bool pbd_isa_supported(pbd_isa isa);

/* The one that PBD_ISA names, or else the best that this processor has. */
bool pbd_isa_choose(pbd_isa *isa, pbd_error *err);

/* The same, chosen once, for code that cannot fail: the baseline if PBD_ISA is wrong. */
pbd_isa pbd_isa_of_process(void);

/* A kernel file exports `const T PBD_KERNEL(name)`. Its caller writes
 *
 *     PBD_DECLARE_KERNEL(T, name, f64);
 *     static const T *const table[PBD_ISAS] = PBD_KERNEL_TABLE(name, f64);
 */
#define PBD_DECLARE_KERNEL(T, name, type)                                                          \
    extern const T name##_baseline_##type, name##_avx2_##type, name##_avx512_##type
#ifdef PBD_ONLY_VARIANT /* see cmake/Native.cmake */
#define PBD_VARIANT_OF_(name, isa, type) &name##_##isa##_##type
#define PBD_VARIANT_OF(name, isa, type) PBD_VARIANT_OF_(name, isa, type)
#define PBD_KERNEL_TABLE(name, type)                                                               \
    {                                                                                              \
        [PBD_ONLY_ISA] = PBD_VARIANT_OF(name, PBD_ONLY_VARIANT, type)                              \
    }
#elif defined(__x86_64__) && !defined(PBD_BASELINE_ONLY)
#define PBD_KERNEL_TABLE(name, type)                                                               \
    {                                                                                              \
        &name##_baseline_##type, &name##_avx2_##type, &name##_avx512_##type                        \
    }
#else
#define PBD_KERNEL_TABLE(name, type)                                                               \
    {                                                                                              \
        &name##_baseline_##type                                                                    \
    }
#endif
