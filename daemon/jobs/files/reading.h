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
    _Atomic int64_t claimed, granted;    /* bytes of memory */
    int64_t borrowed;                    /* of those, for the present run only */
    struct pbd_reading_request *request; /* NULL, or from pbd_reading_ask */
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

/* For the work: has the coroutine make a call, which may be collective, and waits for it. If that
 * fails, the work must stop. */
typedef bool pbd_reading_call(void *arg, pbd_context *ctx);
bool pbd_reading_ask(pbd_reading *reading, pbd_reading_call *call, void *arg, pbd_error *err);

/* For the coroutine, outside any work. The first claims memory for this run of the job. The second
 * begins another run, whose meter takes over the work's claims. */
bool pbd_reading_borrow(pbd_reading *reading, int64_t bytes, pbd_context *ctx);
bool pbd_reading_resume(pbd_reading *reading, pbd_context *ctx);
