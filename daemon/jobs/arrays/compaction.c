/* The operators that make a shorter vector of a dense one. Each runs twice: first only to count.
 *
 * "which" lists the true places of a mask, from the option "first" in steps of the option "step".
 * "thin" leaves out most of the elements that repeat an earlier one. Which of them stay depends on
 * the workers, so only a function that ignores repeats may see its result. */
#include "base/memory.h"
#include "base/words.h"
#include "jobs/arrays/results.h"

#include <stdlib.h>

enum { SLOT_BITS = 18, SLOTS = 1 << SLOT_BITS, AT_ONCE = 4096 };

static const uint64_t LOW_BITS = 0x0101010101010101U; /* of eight bools, those that are true */

/* Counts what this worker keeps, and writes that to `kept` unless it is NULL. */
typedef bool compactor(const pbd_task *task, void *kept, int64_t *count, pbd_context *ctx);

/* A bit for each of 64 bools that is true. */
static uint64_t bits_of(const int8_t *bools)
{
    uint64_t bits = 0;
    for (int i = 0; i < 8; i++)
        bits |= (pbd_word(bools, i, 8) & LOW_BITS) * 0x0102040810204080U >> 56 << 8 * i;
    return bits;
}

static bool list_truths(const pbd_task *task, void *kept, int64_t *count, pbd_context *ctx)
{
    const pbd_part *mask = task->inputs[0];
    const int64_t step = (int64_t)pbd_stage_number(task->plan->stage, "step", 1),
                  first = (int64_t)pbd_stage_number(task->plan->stage, "first", 1),
                  begin = mask->range.begin, held = mask->range.end - begin;
    int64_t *places = kept, found = 0;
    int8_t bools[AT_ONCE];
    for (int64_t at = 0; at < held; at += AT_ONCE) {
        const int64_t some = pbd_min(AT_ONCE, held - at);
        memcpy(bools, (const int8_t *)mask->data + at, (size_t)some);
        memset(bools + some, 0, (size_t)(AT_ONCE - some));
        for (int64_t i = 0; !places && i < some; i += 8)
            found += (int64_t)((pbd_word(bools + i, 0, 8) & LOW_BITS) * LOW_BITS >> 56);
        for (int64_t i = 0; places && i < some; i += 64)
            for (uint64_t bits = bits_of(bools + i); bits; bits &= bits - 1)
                places[found++] = first + step * (begin + at + i + __builtin_ctzll(bits));
        if (!pbd_yield_after(some, ctx))
            return false;
    }
    *count = found;
    return true;
}

/* A hash set that stops growing when it is half full. A free slot holds its first member. */
typedef struct {
    uint64_t *slots, first;
    int64_t room;
} word_set;

/* False means that the word has certainly come before. */
static inline bool may_be_new(word_set *set, uint64_t word)
{
    enum { MOST_PROBES = 16 };
    const uint64_t home = (word ^ word >> 32) * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS);
    for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
        uint64_t *slot = &set->slots[(home + probe) % SLOTS];
        if (*slot == word)
            return false;
        if (*slot != set->first)
            continue;
        if (set->room > 0)
            *slot = word, set->room--;
        break;
    }
    return true;
}

/* Once the set is full and most elements are not in it, the rest stay without a look. */
static bool thin(const pbd_task *task, void *kept, int64_t *count, pbd_context *ctx)
{
    const pbd_part *x = task->inputs[0];
    const int64_t size = pbd_type_size(x->array.type), held = x->range.end - x->range.begin;
    word_set set = {pbd_buffer(SLOTS * sizeof *set.slots, ctx->err),
                    held ? pbd_word(x->data, 0, size) : 0, SLOTS / 2};
    bool ok = set.slots != NULL, looks = true;
    if (ok)
        pbd_words_fill(set.slots, SLOTS, sizeof *set.slots, set.first);
    uint64_t block[AT_ONCE];
    *count = 0;
    for (int64_t at = 0; ok && at < held; at += AT_ONCE) {
        const int64_t some = pbd_min(AT_ONCE, held - at);
        const void *from = (char *)x->data + at * size;
        int64_t staying = looks ? 0 : some;
        for (int64_t i = 0; looks && i < some; i++)
            if (may_be_new(&set, pbd_word(from, i, size)) || at + i == 0)
                pbd_word_set(block, staying++, size, pbd_word(from, i, size));
        if (kept)
            memcpy((char *)kept + *count * size, looks ? block : from, (size_t)(staying * size));
        *count += staying;
        looks &= set.room > 0 || staying < some * 3 / 4;
        ok = pbd_yield_after(some, ctx);
    }
    pbd_buffer_free(set.slots);
    return ok;
}

static void plan_kept(pbd_plan *plan, pbd_type type)
{
    if (!plan->finding.len)
        return;
    pbd_array *result = &plan->results[plan->result_count++];
    *result = (pbd_array){.type = type, .ndim = 1};
    memcpy(&result->dims[0].length, plan->finding.data, sizeof(int64_t));
    const int64_t most =
        pbd_min(pbd_times(result->dims[0].length, plan->workers), pbd_array_count(plan->inputs[0]));
    plan->scratch = pbd_plus(plan->scratch, pbd_times(most, pbd_type_size(type)));
}

static bool store_kept(pbd_task *task, compactor *compact, pbd_context *ctx)
{
    const pbd_range held = task->inputs[0]->range;
    pbd_part *result = task->results[0];
    const int64_t most = pbd_min(held.end - held.begin, result->cut.count);
    int64_t *counts = pbd_new(pbd_team_size(task->team), sizeof *counts, ctx->err);
    void *kept = counts ? pbd_buffer(most * pbd_type_size(result->array.type), ctx->err) : NULL;
    int64_t count = 0, first = 0;
    bool ok = kept && compact(task, kept, &count, ctx) &&
              pbd_team_allgather(task->team, &count, counts, sizeof count);
    for (int member = 0; ok && member < pbd_team_member(task->team); member++)
        first += counts[member];
    ok = ok && pbd_redistribute(task->team, result, PBD_STORE,
                                pbd_region_of((pbd_range){first, first + count}), kept);
    pbd_buffer_free(kept);
    free(counts);
    return ok;
}

static bool run(pbd_task *task, compactor *compact, pbd_context *ctx)
{
    int64_t count;
    return task->plan->finding.len
               ? store_kept(task, compact, ctx)
               : compact(task, NULL, &count, ctx) && pbd_team_sum(task->team, &count, 1) &&
                     pbd_task_found(task, &count, sizeof count, ctx->err);
}

static bool plan_which(pbd_plan *plan, pbd_error *err __attribute__((unused)))
{
    plan_kept(plan, PBD_I64);
    return true;
}

static bool run_which(pbd_task *task, pbd_context *ctx)
{
    return run(task, list_truths, ctx);
}

static bool plan_thin(pbd_plan *plan, pbd_error *err __attribute__((unused)))
{
    plan->scratch = (int64_t)sizeof(uint64_t) * SLOTS * plan->workers;
    plan_kept(plan, plan->inputs[0]->type);
    return true;
}

static bool run_thin(pbd_task *task, pbd_context *ctx)
{
    return run(task, thin, ctx);
}

const pbd_job_kind pbd_which_operator = {.name = "which", .plan = plan_which, .run = run_which};
const pbd_job_kind pbd_thin_operator = {.name = "thin", .plan = plan_thin, .run = run_thin};
