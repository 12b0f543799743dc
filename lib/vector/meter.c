#include "vector/meter.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "vector/words.h"

static int64_t limit = INT64_MAX, used;
static pbd_proceed_hook *proceed;

void pbd_meter_allow(int64_t bytes, bool in_use)
{
    limit = pbd_min(pbd_plus(used, bytes), in_use ? limit : INT64_MAX);
}

void *pbd_metered(int64_t bytes, pbd_error *err)
{
    if (bytes > pbd_max(0, limit - used)) {
        pbd_error_set(err, PBD_NO_MEMORY,
                      "a vector needs %s of memory on one worker, which has %s free",
                      pbd_size(bytes).text, pbd_size(pbd_max(0, limit - used)).text);
        return NULL;
    }
    void *buffer = pbd_buffer(bytes, err);
    used += buffer ? bytes : 0;
    return buffer;
}

void pbd_metered_free(void *buffer, int64_t bytes)
{
    used -= buffer ? bytes : 0;
    pbd_buffer_free(buffer);
}

void pbd_metered_shrink(void *buffer, int64_t bytes, int64_t kept)
{
    used -= bytes - kept;
    pbd_buffer_shrink(buffer, kept);
}

void pbd_proceed_through(pbd_proceed_hook *hook)
{
    proceed = hook;
}

bool pbd_proceed(pbd_error *err)
{
    return !proceed || proceed(err);
}

bool pbd_fill_proceeding(void *array, int64_t count, int64_t size, uint64_t word, pbd_error *err)
{
    for (int64_t at = 0; at < count; at += PBD_UNPAUSED) {
        if (at > 0 && !pbd_proceed(err))
            return false;
        pbd_words_fill((char *)array + at * size, pbd_min(PBD_UNPAUSED, count - at), size, word);
    }
    return true;
}
