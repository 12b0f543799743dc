/* The first worker looks at the file, and tells the others whether they can divide it. Every call
 * to the disk is made on the reading thread, which has the coroutine do its collectives. */
#include "jobs/load/opening.h"

#include "base/memory.h"
#include "jobs/load/access.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *given(const char *text)
{
    return *text ? text : NULL;
}

bool pbd_load_read_options(const Pbd__Load *spec, pbd_read_options *options, pbd_error *err)
{
    if ((unsigned)spec->header > PBD_NO || (unsigned)spec->labels > PBD_NO ||
        (unsigned)spec->empty_rows > PBD_NO || (unsigned)spec->quotes > PBD_NO ||
        spec->sep > CHAR_MAX || spec->decimal > CHAR_MAX || spec->skip < 0)
        return pbd_fail(err, PBD_USAGE, "an option for reading the file is out of range");
    *options = (pbd_read_options){.header = (pbd_choice)spec->header,
                                  .labels = (pbd_choice)spec->labels,
                                  .empty_rows = (pbd_choice)spec->empty_rows,
                                  .quotes = (pbd_choice)spec->quotes,
                                  .comment = given(spec->comment),
                                  .rounds = spec->rounds,
                                  .member = given(spec->member),
                                  .columns = given(spec->columns),
                                  .rows = given(spec->rows),
                                  .label_column = given(spec->label_column),
                                  .na = given(spec->na),
                                  .distances = spec->distances,
                                  .sep = (char)spec->sep,
                                  .decimal = (char)spec->decimal,
                                  .encoding = given(spec->encoding),
                                  .has_type = *spec->type,
                                  .skip = spec->skip};
    return !options->has_type || pbd_type_parse(spec->type, &options->type, err);
}

bool pbd_team_file_differs(const pbd_team_file *file, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "%s has changed, or is not the same on every host",
                    file->name);
}

/* Collective: fails unless all members give the same number. */
static bool agree_on(const pbd_team_file *file, int64_t number, pbd_context *ctx)
{
    int64_t bounds[] = {number, -number};
    return pbd_team_max(file->team, bounds, 2) &&
           (bounds[0] == -bounds[1] || pbd_team_file_differs(file, ctx->err));
}

typedef struct {
    pbd_team_file *file;
    const void *mine;
    void *all;
    size_t size;
} gather_call;

/* Readers of different files could ask for different things, so each says first what it is at. */
static bool gather_in_team(void *arg, pbd_context *ctx)
{
    const gather_call *call = arg;
    return agree_on(call->file, (int64_t)call->size, ctx) &&
           pbd_team_allgather(call->file->team, call->mine, call->all, call->size);
}

static bool gather(pbd_read_peers *peers, const void *mine, void *all, size_t size, pbd_error *err)
{
    pbd_team_file *file = (pbd_team_file *)((char *)peers - offsetof(pbd_team_file, peers));
    return pbd_reading_ask(&file->reading, gather_in_team, &(gather_call){file, mine, all, size},
                           err);
}

static int open_inside(pbd_read_watcher *watcher, const char *path, pbd_error *err)
{
    (void)watcher;
    return pbd_load_open_inside(path, err);
}

/* A run's request does not outlive it, and the reader borrows from the options. */
static Pbd__Load *copy_spec(const Pbd__Load *spec, pbd_error *err)
{
    uint8_t *bytes = pbd_new((int64_t)pbd__load__get_packed_size(spec), 1, err);
    Pbd__Load *copy = bytes ? pbd__load__unpack(NULL, pbd__load__pack(spec, bytes), bytes) : NULL;
    free(bytes);
    if (!copy)
        pbd_error_set(err, PBD_NO_MEMORY, "out of memory");
    return copy;
}

static bool prepare(pbd_team_file *file, const pbd_task *task, pbd_context *ctx)
{
    const Pbd__Load *spec = task->plan->spec->load;
    pbd_reading_init(&file->reading);
    file->reading.watcher.open = spec->inode ? NULL : open_inside;
    file->team = task->team;
    file->token = task->plan->seed;
    /* A lent file is on this host, whose page cache serves a second reading as well as a copy. */
    file->peers = (pbd_read_peers){pbd_team_member(task->team), pbd_team_size(task->team),
                                   .room = spec->inode ? 0 : pbd_meter_left(ctx) / 3, gather};
    snprintf(file->name, sizeof file->name, "%s", *spec->name ? spec->name : spec->path);
    if (!(file->spec = copy_spec(spec, ctx->err)) ||
        !pbd_load_read_options(file->spec, &file->options, ctx->err))
        return false;
    file->options.name = file->name;
    file->options.budget = task->plan->memory;
    file->options.watcher = &file->reading.watcher;
    return true;
}

/* A file that is not to be divided is opened at once by the first worker, which looks at it. */
static bool open_pinned(pbd_team_file *file, const char *path, bool looks, pbd_error *err)
{
    if (looks && file->peers.count > 1 && pbd_reader_divides(path, &file->options)) {
        file->way = PBD_READ_BY_SHARE;
        return true;
    }
    file->reader = pbd_reader_open_among(path, &file->options,
                                         file->way == PBD_READ_BY_SHARE ? &file->peers : NULL, err);
    if (looks && file->reader && pbd_reader_has_parts(file->reader))
        file->way = PBD_READ_BY_PART;
    return file->reader != NULL;
}

static bool pin_and_open(pbd_team_file *file, bool looks, pbd_error *err)
{
    pbd_pinned_file pinned;
    bool ok = pbd_load_pin(file->spec, &pinned, err);
    /* The extension may tell the format, and the path of a lent file has none. */
    if (ok && file->spec->inode && !*file->spec->name)
        snprintf(file->name, sizeof file->name, "%s", pinned.real);
    ok = ok && open_pinned(file, pinned.path, looks, err);
    if (pinned.fd >= 0)
        close(pinned.fd);
    return ok;
}

static bool look(void *file, pbd_error *err)
{
    return pin_and_open(file, true, err);
}

static bool open_reader(void *file, pbd_error *err)
{
    return pin_and_open(file, false, err);
}

/* Opening counts as the first half of the job. */
static bool open_together(pbd_team_file *file, pbd_context *ctx)
{
    const bool is_first = pbd_team_member(file->team) == 0;
    if (!(is_first ? pbd_reading_run(&file->reading, look, file, 0, 0.5, ctx)
                   : pbd_yield_with(0.5, ctx)) ||
        !pbd_team_broadcast(file->team, &file->way, sizeof file->way))
        return false;
    if (file->way != PBD_READ_BY_SHARE)
        return true;
    return pbd_reading_run(&file->reading, open_reader, file, 0, 0.5, ctx) &&
           agree_on(file, 0, ctx) && agree_on(file, pbd_reader_size(file->reader), ctx);
}

pbd_team_file *pbd_team_file_open(pbd_task *task, pbd_context *ctx)
{
    pbd_team_file *file = pbd_new(1, sizeof *file, ctx->err);
    if (file && prepare(file, task, ctx) && open_together(file, ctx))
        return file;
    pbd_team_file_close(file);
    return NULL;
}

bool pbd_team_file_join(pbd_team_file *file, pbd_context *ctx)
{
    return file->reader || pbd_reading_run(&file->reading, open_reader, file, 0.5, 0.5, ctx);
}

void pbd_team_file_park(pbd_team_file *file, pbd_task *task)
{
    pbd_park(task->parked, (pbd_parked){file, pbd_team_file_close});
}

/* The new run's meter has yet to count what the reader holds. */
static bool carry_over(pbd_team_file *file, pbd_task *task, pbd_context *ctx)
{
    file->team = task->team;
    /* Text that is held only saves reading it again, and so gives way to the result. */
    if (file->reader && file->reading.claimed > pbd_meter_left(ctx) / 2)
        file->reading.claimed -= pbd_reader_drop_text(file->reader);
    return pbd_reading_resume(&file->reading, ctx);
}

pbd_team_file *pbd_team_file_resume(pbd_task *task, pbd_context *ctx)
{
    pbd_parked *parked = task->parked;
    pbd_team_file *file = parked->release == pbd_team_file_close ? parked->data : NULL;
    if (file && file->token == task->plan->seed)
        *parked = (pbd_parked){0};
    else
        file = NULL;
    int64_t is_lost = !file;
    const bool ok = pbd_team_max(task->team, &is_lost, 1);
    if (ok && file && !is_lost && carry_over(file, task, ctx))
        return file;
    pbd_team_file_close(file);
    return ok && is_lost ? pbd_team_file_open(task, ctx) : NULL;
}

void pbd_team_file_close(void *team_file)
{
    pbd_team_file *file = team_file;
    if (!file)
        return;
    pbd_reader_close(file->reader);
    if (file->spec)
        pbd__load__free_unpacked(file->spec, NULL);
    free(file);
}
