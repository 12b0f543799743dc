/* Reading a file on a thread of its own, while the job's coroutine goes on taking short steps. So
 * no step waits for the disk, for a library such as libzip or iconv, or for a reader's threads. */
#pragma once

#include "base/context.h"
#include "formats/formats.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    pbd_read_watcher watcher; /* for the reader, and for the work's own progress */
    _Atomic double done;
    atomic_bool must_stop;
    _Atomic int64_t claimed, granted; /* bytes of memory */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_ended;
} pbd_reading;

void pbd_reading_init(pbd_reading *reading);

/* It runs on the other thread, and so may not use the job's team or context. */
typedef bool pbd_reading_work(void *arg, pbd_error *err);

/* Returns once the work has ended. Meanwhile the job's progress moves from `from` to `to`, and its
 * meter answers the work's claims. If the job is cancelled, the watcher's calls fail. */
bool pbd_reading_run(pbd_reading *reading, pbd_reading_work *work, void *arg, double from,
                     double to, pbd_context *ctx);
