/* The reading thread and the job's coroutine share a few atomic variables and one condition. The
 * thread reports progress and claims memory. The coroutine wakes every 2 ms to grant that memory
 * from its meter, and to pass its yield point. */
#include "jobs/files/reading.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/size.h"
#include "cluster/team.h"

/* Memory is granted in such amounts, and the first is part of a worker's fixed memory. */
enum { GRANT = PBD_MIB };

/* Seconds between two visits to the job's yield point. */
static const double interval = 2e-3;

static bool stop(pbd_error *err)
{
    *err = pbd_cancellation;
    return false;
}

static bool advance(pbd_read_watcher *watcher, double done, pbd_error *err)
{
    pbd_reading *self = (pbd_reading *)watcher;
    /* Two threads may race to raise it, which loses only a little of the figure. */
    if (done > self->done)
        self->done = done;
    return !self->must_stop || stop(err);
}

/* Only the job's coroutine may touch the meter, so this waits for its answer. */
static bool claim(pbd_read_watcher *watcher, int64_t bytes, pbd_error *err)
{
    pbd_reading *self = (pbd_reading *)watcher;
    /* A damaged file may ask for any amount, and the sum must not overflow. */
    bytes = pbd_min(bytes, INT64_C(1) << 56);
    int64_t total = atomic_fetch_add(&self->claimed, bytes) + bytes;
    if (total <= self->granted)
        return true;
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    while (total > self->granted && !self->must_stop)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    return !self->must_stop || stop(err);
}

void pbd_reading_init(pbd_reading *reading)
{
    *reading = (pbd_reading){
        {advance, .claim = claim}, .granted = GRANT, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&reading->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

static bool grant(pbd_reading *self, pbd_context *ctx)
{
    int64_t lacking = self->claimed - self->granted;
    if (lacking <= 0)
        return true;
    lacking = pbd_round_up(lacking, GRANT);
    if (!pbd_meter_take(lacking, ctx))
        return pbd_fail(ctx->err, PBD_NO_MEMORY,
                        "reading the file needs at least %s of memory on one worker, which has %s "
                        "free: free some, or have pbdctl read it, with --mode mw",
                        pbd_size(self->claimed).text,
                        pbd_size(self->granted + pbd_meter_left(ctx)).text);
    pthread_mutex_lock(&self->lock);
    self->granted += lacking;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return true;
}

bool pbd_reading_borrow(pbd_reading *reading, int64_t bytes, pbd_context *ctx)
{
    reading->claimed += bytes;
    reading->borrowed += bytes;
    return grant(reading, ctx);
}

bool pbd_reading_resume(pbd_reading *reading, pbd_context *ctx)
{
    reading->claimed -= reading->borrowed;
    reading->borrowed = 0;
    reading->granted = GRANT;
    return grant(reading, ctx);
}

struct pbd_reading_request {
    pbd_reading_call *call;
    void *arg;
};

bool pbd_reading_ask(pbd_reading *reading, pbd_reading_call *call, void *arg, pbd_error *err)
{
    struct pbd_reading_request request = {call, arg};
    pthread_mutex_lock(&reading->lock);
    reading->request = &request;
    pthread_cond_broadcast(&reading->changed);
    while (reading->request)
        pthread_cond_wait(&reading->changed, &reading->lock);
    pthread_mutex_unlock(&reading->lock);
    return !reading->must_stop || stop(err);
}

static void answer(pbd_reading *self, pbd_context *ctx)
{
    pthread_mutex_lock(&self->lock);
    const struct pbd_reading_request *request = self->request;
    pthread_mutex_unlock(&self->lock);
    if (!request)
        return;
    self->must_stop = self->must_stop || !request->call(request->arg, ctx);
    pthread_mutex_lock(&self->lock);
    self->request = NULL;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

/* Wakes any claim that must stop, and waits a short time for a new claim or for the end of the
 * work. */
static bool has_ended(pbd_reading *self)
{
    struct timespec until = pbd_timespec(pbd_now() + interval);
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    if (!self->has_ended && !self->request && (self->must_stop || self->claimed <= self->granted))
        pthread_cond_timedwait(&self->changed, &self->lock, &until);
    bool ended = self->has_ended;
    pthread_mutex_unlock(&self->lock);
    return ended;
}

typedef struct {
    pbd_reading *reading;
    pbd_reading_work *work;
    void *arg;
    bool ok;
    pbd_error err;
} thread_call;

static void *run_call(void *argument)
{
    thread_call *own = argument;
    pbd_reading *self = own->reading;
    own->ok = own->work(own->arg, &own->err);
    pthread_mutex_lock(&self->lock);
    self->has_ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

bool pbd_reading_run(pbd_reading *reading, pbd_reading_work *work, void *arg, double from,
                     double to, pbd_context *ctx)
{
    thread_call own = {reading, work, .arg = arg};
    pthread_t thread;
    reading->done = 0;
    reading->has_ended = false;
    if (pthread_create(&thread, NULL, run_call, &own) != 0)
        return pbd_fail(ctx->err, PBD_SYSTEM, "a worker cannot start a thread to read the file");
    while (!has_ended(reading)) {
        answer(reading, ctx);
        if (!reading->must_stop)
            reading->must_stop =
                !grant(reading, ctx) || !pbd_yield_with(from + reading->done * (to - from), ctx);
    }
    pthread_join(thread, NULL);
    if (!reading->must_stop && !own.ok)
        *ctx->err = own.err;
    return !reading->must_stop && own.ok;
}
