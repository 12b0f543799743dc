/* The elements of a few ranks, after Floyd and Rivest. A sample tells which two values almost
 * surely enclose a rank. One pass counts the elements on each side and keeps those between, among
 * which the search goes on. No element leaves its worker but those of the samples. */
#include "base/memory.h"
#include "spread/operation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE = 1 << 14, REACH = 200 /* three standard deviations, at most */ };

/* For more, one sort is quicker than a pass for each. */
enum { FEW_RANKS = 32 };

typedef struct {
    int64_t place; /* from 0, among the elements that are still searched */
    int64_t which; /* of the ranks */
} wish;

typedef struct {
    pbd_operation *op;
    void *answers, *sample;
    uint64_t seed;
    bool missing;
} search;

static void answer(const search *s, wish asked, const void *value)
{
    memcpy(pbd_past(s->answers, asked.which, s->op->size), value, (size_t)s->op->size);
}

static bool select_in_sample(const search *s, int64_t count, const int64_t *ranks, int64_t wanted,
                             void *values, pbd_error *err)
{
    return pbd_operation_alone(s->op, PBD_OP_SELECT, s->op->in->array.type,
                               (pbd_run){values, wanted}, (pbd_run){s->sample, count},
                               (pbd_run){ranks, wanted}, err);
}

static bool answer_from_sample(const search *s, int64_t count, const wish *wishes, int wanted,
                               pbd_error *err)
{
    int64_t ranks[FEW_RANKS], values[FEW_RANKS];
    for (int i = 0; i < wanted; i++)
        ranks[i] = wishes[i].place + 1;
    bool ok = select_in_sample(s, count, ranks, wanted, values, err);
    for (int i = 0; ok && i < wanted; i++)
        answer(s, wishes[i], pbd_past(values, i, s->op->size));
    return ok;
}

/* Two values that should enclose the places of some wishes. */
static bool enclose(const search *s, int64_t total, wish first, wish last, pbd_number ends[2],
                    pbd_error *err)
{
    pbd_type type = s->op->in->array.type;
    double scale = (double)SAMPLE / (double)total;
    int64_t ranks[] = {(int64_t)((double)first.place * scale) - REACH,
                       (int64_t)((double)last.place * scale) + REACH};
    for (int i = 0; i < 2; i++) {
        ends[i] = pbd_number_of(type, i ? INFINITY : -INFINITY);
        if (ranks[i] >= 1 && ranks[i] <= SAMPLE &&
            !select_in_sample(s, SAMPLE, &ranks[i], 1, &ends[i], err))
            return false;
    }
    return true;
}

/* The census of all members. Returns how many of this one's elements lie inside, or -1. */
static int64_t take_census(const pbd_operation *op, const void *data, int64_t count,
                           const pbd_number ends[2], void *inside, pbd_census *all, pbd_error *err)
{
    *all = (pbd_census){0};
    for (int64_t at = 0; at < count; at += PBD_STRETCH) {
        op->kernels->band(all, inside, pbd_past(data, at, op->size),
                          pbd_min(PBD_STRETCH, count - at), ends[0], ends[1]);
        if (!pbd_may_proceed(op->leave))
            return -1;
    }
    int64_t mine = all->inside;
    return pbd_team_sum(op->team, (int64_t *)all, sizeof *all / sizeof mine, err) ? mine : -1;
}

static bool find(search *s, const void *data, pbd_tenure tenure, wish *wishes, int wanted,
                 pbd_error *err);

/* Answers the wishes that a band around the first ones holds, and leaves the others. */
static bool try_band(search *s, const void *data, pbd_tenure tenure, void *inside, wish *wishes,
                     int *wanted, pbd_error *err)
{
    int last = 0, left = 0, deeper = 0;
    while (last + 1 < *wanted && wishes[last + 1].place - wishes->place < tenure.total / 32)
        last++;
    pbd_number ends[2];
    pbd_census all;
    int64_t held = tenure.mine.end - tenure.mine.begin;
    if (!enclose(s, tenure.total, wishes[0], wishes[last], ends, err) ||
        (held = take_census(s->op, data, held, ends, inside, &all, err)) < 0)
        return false;
    if ((s->missing = all.missing > 0))
        return true;
    wish within[FEW_RANKS];
    for (const wish *w = wishes; w < wishes + *wanted; w++) {
        int64_t place = w->place - all.up_to_low;
        if (w->place < all.below_low || w->place >= all.up_to_high)
            wishes[left++] = *w;
        else if (place < 0 || place >= all.inside)
            answer(s, *w, &ends[place >= 0]);
        else
            within[deeper++] = (wish){place, w->which};
    }
    *wanted = left;
    return deeper == 0 || (pbd_operation_tenure(s->op, held, &tenure, err) &&
                           find(s, inside, tenure, within, deeper, err));
}

/* The wishes ascend. */
static bool find(search *s, const void *data, pbd_tenure tenure, wish *wishes, int wanted,
                 pbd_error *err)
{
    int64_t size = s->op->size, count = pbd_min(SAMPLE, tenure.total);
    void *inside = pbd_buffer((tenure.mine.end - tenure.mine.begin + PBD_OVERRUN) * size, err);
    bool ok = inside != NULL;
    while (ok && wanted > 0 && !s->missing) {
        ok = pbd_sample(s->op, s->sample, count, data, size, tenure, s->seed++, err);
        if (count == tenure.total) {
            ok = ok && answer_from_sample(s, count, wishes, wanted, err);
            break;
        }
        ok = ok && try_band(s, data, tenure, inside, wishes, &wanted, err);
    }
    pbd_buffer_free(inside);
    return ok;
}

static int by_place(const void *a, const void *b)
{
    int64_t first = ((const wish *)a)->place, second = ((const wish *)b)->place;
    return (first > second) - (first < second);
}

static bool select_few(search *s, pbd_error *err)
{
    pbd_operation *op = s->op;
    pbd_run ranks;
    wish wishes[FEW_RANKS];
    if (!pbd_operation_whole(op, 1, true, &ranks, err) ||
        !(s->sample = pbd_operation_buffer(op, SAMPLE, op->size, err)))
        return false;
    for (int64_t i = 0; i < ranks.length; i++)
        wishes[i] =
            (wish){pbd_min(pbd_max(((const int64_t *)ranks.data)[i], 1), op->in->cut.count) - 1, i};
    qsort(wishes, (size_t)ranks.length, sizeof *wishes, by_place);
    return find(s, op->in->data, (pbd_tenure){op->in->range, op->in->cut.count}, wishes,
                (int)ranks.length, err);
}

/* Sorts, unless an element is missing, and picks. */
static bool select_many(search *s, pbd_error *err)
{
    pbd_operation *op = s->op;
    pbd_part out = op->out, sorted = op->in[0];
    pbd_census all = {0};
    int64_t asked = pbd_held(&op->in[1]), *ranks = pbd_operation_buffer(op, asked, 8, err);
    if (!ranks || !(sorted.data = pbd_operation_buffer(op, pbd_held(&sorted), op->size, err)) ||
        take_census(op, op->in->data, pbd_held(&sorted), (pbd_number[2]){0}, sorted.data, &all,
                    err) < 0)
        return false;
    if ((s->missing = all.missing > 0))
        return true;
    for (int64_t i = 0; i < asked; i++)
        ranks[i] = pbd_min(pbd_max(((const int64_t *)op->in[1].data)[i], 1), sorted.cut.count);
    op->out = sorted;
    bool ok = pbd_spread_sort(op, err);
    op->out = out, op->in[0] = sorted, op->in[1].data = ranks, op->everywhere[0] = NULL;
    return ok && pbd_spread_index(op, err);
}

bool pbd_spread_select(pbd_operation *op, pbd_error *err)
{
    /* So few ranks are not shared, so every member has room for all answers. */
    search s = {.op = op, .answers = op->out.data};
    bool ok = (op->out.cut.count <= FEW_RANKS ? select_few : select_many)(&s, err);
    if (ok && s.missing) {
        pbd_number missing = pbd_number_of(op->out.array.type, NAN);
        pbd_grid_copy((pbd_grid){op->out.data, 0, 1}, (pbd_grid){&missing, 0, 0}, 1,
                      pbd_held(&op->out), op->size);
    }
    return ok;
}
