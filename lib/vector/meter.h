/* Memory whose amount only the data decides, so that no plan can promise it. All of it in a process
 * is counted against one limit. For one thread. */
#pragma once

#include "base/error.h"

/* Allows `bytes` more than are in use now; but if `in_use` by unfinished work that was allowed an
 * amount of its own, no more than the limit so far. There is no limit at first. */
void pbd_meter_allow(int64_t bytes, bool in_use);

/* A pbd_buffer, which is freed with the size that it was asked for. */
void *pbd_metered(int64_t bytes, pbd_error *err);
void pbd_metered_free(void *buffer, int64_t bytes);
void pbd_metered_shrink(void *buffer, int64_t bytes, int64_t kept);

/* Long loops that can still fail harmlessly call pbd_proceed, and fail if it does. It calls the
 * hook, if there is one, which may let other work use this library before it returns. */
typedef bool pbd_proceed_hook(pbd_error *err);
void pbd_proceed_through(pbd_proceed_hook *hook);
bool pbd_proceed(pbd_error *err);

enum { PBD_UNPAUSED = 1 << 16 }; /* entries */

/* For a loop over single entries: proceeds once in so many of them. */
static inline bool pbd_proceed_at(int64_t index, pbd_error *err)
{
    return (index + 1) % PBD_UNPAUSED != 0 || pbd_proceed(err);
}

/* As pbd_words_fill, for any count. */
bool pbd_fill_proceeding(void *array, int64_t count, int64_t size, uint64_t word, pbd_error *err);
