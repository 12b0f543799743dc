/* Each member groups its positions by key. The result is those groups by key and then by member, so
 * a table of all their sizes tells everyone where each belongs. */
#include "distributed/counting.h"

#include <string.h>

/* A member's groups all stay in its cache while they fill, and the table stays small. */
enum { MOST_KEYS = 2048, MOST_GROUPS = 1 << 16 };

bool pbd_counting_find_span(pbd_counted_keys *counted, const pbd_global_op *op)
{
    const int64_t far = INT64_C(1) << 52, count = counted->places.end - counted->places.begin;
    int64_t least = far, greatest = -far;
    for (int64_t at = 0; at < count && greatest - least < MOST_KEYS; at += PBD_YIELD_EVERY) {
        for (int64_t i = at; i < pbd_min(count, at + PBD_YIELD_EVERY); i++) {
            least = pbd_min(least, counted->keys[i]);
            greatest = pbd_max(greatest, counted->keys[i]);
        }
        least = pbd_max(least, -far);
        greatest = pbd_min(greatest, far);
        if (!pbd_yield(op->ctx))
            return false;
    }
    int64_t ends[] = {-least, greatest};
    if (!pbd_team_max(op->team, ends, 2))
        return false;
    const int64_t span = ends[1] + ends[0] + 1;
    const bool is_narrow = ends[0] < far && ends[1] < far && span > 0 && span <= MOST_KEYS &&
                           span * pbd_team_size(op->team) <= MOST_GROUPS;
    counted->least = -ends[0];
    counted->span = is_narrow ? span : 0;
    return true;
}

static bool group_by_key(const pbd_counted_keys *counted, int64_t *sizes, int64_t *grouped,
                         pbd_context *ctx)
{
    const int64_t *keys = counted->keys, least = counted->least, first = counted->places.begin;
    const int64_t count = counted->places.end - first;
    int64_t next[MOST_KEYS] = {0};
    memset(sizes, 0, (size_t)counted->span * sizeof *sizes);
    for (int64_t i = 0; i < count; i++) {
        sizes[keys[i] - least]++;
        if (!pbd_yield_at(i, ctx))
            return false;
    }
    for (int64_t key = 1; key < counted->span; key++)
        next[key] = next[key - 1] + sizes[key - 1];
    for (int64_t i = 0; i < count; i++) {
        grouped[next[keys[i] - least]++] = first + i + 1;
        if (!pbd_yield_at(i, ctx))
            return false;
    }
    return true;
}

static int64_t overlap(int64_t begin, int64_t size, pbd_range range)
{
    return pbd_max(0, pbd_min(begin + size, range.end) - pbd_max(begin, range.begin));
}

/* `sizes` has a row of `span` for each member. */
static void count_moves(const pbd_global_op *op, const int64_t *sizes, int64_t span,
                        int64_t *leaving, int64_t *arriving)
{
    const int members = pbd_team_size(op->team);
    for (int64_t key = 0, at = 0; key < span; key++)
        for (int from = 0; from < members; at += sizes[from++ * span + key]) {
            const int64_t size = sizes[from * span + key];
            arriving[from] += overlap(at, size, op->out.range);
            for (int to = 0; from == pbd_team_member(op->team) && to < members; to++)
                leaving[to] += overlap(at, size, pbd_cut_range(&op->out.cut, to));
        }
}

/* `next` is where each member's positions start among those that have arrived. */
static bool interleave(const pbd_global_op *op, const int64_t *sizes, int64_t span,
                       const int64_t *arrived, int64_t *next)
{
    int64_t *to = op->out.data;
    for (int64_t key = 0, at = 0; key < span; key++)
        for (int from = 0; from < pbd_team_size(op->team); at += sizes[from++ * span + key])
            for (int64_t left = overlap(at, sizes[from * span + key], op->out.range); left > 0;) {
                const int64_t count = pbd_min(left, PBD_YIELD_EVERY);
                to = mempcpy(to, arrived + next[from], (size_t)count * sizeof *to);
                next[from] += count;
                left -= count;
                if (!pbd_yield_after(count, op->ctx))
                    return false;
            }
    return true;
}

bool pbd_counting_order(const pbd_counted_keys *counted, pbd_global_op *op)
{
    const int64_t members = pbd_team_size(op->team), span = counted->span;
    int64_t *own = pbd_global_buffer(op, (1 + members) * span + 3 * members, 8);
    int64_t *grouped = pbd_global_buffer(op, counted->places.end - counted->places.begin, 8);
    int64_t *arrived = pbd_global_buffer(op, pbd_held(&op->out), 8);
    if (!own || !grouped || !arrived)
        return false;
    int64_t *sizes = own + span, *leaving = sizes + members * span, *arriving = leaving + members,
            *next = arriving + members;
    memset(leaving, 0, 3 * (size_t)members * sizeof *leaving);
    if (!group_by_key(counted, own, grouped, op->ctx) ||
        !pbd_team_allgather(op->team, own, sizes, (size_t)span * sizeof *own))
        return false;
    count_moves(op, sizes, span, leaving, arriving);
    for (int member = 1; member < members; member++)
        next[member] = next[member - 1] + arriving[member - 1];
    return pbd_team_alltoallv(op->team, (pbd_blocks){grouped, leaving},
                              (pbd_blocks){arrived, arriving}, 8) &&
           interleave(op, sizes, span, arrived, next);
}
