/* A worker reads its elements in order, a piece at a time. Those of its own part go straight there,
 * and the others through a buffer to where they belong. */
#include "base/memory.h"
#include "jobs/load/filling.h"

enum { PIECE = 2 * PBD_MIB, MOVED_BYTES = 4 * PBD_MIB };

typedef struct {
    pbd_team_file *file;
    const pbd_part *part;
    pbd_range share;  /* the elements that this worker reads */
    pbd_range wanted; /* of those, now */
    char *elements;   /* where they go */
    bool has_failed;
    pbd_error failure;
} element_reading;

static double fraction_of(pbd_range range, int64_t position)
{
    return (double)(position - range.begin) / (double)(range.end - range.begin);
}

/* A failure is only noted, since another worker may yet find one that is earlier in the file. */
static bool read_wanted(void *arg, pbd_error *err)
{
    element_reading *self = arg;
    pbd_read_watcher *watcher = &self->file->reading.watcher;
    const pbd_range wanted = self->wanted;
    const int64_t size = pbd_type_size(self->part->array.type);
    pbd_reader_seek(self->file->reader, wanted.begin);
    for (int64_t at = wanted.begin; at < wanted.end && !self->has_failed; at += PIECE) {
        if (!watcher->advance(watcher, fraction_of(wanted, at), err))
            return false;
        self->has_failed =
            !pbd_reader_read(self->file->reader, self->elements + (at - wanted.begin) * size,
                             pbd_min(PIECE, wanted.end - at), &self->failure);
    }
    return true;
}

static bool read_range(element_reading *self, pbd_range wanted, void *elements, pbd_context *ctx)
{
    self->wanted = wanted;
    self->elements = elements;
    return wanted.begin == wanted.end || self->has_failed ||
           pbd_reading_run(&self->file->reading, read_wanted, self,
                           (1 + fraction_of(self->share, wanted.begin)) / 2,
                           (1 + fraction_of(self->share, wanted.end)) / 2, ctx);
}

/* Collective: reads elements that belong to other workers. */
static bool read_and_move(element_reading *self, pbd_range others, pbd_context *ctx)
{
    pbd_team *team = self->file->team;
    const int64_t size = pbd_type_size(self->part->array.type), batch = MOVED_BYTES / size;
    int64_t most = others.end - others.begin;
    void *buffer = pbd_buffer(pbd_min(most, batch) * size, ctx->err);
    bool ok = buffer && pbd_team_max(team, &most, 1);
    for (int64_t done = 0; ok && done < most; done += batch) {
        pbd_range some = pbd_batch_at(others, done, batch);
        ok = read_range(self, some, buffer, ctx);
        some.end = self->has_failed ? some.begin : some.end;
        ok = ok && pbd_redistribute(team, self->part, PBD_STORE, pbd_region_of(some), buffer);
    }
    pbd_buffer_free(buffer);
    return ok;
}

/* Collective: fails with the error of the first worker that has one. */
static bool report_failure(const element_reading *self, pbd_context *ctx)
{
    pbd_team *team = self->file->team;
    const int64_t own = pbd_team_size(team) - pbd_team_member(team);
    int64_t first = self->has_failed ? own : 0;
    if (!pbd_team_max(team, &first, 1))
        return false;
    if (first == own)
        *ctx->err = self->failure;
    return first != own;
}

static int64_t clamp(int64_t position, pbd_range range)
{
    return pbd_min(pbd_max(position, range.begin), range.end);
}

bool pbd_load_dense(pbd_team_file *file, const pbd_part *part, pbd_context *ctx)
{
    const pbd_range share = file->way == PBD_READ_BY_PART ? part->range
                            : file->reader                ? pbd_reader_share(file->reader)
                                                          : (pbd_range){0};
    const pbd_range own = {clamp(part->range.begin, share), clamp(part->range.end, share)};
    const int64_t skipped = clamp(own.begin, part->range) - part->range.begin;
    element_reading self = {file, part, .share = share};
    return pbd_yield_with(share.begin < share.end ? 0.5 : 1, ctx) &&
           (!file->reader || pbd_reader_narrow(file->reader, share.begin, share.end, ctx)) &&
           read_and_move(&self, (pbd_range){share.begin, own.begin}, ctx) &&
           read_range(&self, own, (char *)part->data + skipped * pbd_type_size(part->array.type),
                      ctx) &&
           read_and_move(&self, (pbd_range){own.end, share.end}, ctx) && report_failure(&self, ctx);
}
