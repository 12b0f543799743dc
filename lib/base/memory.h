/* Memory. Bookkeeping comes from pbd_new; anything that grows with the data, from pbd_buffer. */
#pragma once

#include "base/arithmetic.h"
#include "base/error.h"

/* Zeroed, for free(). NULL on failure. */
void *pbd_new(int64_t count, size_t size, pbd_error *err);

/* Not zeroed, and aligned to 64 bytes. A large buffer sits on huge pages and is reused, because
 * its page faults can cost as much as the arithmetic done in it. Safe from any thread. */
void *pbd_buffer(int64_t bytes, pbd_error *err);
void pbd_buffer_free(void *buffer);

/* Bump allocation: the next `bytes` of `memory`, of which `used` are taken. With NULL it only
 * counts them, so one function can both measure a buffer and divide it. */
static inline void *pbd_arena_take(char *memory, int64_t *used, int64_t bytes)
{
    int64_t start = *used;
    *used += pbd_round_up(bytes, PBD_LINE);
    return memory ? memory + start : NULL;
}

/* Whether a buffer of this size is a large one, and the most memory that it takes. */
bool pbd_buffer_is_large(int64_t bytes);
int64_t pbd_buffer_footprint(int64_t bytes);

/* Only a large buffer can shrink, which frees all of it after `bytes` without moving the rest. */
bool pbd_buffer_can_shrink(const void *buffer);
void pbd_buffer_shrink(void *buffer, int64_t bytes);

/* Hands malloc's free pages back to the system, and all but `kept` bytes of the buffers that wait
 * for reuse. Returns how many of those stay. */
int64_t pbd_memory_trim(int64_t kept);

/* Hands malloc's free pages back, and lets the system take the buffers that wait for reuse whenever
 * it is short of memory. Until it does, they are reused without page faults. */
void pbd_memory_offer(void);

/* Asks for huge pages behind memory that someone else allocated and is about to be filled. */
void pbd_prefer_huge_pages(void *memory, size_t bytes);

enum { PBD_HUGE_PAGE = 2 << 20 };

/* Whole pages of fresh memory that start where a huge page can, for munmap(). NULL on failure. */
void *pbd_map_aligned(size_t size);
