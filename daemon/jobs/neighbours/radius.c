/* The hits stay on the workers that found them until the table is admitted. An all-to-all then
 * gives each worker those of a range of queries, which it sorts and stores. */
#include "jobs/neighbours/radius.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/size.h"
#include "jobs/neighbours/exchange/all_to_all.h"
#include "jobs/neighbours/exchange/transfer.h"
#include "jobs/neighbours/search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    HIT_BYTES = 80, /* on the worker that found it, and while it is sorted */
    SORTED_AT_ONCE = 1 << 14,
    MOST_HELD = 1 << 22,
    HELD_SHARE = 16, /* of the daemon's memory */
};

typedef struct {
    int64_t count, most;               /* hits on all workers, and on any one */
    int64_t token;                     /* tells what this run has parked from what any other has */
    char strategy[PBD_STRATEGY_NAMES]; /* of the first run, for the reply to the second */
} hit_counts;

typedef struct {
    int64_t token, count, capacity;
    pbd_hit items[];
} hit_buffer;

static hit_buffer *new_buffer(int64_t capacity, pbd_error *err)
{
    hit_buffer *buffer = pbd_buffer((int64_t)(sizeof *buffer + capacity * sizeof(pbd_hit)), err);
    if (buffer)
        *buffer = (hit_buffer){.capacity = capacity};
    return buffer;
}

static hit_counts finding_of(const pbd_plan *job)
{
    hit_counts found = {0};
    if (job->finding.len)
        memcpy(&found, job->finding.data, sizeof found);
    return found;
}

int64_t pbd_radius_found(const pbd_plan *job)
{
    return finding_of(job).count;
}

/* Hits that a worker holds before their number is known. */
static int64_t held_at_first(const pbd_search_plan *plan)
{
    const pbd_plan *job = plan->job;
    int64_t affordable = job->memory / HELD_SHARE / job->workers / (int64_t)sizeof(pbd_hit);
    return pbd_min(pbd_min(affordable, MOST_HELD), pbd_times(plan->ring.queries, plan->ring.base));
}

int64_t pbd_radius_bytes(const pbd_search_plan *plan)
{
    const pbd_plan *job = plan->job;
    if (!job->finding.len)
        return held_at_first(plan) * job->workers * (int64_t)sizeof(pbd_hit);
    return pbd_plus(pbd_times(pbd_radius_found(job), HIT_BYTES),
                    pbd_times(plan->ring.queries, sizeof(int64_t)));
}

static bool check_count(const pbd_hits *hits, const pbd_plan *job, pbd_error *err)
{
    const int64_t bytes = pbd_times(hits->count, HIT_BYTES);
    return bytes <= job->memory ||
           pbd_fail(err, PBD_NO_MEMORY,
                    "at least %" PRId64 " neighbours lie within the radius: they need more than %s "
                    "of memory, and the daemon has %s",
                    hits->count, pbd_size(bytes).text, pbd_size(job->memory).text);
}

/* Returns NULL on failure. It stops as soon as there are more hits than could ever be admitted. */
static hit_buffer *search(pbd_search_plan *plan, pbd_task *task, int64_t capacity, pbd_context *ctx)
{
    hit_buffer *buffer = new_buffer(capacity, ctx->err);
    pbd_hits hits = {0, capacity, buffer ? buffer->items : NULL, plan->job->memory / HIT_BYTES + 1,
                     ctx};
    plan->hits = &hits;
    const bool ok = buffer && pbd_search_run(plan, task, ctx);
    plan->hits = NULL;
    if (!check_count(&hits, plan->job, ctx->err) || !ok) {
        pbd_buffer_free(buffer);
        return NULL;
    }
    buffer->count = hits.count;
    return buffer;
}

static bool count_hits(pbd_search_plan *plan, pbd_task *task, pbd_context *ctx)
{
    const int64_t capacity = held_at_first(plan);
    hit_buffer *buffer = search(plan, task, capacity, ctx);
    if (!buffer)
        return false;
    hit_counts found = {buffer->count, buffer->count, .token = (int64_t)(pbd_now() * 1e6)};
    memcpy(found.strategy, task->strategy, sizeof found.strategy);
    bool ok = pbd_team_sum(task->team, &found.count, 1) &&
              pbd_team_max(task->team, &found.most, 1) && pbd_team_max(task->team, &found.token, 1);
    buffer->token = found.token;
    bool whole = ok && found.most <= capacity;
    if (whole)
        pbd_park(task->parked, (pbd_parked){buffer, pbd_buffer_free});
    else
        pbd_buffer_free(buffer);
    return ok && pbd_task_found(task, &found, sizeof found, ctx->err);
}

/* The hits of `width` queries, which one member sorts. They alternate between two buffers, since
 * the page faults of fresh memory cost more than all the rest. */
typedef struct {
    const pbd_task *task;
    hit_buffer *buffer;
    pbd_range queries;
    int64_t width, count;
    pbd_hit *other;
    pbd_all_to_all all;
    bool negated; /* as in the lists */
} hit_sort;

/* Moves this member's own hits to the front, and counts them. */
static bool put_own_first(const hit_sort *d, int64_t *count, pbd_context *ctx)
{
    pbd_hit *hits = d->buffer->items;
    int64_t own = 0;
    for (int64_t i = 0; i < d->buffer->count; i++) {
        const pbd_hit hit = hits[i];
        hits[i] = hits[own];
        hits[own] = hit;
        own += (hit.query >= d->queries.begin) & (hit.query < d->queries.end);
        if (!pbd_yield_at(i, ctx))
            return false;
    }
    *count = own;
    return true;
}

/* Makes the buffer hold `count` hits and not many more, of which it keeps the first `own`. */
static bool make_room(hit_sort *d, int64_t own, pbd_context *ctx)
{
    if (d->count <= d->buffer->capacity && d->count >= d->buffer->count / 4 * 3)
        return true;
    hit_buffer *fitted = new_buffer(d->count, ctx->err);
    const int64_t kept = own * (int64_t)sizeof(pbd_hit);
    const bool ok = fitted && pbd_copy_yielding(fitted->items, d->buffer->items, kept, ctx);
    pbd_buffer_free(d->buffer);
    d->buffer = fitted;
    return ok;
}

/* Sends each hit to the member that sorts its query. */
static bool swap_hits(hit_sort *d, pbd_context *ctx)
{
    const pbd_hit *hits = d->buffer->items;
    int64_t own = 0;
    bool ok = put_own_first(d, &own, ctx);
    for (int64_t i = own; ok && i < d->buffer->count; ok = pbd_yield_at(i++, ctx))
        d->all.leaving[hits[i].query / d->width]++;
    if (!ok || !pbd_all_to_all_announce(&d->all))
        return false;
    d->count = own + d->all.received;
    d->other = pbd_buffer(pbd_max(d->all.sent, d->count) * (int64_t)sizeof *hits, ctx->err);
    ok = d->other != NULL;
    for (int64_t i = own; ok && i < d->buffer->count; ok = pbd_yield_at(i++, ctx))
        d->other[d->all.places[hits[i].query / d->width]++] = hits[i];
    return ok && make_room(d, own, ctx) &&
           pbd_all_to_all_move(&d->all, d->other, d->buffer->items + own, sizeof *hits);
}

/* Leaves the rows of the table in `other`. `starts` is zeroed, with a place for each query and one
 * more. */
static bool sort_hits(hit_sort *d, int64_t *starts, pbd_context *ctx)
{
    const pbd_task *task = d->task;
    pbd_hit *sorted = d->other;
    bool ok = pbd_hits_group(sorted, d->buffer->items, d->count, d->queries, starts, ctx);
    pbd_buffer_free(d->buffer);
    d->buffer = NULL;
    int64_t most = 0;
    for (int64_t query = 0; ok && query < d->width; ok = pbd_yield_at(query++, ctx))
        most = pbd_max(most, starts[query + 1] - starts[query]);
    void *spare = ok ? pbd_buffer(pbd_hits_sort_bytes(most), ctx->err) : NULL;
    ok = spare != NULL;
    for (int64_t query = 0, paused = 0; ok && query < d->width; query++) {
        const int64_t begin = starts[query], end = starts[query + 1];
        ok = pbd_hits_sort(sorted + begin, end - begin, spare, ctx);
        for (int64_t row = begin; ok && row < end; ok = pbd_yield_at(row++, ctx)) {
            pbd_hit hit = sorted[row];
            hit.distance = d->negated ? 0 - hit.distance : hit.distance;
            pbd_table_put(sorted, task->results[0]->array.type, row, hit);
        }
        /* A query without hits is work too. */
        if (ok && end + query - paused >= SORTED_AT_ONCE) {
            paused = end + query;
            ok = pbd_yield_with((double)paused / (double)(d->count + d->width), ctx);
        }
    }
    pbd_buffer_free(spare);
    return ok;
}

static bool store_rows(const hit_sort *d)
{
    pbd_team *team = d->task->team;
    int64_t *counts = d->all.arriving, first = 0;
    if (!pbd_team_allgather(team, &d->count, counts, sizeof d->count))
        return false;
    for (int member = 0; member < pbd_team_member(team); member++)
        first += counts[member];
    return pbd_redistribute(team, d->task->results[0], PBD_STORE,
                            pbd_region_of((pbd_range){3 * first, 3 * (first + d->count)}),
                            d->other);
}

/* Frees the buffer. */
static bool deliver(const pbd_search_plan *plan, const pbd_task *task, hit_buffer *buffer,
                    pbd_context *ctx)
{
    const int64_t width = pbd_ceil_div(plan->ring.queries, pbd_team_size(task->team));
    const int64_t first = pbd_team_member(task->team) * width;
    hit_sort d = {
        task, buffer, {first, first + width}, .width = width, .negated = pbd_seeks_greatest(plan)};
    int64_t *starts = pbd_new(width + 1, sizeof *starts, ctx->err);
    bool ok = starts && pbd_all_to_all_new(&d.all, task->team, ctx->err) && swap_hits(&d, ctx) &&
              sort_hits(&d, starts, ctx) && store_rows(&d);
    pbd_buffer_free(d.buffer);
    pbd_buffer_free(d.other);
    free(d.all.leaving);
    free(starts);
    return ok;
}

/* This member's hits: parked since the first run, if all of them still are. NULL on failure. */
static hit_buffer *recover_hits(pbd_search_plan *plan, pbd_task *task, pbd_context *ctx)
{
    const hit_counts found = finding_of(task->plan);
    hit_buffer *buffer = task->parked->release == pbd_buffer_free ? task->parked->data : NULL;
    if (buffer && buffer->token == found.token)
        *task->parked = (pbd_parked){0};
    else if (!(buffer = new_buffer(0, ctx->err)))
        return NULL;
    int64_t all = buffer->count;
    bool ok = pbd_team_sum(task->team, &all, 1);
    if (ok && all == found.count)
        return buffer;
    pbd_buffer_free(buffer);
    return ok ? search(plan, task, found.most, ctx) : NULL;
}

bool pbd_radius_run(pbd_search_plan *plan, pbd_task *task, pbd_context *ctx)
{
    if (!task->plan->finding.len)
        return count_hits(plan, task, ctx);
    const hit_counts found = finding_of(task->plan);
    pbd_strategy_note(task, found.strategy);
    if (found.count == 0)
        return true;
    const bool searches_again = found.most > held_at_first(plan);
    const pbd_phase outer = pbd_phase_enter(0, searches_again ? 0.5 : 0, ctx);
    hit_buffer *buffer = recover_hits(plan, task, ctx);
    ctx->phase = (pbd_phase){ctx->phase.to, outer.to};
    if (buffer && buffer->count > found.most) {
        pbd_buffer_free(buffer);
        return pbd_fail(ctx->err, PBD_INVALID,
                        "the workers changed during the search: run it again");
    }
    return buffer && deliver(plan, task, buffer, ctx);
}
