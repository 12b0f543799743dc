/* A worker's share is what it holds, so little or nothing moves. There are two exceptions. A
 * column-major matrix that is written by rows is fetched and transposed. And where the format
 * cannot be divided, the first worker takes the parts of the others in turn. */
#include "jobs/save/content.h"

#include "base/memory.h"
#include "formats/file_order.h"
#include "jobs/save/labels.h"

#include <stdlib.h>

enum { BATCH_ENTRIES = 256 * PBD_KIB };

bool pbd_save_lists_entries(const pbd_plan *plan, const pbd_format *format)
{
    return format->is_sparse ||
           (format->is_archive && plan->sparse_inputs[0].parts && !plan->spec->save->n_members);
}

static int64_t entry_batch_of(const pbd_array *array)
{
    return pbd_max(1, pbd_min(BATCH_ENTRIES, pbd_array_count(array)));
}

int64_t pbd_save_batch_bytes(const pbd_plan *plan, const pbd_format *format, int input)
{
    const pbd_array *array = plan->inputs[input];
    const int64_t size = pbd_type_size(array->type);
    return pbd_save_lists_entries(plan, format)
               ? entry_batch_of(array) * (size + (int64_t)sizeof(int64_t))
               : pbd_slab_bytes(array, pbd_file_transposes(format, array));
}

/* The values that this worker holds. */
static int64_t held_count(const pbd_save_content *self)
{
    return self->dense ? self->dense->range.end - self->dense->range.begin
                       : self->lines.entries.count;
}

static const void *held_values(const pbd_save_content *self)
{
    return self->dense ? self->dense->data : self->lines.entries.values;
}

/* Collective: finds what a writer must know before the first value. */
static bool survey(pbd_save_content *self, const pbd_format *format, pbd_context *ctx)
{
    const int64_t count = held_count(self), size = pbd_type_size(self->array.type);
    const bool may_lack = pbd_file_asks_for_missing(format, &self->array);
    const bool counts = self->options.sparse && self->dense;
    const char *values = held_values(self);
    int64_t totals[] = {counts ? 0 : count, 0}; /* entries, and workers with a missing bool */
    for (int64_t at = 0; (may_lack || counts) && at < count; at += BATCH_ENTRIES) {
        const int64_t end = pbd_min(at + BATCH_ENTRIES, count);
        for (int64_t i = at; counts && i < end; i++)
            totals[0] += pbd_word(values, i, size) != 0;
        totals[1] |= may_lack && pbd_bools_have_missing(values + at, end - at);
        if (!pbd_yield(ctx))
            return false;
    }
    if (!pbd_team_sum(self->team, totals, PBD_COUNT(totals)))
        return false;
    self->options.entries = self->options.sparse ? totals[0] : 0;
    self->options.has_missing = totals[1] > 0;
    return true;
}

static pbd_range share_of(const pbd_save_content *self)
{
    const int member = pbd_team_member(self->team);
    const int64_t count = pbd_array_count(&self->array);
    if (!self->division.divides)
        return (pbd_range){member ? count : 0, count};
    const pbd_lines *lines = &self->lines;
    if (!self->dense)
        return (pbd_range){lines->own.begin * lines->length, lines->own.end * lines->length};
    pbd_range own = self->dense->range;
    int64_t least = pbd_min(pbd_max(1, self->division.first_part), count);
    if (self->is_transposed) {
        const int64_t width = self->array.dims[1].length;
        own = pbd_even_part((pbd_range){0, count / width}, pbd_team_size(self->team), member);
        own = (pbd_range){own.begin * width, own.end * width};
        least = pbd_round_up(least, width);
    }
    return (pbd_range){member ? pbd_max(own.begin, least) : 0, pbd_max(own.end, least)};
}

bool pbd_save_content_open(pbd_save_content *content, const pbd_task *task,
                           const pbd_format *format, int input, pbd_context *ctx)
{
    const pbd_plan *plan = task->plan;
    const Pbd__Save *spec = plan->spec->save;
    *content =
        (pbd_save_content){task->team, pbd_save_labelled(plan, input),
                           .options = {.lower = spec->lower,
                                       .diag = spec->diag,
                                       .upper = spec->upper,
                                       .member = spec->n_members ? spec->members[input] : NULL,
                                       .sparse = pbd_save_lists_entries(plan, format)},
                           .dense = plan->takes_sparse ? NULL : task->inputs[input]};
    pbd_array *array = &content->array;
    content->is_transposed = !content->options.sparse && pbd_file_transposes(format, array);
    if (!content->options.sparse)
        *array = pbd_array_in_file(format, array);
    content->division = pbd_writer_division(format, spec->path, array);
    /* Parts of entries are whole lines, and a dense array of one line is cut within it. */
    if (content->options.sparse && array->ndim > 1)
        content->division.divides &= array->dims[pbd_array_slowest(array, 0)].length > 1;
    if (!content->dense &&
        !pbd_lines_open_unlisted(&content->lines, task->team, plan->inputs[input],
                                 task->vectors[input], pbd_array_slowest(array, 0), ctx))
        return false;
    content->share = share_of(content);
    return survey(content, format, ctx);
}

void pbd_save_content_close(pbd_save_content *content, pbd_context *ctx)
{
    pbd_lines_close(&content->lines, ctx);
}

typedef struct {
    pbd_writer *writer;
    pbd_reading *disk;
    int64_t *keys; /* NULL for elements */
    void *values;
    int64_t count;
} batch;

static bool encode(void *arg, pbd_error *err)
{
    const batch *next = arg;
    return next->keys
               ? pbd_writer_write_entries(next->writer, next->keys, next->values, next->count, err)
               : pbd_writer_write(next->writer, next->values, next->count, err);
}

static bool write_batch(batch *next, double done, pbd_context *ctx)
{
    return pbd_yield_with(done, ctx) &&
           (!next->count || pbd_reading_run(next->disk, encode, next, done, done, ctx));
}

/* Collective: where some elements are, in the order of the file. NULL on failure. */
static void *fetch_elements(const pbd_save_content *self, pbd_range some, char *room)
{
    const pbd_part *part = self->dense;
    const int64_t size = pbd_type_size(self->array.type), count = some.end - some.begin;
    if (!self->is_transposed) {
        const bool is_held =
            count && some.begin >= part->range.begin && some.end <= part->range.end;
        if (!pbd_redistribute(self->team, part, PBD_FETCH,
                              pbd_region_of(is_held ? (pbd_range){0} : some), room))
            return NULL;
        return is_held ? (char *)part->data + (some.begin - part->range.begin) * size : room;
    }
    const int64_t width = self->array.dims[1].length;
    const pbd_range rows = {some.begin / width, some.end / width};
    if (!pbd_redistribute(self->team, part, PBD_FETCH, pbd_region_along(&part->array, 0, rows),
                          room))
        return NULL;
    return pbd_slab_transpose(&part->array, room, rows.end - rows.begin);
}

/* Elements that go to the file from where they lie need no room. Their batches are longer, since
 * all workers wait for each other between two, and then none writes. */
static int64_t batch_count(const pbd_save_content *self)
{
    enum { SLABS = 8 };
    const pbd_range held = self->dense->range;
    const bool is_direct = self->division.is_placed && !self->is_transposed &&
                           self->share.begin >= held.begin && self->share.end <= held.end;
    return (is_direct ? SLABS : 1) * pbd_slab_count(&self->array, self->is_transposed);
}

static bool write_elements(const pbd_save_content *self, batch *next, pbd_context *ctx)
{
    const pbd_range share = next->writer ? self->share : (pbd_range){0};
    const int64_t most = batch_count(self);
    int64_t rounds = pbd_ceil_div(share.end - share.begin, most);
    char *room = pbd_buffer(pbd_slab_bytes(&self->array, self->is_transposed), ctx->err);
    bool ok = room && pbd_team_max(self->team, &rounds, 1);
    for (int64_t round = 0; ok && round < rounds; round++) {
        const pbd_range some = pbd_batch_at(share, round * most, most);
        next->count = some.end - some.begin;
        ok = (next->values = fetch_elements(self, some, room)) &&
             write_batch(next, (double)round / (double)rounds, ctx);
    }
    pbd_buffer_free(room);
    return ok;
}

/* Fills a batch from the values that are held from `*at` on. Of a dense array it takes those that
 * are not 0. */
static void take_entries(const pbd_save_content *self, int64_t *at, batch *next)
{
    const pbd_partition *entries = &self->lines.entries;
    const int64_t size = pbd_type_size(self->array.type), key_size = pbd_key_size(entries);
    const int64_t end = pbd_min(*at + entry_batch_of(&self->array), held_count(self));
    const int64_t base =
        self->dense ? self->dense->range.begin : self->lines.own.begin * self->lines.length;
    const void *values = held_values(self);
    int64_t count = 0;
    for (int64_t i = *at; i < end; i++) {
        const uint64_t word = pbd_word(values, i, size);
        next->keys[count] =
            base + (self->dense ? i : (int64_t)pbd_word(entries->keys, i, key_size));
        pbd_word_set(next->values, count, size, word);
        count += word || !self->dense;
    }
    next->count = count;
    *at = end;
}

static bool write_own_entries(const pbd_save_content *self, batch *next, pbd_context *ctx)
{
    bool ok = true;
    for (int64_t at = 0, held = held_count(self); ok && next->writer && at < held;) {
        take_entries(self, &at, next);
        ok = write_batch(next, (double)at / (double)held, ctx);
    }
    return ok;
}

/* Collective: moves the sender's batch to the first worker. `counts` is two zeroed lists, with a
 * place for each member. */
static bool send_to_first(const pbd_save_content *self, int sender, batch *next, int64_t *counts)
{
    pbd_team *team = self->team;
    int64_t *leaving = counts, *arriving = counts + pbd_team_size(team);
    leaving[0] = pbd_team_member(team) == sender ? next->count : 0;
    arriving[sender] = pbd_team_member(team) == 0 ? next->count : 0;
    bool ok = pbd_team_alltoallv(team, (pbd_blocks){next->keys, leaving},
                                 (pbd_blocks){next->keys, arriving}, sizeof *next->keys) &&
              pbd_team_alltoallv(team, (pbd_blocks){next->values, leaving},
                                 (pbd_blocks){next->values, arriving},
                                 (size_t)pbd_type_size(self->array.type));
    next->count = arriving[sender];
    arriving[sender] = 0;
    return ok;
}

static bool write_entries_in_turn(const pbd_save_content *self, batch *next, pbd_context *ctx)
{
    const int size = pbd_team_size(self->team), member = pbd_team_member(self->team);
    int64_t *counts = pbd_new(2 * (int64_t)size, sizeof *counts, ctx->err), at = 0, written = 0;
    bool ok = counts != NULL;
    for (int sender = 0; ok && sender < size;) {
        int64_t news[2] = {0}; /* the size of the sender's batch, and whether it has more */
        if (member == sender) {
            take_entries(self, &at, next);
            news[0] = next->count;
            news[1] = at < held_count(self);
        }
        ok = pbd_team_max(self->team, news, PBD_COUNT(news));
        next->count = sender || member == 0 ? news[0] : 0;
        ok = ok && (sender == 0 || send_to_first(self, sender, next, counts)) &&
             write_batch(next, (double)written / (double)(self->options.entries + 1), ctx);
        written += news[0];
        sender += !news[1];
    }
    free(counts);
    return ok;
}

bool pbd_save_content_write(const pbd_save_content *content, pbd_writer *writer, pbd_reading *disk,
                            pbd_context *ctx)
{
    batch next = {.writer = writer, .disk = disk};
    if (!content->options.sparse)
        return write_elements(content, &next, ctx);
    const int64_t most = entry_batch_of(&content->array);
    bool ok = (next.keys = pbd_buffer(most * (int64_t)sizeof *next.keys, ctx->err)) &&
              (next.values = pbd_buffer(most * pbd_type_size(content->array.type), ctx->err)) &&
              (content->division.divides ? write_own_entries : write_entries_in_turn)(content,
                                                                                      &next, ctx);
    pbd_buffer_free(next.keys);
    pbd_buffer_free(next.values);
    return ok;
}
