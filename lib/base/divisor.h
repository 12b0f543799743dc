/* Dividing numbers below 2^63 by multiplying, after Granlund and Montgomery. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t factor;
    int shift;
} pbd_divisor;

static inline pbd_divisor pbd_divisor_of(int64_t by)
{
    int shift = by > 1 ? 64 - __builtin_clzll((uint64_t)by - 1) : 0;
    unsigned __int128 power = (unsigned __int128)1 << (63 + shift);
    return (pbd_divisor){(uint64_t)((power + (uint64_t)by - 1) / (uint64_t)by), shift};
}

static inline int64_t pbd_divide(int64_t number, pbd_divisor d)
{
    return (int64_t)((uint64_t)((unsigned __int128)((uint64_t)number << 1) * d.factor >> 64) >>
                     d.shift);
}
