/* Settling on a filter. The shapes give a first choice. At run time a trial on a sample may prefer
 * a k-d tree, and a few queries use a filter only if its index is cached or worth caching. */
#include "jobs/neighbours/search.h"

#include "base/memory.h"
#include "base/size.h"
#include "jobs/metric/integers.h"
#include "jobs/metric/mostly_zeros.h"
#include "jobs/neighbours/exchange/blocks.h"
#include "jobs/neighbours/strategies/precomputed.h"
#include "jobs/neighbours/strategies/ring_search.h"
#include "jobs/neighbours/strategies/table.h"

enum { FILTER_GAIN = 4 }; /* over brute force, on points that are mostly zeros */

/* The filter that the request names, if it can do the search; or else NULL. Sparse entries allow
 * none. */
static const pbd_filter *forced_filter(const pbd_search_plan *p)
{
    if (p->comparison.gives_entries || pbd_strategy_is_forced(p->job, pbd_no_filter.name))
        return &pbd_no_filter;
    for (const pbd_filter_choice *row = pbd_filters; row->filter; row++)
        if (pbd_strategy_is_forced(p->job, row->filter->name) && row->can(&p->search))
            return row->filter;
    return NULL;
}

void pbd_search_lay_out(pbd_search_plan *p)
{
    const pbd_comparison *c = &p->comparison;
    p->search =
        (pbd_search){c->metric, pbd_comparison_problem(c, (pbd_pairs){0}, c->type), p->search.k,
                     .one_set = c->operand_count == 1, .refuses_nan = p->search.refuses_nan};
    p->ring.queries = c->sides[PBD_QUERIES].points.length;
    p->ring.base = c->sides[PBD_BASE].points.length;
    const pbd_filter *forced = forced_filter(p);
    p->forced_filter = forced != NULL;
    pbd_search_use_filter(p, forced ? forced : pbd_filter_choose(&p->search, p->ring.base));
    if (pbd_has_few_queries(p) && !p->cacheable)
        pbd_search_use_filter(p, &pbd_no_filter);
}

static int64_t trial_points(const pbd_search_plan *p, double cost)
{
    return pbd_trial_points(&p->search, p->ring.base, p->ring.queries / p->ring.workers, cost);
}

static bool has_trial(const pbd_search_plan *p)
{
    return !p->forced_filter && !pbd_has_few_queries(p) &&
           trial_points(p, pbd_least_cost(&p->search)) > 0;
}

int64_t pbd_search_bytes(const pbd_search_plan *p)
{
    pbd_search_plan other = *p;
    if (pbd_has_few_queries(p))
        pbd_search_use_filter(&other, &pbd_no_filter);
    else if (has_trial(p))
        pbd_search_use_filter(&other, &pbd_kd_tree_filter);
    return pbd_max(p->strategy->bytes(p), other.strategy->bytes(&other));
}

/* The mean of what each member finds on a sample of its own. */
static bool estimate_cost(const pbd_search_plan *p, const pbd_task *task, pbd_search search,
                          int64_t points, double *cost, pbd_context *ctx)
{
    const double unit = 1e6;
    char *memory = pbd_buffer(PBD_TRIAL_BYTES + pbd_block_reader_bytes(p), ctx->err);
    if (!memory)
        return false;
    pbd_block_reader reader =
        pbd_block_reader_in_arena(p, task, memory, &(int64_t){PBD_TRIAL_BYTES});
    pbd_point_block sample = {0};
    const pbd_phase outer = pbd_phase_enter(0, 0, ctx);
    bool ok = pbd_block_sample(&reader, points, &sample, memory, ctx) &&
              pbd_trial_run(&search, &sample, p->ring.base, p->radius, cost, ctx);
    ctx->phase = outer;
    pbd_buffer_free(memory);
    int64_t sum = (int64_t)(*cost * unit);
    ok = ok && pbd_team_sum(task->team, &sum, 1);
    *cost = (double)sum / unit / pbd_team_size(task->team);
    return ok;
}

/* The worse the present filter does, the larger a sample the tree is worth. */
static bool try_tree(const pbd_search_plan *p, const pbd_task *task, bool *won, pbd_context *ctx)
{
    const double least = pbd_least_cost(&p->search);
    double without = least, with_tree = 1;
    pbd_search by_tree = p->search;
    by_tree.filter = &pbd_kd_tree_filter;
    by_tree.symmetric = false;
    bool ok = (p->search.filter == &pbd_no_filter ||
               estimate_cost(p, task, p->search, trial_points(p, least), &without, ctx)) &&
              estimate_cost(p, task, by_tree, trial_points(p, without > least ? without : least),
                            &with_tree, ctx);
    *won = with_tree < without;
    return ok;
}

/* Opening a comparison checks its integers, so this is for one that has not been opened. */
static bool check_integers(const pbd_search_plan *p, const pbd_task *task, int side,
                           pbd_context *ctx)
{
    const pbd_points points = pbd_comparison_points(&p->comparison, task, side);
    return p->comparison.task || pbd_check_integers(&points, side ? "Y" : "X", ctx);
}

static bool run_once(pbd_search_plan *p, pbd_task *task, pbd_context *ctx)
{
    return check_integers(p, task, PBD_BASE, ctx) && p->strategy->run(p, task, ctx);
}

/* The key has all that a worker's cached index depends on. A match also shows that the base's
 * integers were checked. */
static uint64_t index_key(const pbd_search_plan *p, const pbd_cached_index *cached_index)
{
    const pbd_search *search = &p->search;
    const uint64_t k = search->filter->is_tree ? (uint64_t)search->k : 0;
    const uint64_t input_size = (uint64_t)search->problem.input_size;
    return cached_index->changes << 28 | k << 16 | input_size << 12 |
           search->metric.preparation << 8 | search->metric.scipy << 7 |
           pbd_seeks_greatest(p) << 6 | search->problem.type << 4 |
           pbd_is_on_sphere(&search->metric) << 3 | p->comparison.by_columns << 2 |
           (1 + !search->filter->is_tree);
}

/* A few queries are worth an index only when they come a second time. A search takes the index out
 * of the cache while it runs, so another that runs between its steps builds its own. */
static bool run_with_cached_index(pbd_search_plan *p, pbd_task *task, pbd_context *ctx)
{
    enum { BUILT, ASKED_BEFORE, NEW };
    pbd_cached_index none = {0}, *cached_index = task->inputs[PBD_BASE]->cached_index;
    cached_index = cached_index ? cached_index : &none;
    const uint64_t key = index_key(p, cached_index);
    int64_t state = cached_index == &none      ? BUILT
                    : cached_index->key != key ? NEW
                    : cached_index->data       ? BUILT
                                               : ASKED_BEFORE;
    void *base = cached_index->data;
    cached_index->data = NULL;
    cached_index->key = key;
    bool ok = pbd_team_max(task->team, &state, 1);
    if (state != BUILT) {
        pbd_buffer_free(base);
        base = NULL;
    }
    if (ok && state == NEW && pbd_has_few_queries(p)) {
        pbd_search_use_filter(p, &pbd_no_filter);
        return run_once(p, task, ctx);
    }
    if (state == BUILT)
        pbd_strategy_note(task, "cached_index");
    if (ok && !base)
        ok = check_integers(p, task, PBD_BASE, ctx) &&
             (base = pbd_buffer(pbd_ring_base_bytes(p), ctx->err)) != NULL;
    ok = ok && pbd_ring_search_run(p, task, base, state == BUILT, ctx);
    if ((ok || state == BUILT) && cached_index != &none && !cached_index->data &&
        cached_index->key == key)
        cached_index->data = base;
    else
        pbd_buffer_free(base);
    return ok;
}

/* Turns to entries if dense points are mostly zeros. That changes the rounding, so it is weighed
 * against the filter that suits the shapes, on any number of workers. */
static bool settle(pbd_search_plan *p, const pbd_task *task, pbd_context *ctx)
{
    pbd_comparison *c = &p->comparison;
    const bool filters = pbd_filter_choose(&p->search, p->ring.base) != &pbd_no_filter;
    c->is_settled |= p->forced_filter && p->search.filter != &pbd_no_filter;
    if (!pbd_comparison_settle(c, task, filters ? FILTER_GAIN : 1, ctx))
        return false;
    if (c->by_entries == p->search.problem.by_entries)
        return true;
    pbd_search_lay_out(p);
    /* Its blocks may have more lists than the planned ones. */
    const int64_t more = (pbd_search_bytes(p) - p->job->scratch) / p->ring.workers;
    return more <= 0 || pbd_meter_take(more, ctx) ||
           pbd_fail(ctx->err, PBD_NO_MEMORY,
                    "the search needs %s more memory on one worker, which has %s free",
                    pbd_size(more).text, pbd_size(pbd_meter_left(ctx)).text);
}

bool pbd_search_run(pbd_search_plan *p, pbd_task *task, pbd_context *ctx)
{
    if (pbd_is_precomputed(p->job))
        return pbd_strategy_run(p->strategy, p, task, ctx);
    pbd_comparison *c = &p->comparison;
    if (!settle(p, task, ctx))
        return false;
    /* Opening may take a pass over all points, which a search of a cached index cannot afford. */
    const bool opens = !p->cacheable || c->sides[PBD_QUERIES].sparse;
    bool ok = opens ? pbd_comparison_open(c, task, &p->search.problem, ctx)
                    : check_integers(p, task, c->operand_count - 1, ctx);
    bool tree_won = false;
    p->search.metric = c->metric;
    if (ok && has_trial(p))
        ok = try_tree(p, task, &tree_won, ctx);
    const bool keeps = p->cacheable && task->keeps_index && !tree_won;
    if (tree_won || (!keeps && pbd_has_few_queries(p)))
        pbd_search_use_filter(p, tree_won ? &pbd_kd_tree_filter : &pbd_no_filter);
    ok = ok && (keeps ? run_with_cached_index : run_once)(p, task, ctx);
    pbd_strategy_note(task, p->strategy->name);
    pbd_strategy_note(task, p->search.filter->name);
    if (opens)
        pbd_comparison_close(c, ctx);
    return ok;
}
