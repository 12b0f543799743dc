/* Detects the instruction sets that the processor has, and chooses one for the process. */
#include "simd/isa.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every aarch64 processor has NEON, so there it is the baseline and the only build. */
#ifdef __aarch64__
#define BASELINE_NAME "neon"
#define CHOICES BASELINE_NAME
#else
#define BASELINE_NAME "baseline"
#define CHOICES "baseline, avx2 or avx512"
#endif

const char *pbd_isa_name(pbd_isa isa)
{
    static const char *const names[PBD_ISAS] = {BASELINE_NAME, "avx2", "avx512"};
    return names[isa];
}

/* These are the features that cmake/Modules.cmake compiles for. */
bool pbd_isa_supported(pbd_isa isa)
{
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
    if (isa == PBD_AVX2)
        return avx2;
    if (isa == PBD_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#endif
    return isa == PBD_BASELINE;
}

#ifdef PBD_ONLY_ISA

static bool refuse(const char *reason, pbd_error *err)
{
    return pbd_fail(err, PBD_USAGE,
                    "this pbd was built for %s alone, %s: build it as docs/install.md describes "
                    "under \"From source\"",
                    pbd_isa_name(PBD_ONLY_ISA), reason);
}

static bool check_processor(pbd_error *err)
{
    return (pbd_isa_supported(PBD_ONLY_ISA) &&
            (PBD_ONLY_ISA != PBD_AVX512 || __builtin_cpu_supports("avx512vnni"))) ||
           refuse("which this processor lacks", err);
}

bool pbd_isa_choose(pbd_isa *isa, pbd_error *err)
{
    const char *forced = getenv("PBD_ISA");
    *isa = PBD_ONLY_ISA;
    if (forced && *forced && strcmp(forced, pbd_isa_name(*isa)) != 0)
        return refuse("and PBD_ISA names another", err);
    return check_processor(err);
}

/* There is no baseline to fall back on. */
pbd_isa pbd_isa_of_process(void)
{
    pbd_error err;
    if (!check_processor(&err)) {
        fprintf(stderr, "pbd: %s\n", err.message);
        _Exit(EXIT_FAILURE);
    }
    return PBD_ONLY_ISA;
}

#else

bool pbd_isa_choose(pbd_isa *isa, pbd_error *err)
{
    const char *forced = getenv("PBD_ISA");
    if (forced && strcmp(forced, "baseline") == 0)
        forced = BASELINE_NAME;
    for (int candidate = PBD_ISAS - 1; candidate >= 0; candidate--) {
        *isa = (pbd_isa)candidate;
        if (forced && *forced ? strcmp(forced, pbd_isa_name(*isa)) == 0 : pbd_isa_supported(*isa))
            return pbd_isa_supported(*isa) ||
                   pbd_fail(err, PBD_USAGE, "PBD_ISA is %s, which this processor lacks", forced);
    }
    return pbd_fail(err, PBD_USAGE, "PBD_ISA is \"%s\": use " CHOICES, forced);
}

static pbd_isa chosen;

static void choose_once(void)
{
    if (!pbd_isa_choose(&chosen, &(pbd_error){0}))
        chosen = PBD_BASELINE;
}

pbd_isa pbd_isa_of_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_once);
    return chosen;
}

#endif
