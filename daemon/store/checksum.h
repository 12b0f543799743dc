/* The checksum of the store: XXH3, 64 bits. */
#pragma once

#if defined __x86_64__ && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* chooses the widest instructions at run time */
#else
#include <xxhash.h>
#endif

static inline uint64_t pbd_checksum(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}
