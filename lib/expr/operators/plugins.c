/* Loads plugins with dlopen, and calls them on copies of one slice at a time, either directly or on
 * a thread. */
#include "expr/operators/plugins.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/nearest.h"
#include "base/system.h"
#include "expr/operators/view.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A thread costs under a hundredth of a call that is not quick. */
static const double longest_quick_call = 15e-3, between_yields = 2e-3;

static const pbd_plugin_table *load(const char *directory, const char *name, int length,
                                    pbd_error *err)
{
    char path[PATH_MAX];
    void *library = NULL;
    const pbd_plugin_table *table = NULL;
    if (!directory)
        pbd_error_set(err, PBD_DENIED, "plugins are off: set plugin_dir in the daemon's settings");
    else if (memchr(name, '/', (size_t)length) ||
             snprintf(path, sizeof path, "%s/%.*s.so", directory, length, name) >= (int)sizeof path)
        pbd_error_set(err, PBD_DENIED, "a plugin is named by a file directly inside plugin_dir");
    else if (!(library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) ||
             !(table = dlsym(library, "pbd_plugin")))
        pbd_error_set(err, PBD_NOT_FOUND, "cannot load the plugin \"%.*s\": %s", length, name,
                      dlerror());
    else if (table->version == PBD_PLUGIN_VERSION)
        return table;
    else
        pbd_error_set(err, PBD_INVALID, "%s is a plugin of version %d, not %d", path,
                      table->version, PBD_PLUGIN_VERSION);
    return NULL;
}

const pbd_plugin_function *pbd_plugin_find(const char *directory, const char *name, pbd_error *err)
{
    const char *colons = strstr(name, "::");
    const pbd_plugin_table *table = load(directory, name, (int)(colons - name), err);
    if (!table)
        return NULL;
    pbd_nearest nearest = {.typed = colons + 2};
    for (const pbd_plugin_function *function = table->functions; function->name; function++) {
        if (strcmp(function->name, nearest.typed) == 0)
            return function;
        pbd_nearest_offer(&nearest, function->name);
    }
    if (nearest.best)
        pbd_error_set(err, PBD_INVALID, "unknown function \"%s\": did you mean \"%s\"?", name,
                      nearest.best);
    else
        pbd_error_set(err, PBD_INVALID, "unknown function \"%s\"", name);
    return NULL;
}

static pbd_strided slice_of(const pbd_batch_vector *block, int64_t slice)
{
    return (pbd_strided){(double *)block->data + slice * block->slice, 0, block->position};
}

static bool copy(pbd_strided to, pbd_strided from, int64_t length, pbd_context *ctx)
{
    return pbd_strided_copy_yielding(to, from, 1, length, sizeof(double), ctx);
}

typedef struct {
    const pbd_plugin_function *function;
    pbd_plugin_call operands;
    const char *refusal;
    double seconds;
    /* Only for one that has a thread. Either end may be the last to need it. */
    pbd_semaphore ended;
    atomic_int owners;
    double numbers[];
} plugin_invocation;

/* A plugin need not be thread-safe, and the call of a cancelled job outlives that job and its
 * context. So this flag belongs to the process, as the loaded libraries do. */
static atomic_bool a_thread_computes;

/* Gives the call its copy of a slice and of the arguments, in `numbers`. */
static bool fill_in(plugin_invocation *self, double *numbers, const pbd_batch *batch, int64_t slice)
{
    const pbd_batch_vector *x = &batch->in[0], *others = &batch->in[1];
    double *arguments = numbers + x->length;
    self->operands = (pbd_plugin_call){numbers, x->length, arguments, others->length,
                                       arguments + others->length};
    return copy((pbd_strided){numbers, 0, 1}, slice_of(x, slice), x->length, batch->ctx) &&
           copy((pbd_strided){arguments, 0, 1}, slice_of(others, slice), others->length,
                batch->ctx);
}

static void compute(plugin_invocation *self)
{
    /* This clock moves in milliseconds, and costs next to nothing. */
    double began = pbd_seconds_of(CLOCK_MONOTONIC_COARSE);
    self->refusal = self->function->compute(&self->operands);
    self->seconds = pbd_seconds_of(CLOCK_MONOTONIC_COARSE) - began;
}

static void disown(plugin_invocation *self)
{
    if (--self->owners > 0)
        return;
    free(self);
}

static void *compute_on_thread(void *argument)
{
    plugin_invocation *self = argument;
    compute(self);
    a_thread_computes = false;
    pbd_semaphore_post(&self->ended);
    disown(self);
    return NULL;
}

/* Nothing yields between this and the call, so no other job can begin one meanwhile. */
static bool await_idle(pbd_context *ctx)
{
    while (a_thread_computes) {
        pbd_sleep(between_yields);
        if (!pbd_yield(ctx))
            return false;
    }
    return true;
}

static bool await_end(plugin_invocation *self, pbd_context *ctx)
{
    do {
        if (pbd_semaphore_take(&self->ended, between_yields))
            return true;
    } while (pbd_yield(ctx));
    return false;
}

static bool deliver(const plugin_invocation *self, const pbd_batch *batch, int64_t slice,
                    bool *quick)
{
    *quick = self->seconds < longest_quick_call;
    if (self->refusal)
        return pbd_fail(batch->ctx->err, PBD_INVALID, "%s: %s", self->function->name,
                        self->refusal);
    copy(slice_of(&batch->out, slice), (pbd_strided){self->operands.result, 0, 1},
         batch->out.length, batch->ctx);
    return true;
}

/* A call that outlives its job cannot borrow the job's scratch. The system gets those pages back,
 * so that the job takes no more memory than it planned. */
static plugin_invocation *new_call(const pbd_plugin_function *function, const pbd_batch *batch,
                                   pbd_error *err)
{
    size_t bytes =
        (size_t)(batch->in[0].length + batch->in[1].length + batch->out.length) * sizeof(double);
    size_t lead = -(uintptr_t)batch->scratch % PBD_HUGE_PAGE;
    if (bytes > lead)
        madvise((char *)batch->scratch + lead, (bytes - lead) / PBD_HUGE_PAGE * PBD_HUGE_PAGE,
                MADV_DONTNEED);
    plugin_invocation *self = pbd_new(1, sizeof *self + bytes, err);
    if (self) {
        self->function = function;
        self->owners = 1;
        self->ended.count = 0;
    }
    return self;
}

static bool start_thread(plugin_invocation *self, pbd_error *err)
{
    pthread_t thread;
    a_thread_computes = true;
    self->owners++;
    if ((errno = pthread_create(&thread, NULL, compute_on_thread, self)) == 0)
        return pthread_detach(thread) == 0;
    a_thread_computes = false;
    self->owners--;
    return pbd_fail(err, PBD_SYSTEM, "cannot start a thread for the plugin: %m");
}

/* Like a kernel, these two give true when they are stopped. */
static bool call_on_thread(const pbd_plugin_function *function, const pbd_batch *batch,
                           int64_t slice, bool *quick)
{
    plugin_invocation *self = new_call(function, batch, batch->ctx->err);
    if (!self)
        return false;
    bool ok = !fill_in(self, self->numbers, batch, slice) || !await_idle(batch->ctx) ||
              (start_thread(self, batch->ctx->err) &&
               (!await_end(self, batch->ctx) || deliver(self, batch, slice, quick)));
    disown(self);
    return ok;
}

static bool call_directly(const pbd_plugin_function *function, const pbd_batch *batch,
                          int64_t slice, bool *quick)
{
    plugin_invocation self = {.function = function};
    if (!fill_in(&self, batch->scratch, batch, slice) || !await_idle(batch->ctx))
        return true;
    compute(&self);
    return deliver(&self, batch, slice, quick);
}

bool pbd_plugin_run(const pbd_plugin_function *function, const pbd_batch *batch, bool *quick)
{
    for (int64_t s = 0; s < batch->slices && pbd_yield(batch->ctx); s++)
        if (!(*quick ? call_directly : call_on_thread)(function, batch, s, quick))
            return false;
    return true;
}
