/* The table of strategies, and cutting a search into blocks that fit the workers' memory. */
#include "jobs/neighbours/strategies/table.h"

#include "base/memory.h"
#include "dist/sparse/near.h"
#include "jobs/neighbours/strategies/domain_search.h"
#include "jobs/neighbours/strategies/ring_search.h"

enum {
    /* For its blocks, a worker may use this much beyond twice its share of the inputs. */
    SPARE_BYTES = 24 * PBD_MIB,
    LEAST_QUERY_BYTES = 8 * PBD_MIB,
    MOST_QUERY_BYTES = 16 * PBD_MIB,
    /* Smaller bases cost less to copy to each worker than to decompose; and with more features,
     * most queries would go to most domains. */
    FEWEST_IN_DOMAINS = 1 << 16,
    FEWEST_IN_EACH = 1024,
    MOST_DOMAIN_FEATURES = 16,
    FEW_WORKERS = 4,
    SPARSE_BLOCKS_SHARE = 16, /* of the daemon's budget */
    SPARSE_ENTRY_BYTES = 44,  /* as a row, as a column and in the index */
    WORTH_A_STEP = 1 << 22,   /* features of pairs */
};

/* Without domains, each worker either builds a tree of all points or searches for all queries. */
static pbd_fit domains_apply(const void *state)
{
    const pbd_search_plan *p = state;
    const pbd_ring *ring = &p->ring;
    const int64_t each = ring->base / ring->workers;
    if (!p->search.filter->is_tree || pbd_is_on_sphere(&p->search.metric) || each == 0 ||
        pbd_max(each, ring->queries / ring->workers) >= PBD_MOST_POINTS / 2)
        return PBD_CANNOT;
    const bool pays =
        p->search.problem.features <= MOST_DOMAIN_FEATURES && ring->base >= FEWEST_IN_DOMAINS &&
        each >= FEWEST_IN_EACH &&
        ring->queries >= ring->base / PBD_TREE_QUERY_COST / pbd_max(1, ring->workers - 1);
    return pays ? PBD_SUITS : PBD_CAN;
}

/* A symmetric ring has a step for every two workers, each of which must be worth its messages. */
static pbd_fit symmetry_applies(const void *state)
{
    const pbd_search_plan *p = state;
    const int64_t each = p->ring.base / p->ring.workers;
    if (!p->search.one_set || p->search.filter->is_tree)
        return PBD_CANNOT;
    const bool steps_pay =
        p->ring.workers <= FEW_WORKERS ||
        pbd_times(pbd_times(each, each), p->search.problem.features) >= WORTH_A_STEP;
    return steps_pay && pbd_symmetry_pays(&p->search, p->ring.base) ? PBD_SUITS : PBD_CAN;
}

/* The costlier side is split, since every worker handles all of the other. */
static pbd_fit split_base_applies(const void *state)
{
    const pbd_search_plan *p = state;
    const int64_t query_cost = p->search.filter->is_tree ? PBD_TREE_QUERY_COST : 1;
    return p->ring.queries < p->ring.base / query_cost ? PBD_SUITS : PBD_CAN;
}

static int64_t ring_bytes(const void *state)
{
    const pbd_search_plan *p = state;
    return pbd_times(pbd_ring_search_bytes(p), p->ring.workers);
}

static bool run_ring(void *state, pbd_task *task, pbd_context *ctx)
{
    void *base = pbd_buffer(pbd_ring_base_bytes(state), ctx->err);
    bool ok = base && pbd_ring_search_run(state, task, base, false, ctx);
    pbd_buffer_free(base);
    return ok;
}

/* Domains fall back on the ring if the points are irregular or too unevenly spread. */
static int64_t domains_bytes(const void *state)
{
    const pbd_search_plan *p = state;
    return pbd_max(ring_bytes(p), pbd_times(pbd_domain_search_bytes(p), p->ring.workers));
}

static bool run_domains(void *state, pbd_task *task, pbd_context *ctx);

/* After the first come the ring's schemes, in the order of their numbers. */
static const pbd_strategy strategies[] = {
    {"domains", domains_apply, domains_bytes, run_domains},
    [1 + PBD_SYMMETRIC_RING] = {"symmetric_ring", symmetry_applies, ring_bytes, run_ring},
    [1 + PBD_SPLIT_BASE] = {"split_base", split_base_applies, ring_bytes, run_ring},
    [1 + PBD_SPLIT_QUERIES] = {"split_queries", pbd_suits_any_work, ring_bytes, run_ring},
    {0},
};
static const pbd_strategy *const ring_strategies = strategies + 1;

static bool run_domains(void *state, pbd_task *task, pbd_context *ctx)
{
    pbd_search_plan *p = state;
    bool suited;
    if (!pbd_domain_search_run(p, task, &suited, ctx))
        return false;
    if (!suited)
        p->strategy = &ring_strategies[p->ring.scheme];
    return suited || run_ring(p, task, ctx);
}

/* Whether a prepared point depends on that point alone. */
static bool stands_alone(const pbd_comparison *c)
{
    return !c->sides[PBD_BASE].sparse && !c->ranks_entries && !c->metric.parameter;
}

/* With a quantised index few of the points are read, so they can be prepared each time. */
static bool is_readable_in_place(const pbd_search_plan *p)
{
    return p->comparison.sides[PBD_BASE].point_major &&
           p->search.metric.preparation <=
               (p->search.filter == &pbd_quantised_filter ? PBD_CENTRED : PBD_AS_GIVEN);
}

/* Large blocks save look-ups in the inverted index, which pays only if there are many queries. */
static int64_t sparse_points(const pbd_search_plan *p, int side)
{
    const pbd_comparison *c = &p->comparison;
    const int64_t stored = pbd_max(1, c->sides[side].stored);
    const int64_t useful = pbd_sparse_near_points(&c->metric, stored, c->sides[side].features);
    const int64_t fitting =
        p->job->memory / SPARSE_BLOCKS_SHARE / p->job->workers / SPARSE_ENTRY_BYTES / stored;
    const int64_t large = c->by_entries ? pbd_min(pbd_min(useful, fitting), p->ring.queries) : 0;
    return pbd_max(pbd_sparse_block_points(stored), large);
}

/* Sets the most rows and columns that fit a worker's memory. */
static void limit_blocks(pbd_search_plan *p)
{
    enum { MANY = 1 << 16, WORD = sizeof(double) };
    const pbd_search *search = &p->search;
    const pbd_comparison *c = &p->comparison;
    const int64_t budget =
        SPARE_BYTES +
        pbd_max(c->input_bytes, pbd_times(c->input_bytes, 2) - c->scratch) / p->job->workers;
    const int64_t point = pbd_block_point_bytes(p);
    /* A row has a list, its staging and its shortlist. A column is indexed, which takes scratch. */
    const int64_t row =
        point + search->k * (p->moves_lists ? 5 : 2) * WORD + 3 * WORD +
        (search->filter == &pbd_quantised_filter ? search->k * WORD / 2 + PBD_LINE : 0);
    const int64_t column = point + pbd_filter_bytes(search, MANY) / MANY + 2 * WORD;
    const int64_t unused = budget - pbd_times(p->ring.base, column);
    const int64_t for_rows = pbd_max(LEAST_QUERY_BYTES, pbd_min(unused, MOST_QUERY_BYTES));
    int64_t rows = search->symmetric ? budget / (2 * row + column - point) : for_rows / row;
    int64_t columns = search->symmetric ? rows : (budget - for_rows) / column;
    if (c->gives_entries) {
        rows = pbd_min(rows, sparse_points(p, PBD_QUERIES));
        columns = pbd_min(columns, sparse_points(p, PBD_BASE));
    }
    p->ring.rows = pbd_max(1, pbd_min(rows, PBD_MOST_POINTS));
    p->ring.columns =
        p->cacheable ? PBD_MOST_POINTS : pbd_max(1, pbd_min(columns, PBD_MOST_POINTS));
}

/* With this grain, each worker's share of the base is what it holds, if points lie together. */
static int64_t own_grain(const pbd_search_plan *p, pbd_cut cut)
{
    const pbd_point_set *base = &p->comparison.sides[PBD_BASE];
    const bool lie_together = base->point_major && !base->sparse && base->features > 0;
    return lie_together ? pbd_ceil_div(cut.chunk, base->features) : 1;
}

/* Only workers that hold a part have a cached index, so a cacheable base is shared among those.
 * This is the grain that does it, or 0 if that would idle workers for more than a few queries. */
static int64_t cacheable_grain(const pbd_search_plan *p, pbd_cut cut)
{
    if (p->comparison.sides[PBD_BASE].point_major)
        return own_grain(p, cut);
    bool affordable = cut.parts == p->ring.workers || pbd_has_few_queries(p);
    return affordable ? pbd_ceil_div(p->ring.base, cut.parts) : 0;
}

void pbd_search_use_filter(pbd_search_plan *p, const pbd_filter *filter)
{
    pbd_ring *ring = &p->ring;
    const pbd_cut cut = pbd_cut_array(p->job->inputs[PBD_BASE], ring->workers);
    const int64_t grain = cacheable_grain(p, cut);
    p->search.filter = filter;
    p->strategy = pbd_strategy_choose(strategies, p->job, p);
    ring->scheme =
        (pbd_ring_scheme)(pbd_strategy_choose(ring_strategies, p->job, p) - ring_strategies);
    p->search.symmetric = ring->scheme == PBD_SYMMETRIC_RING;
    p->cacheable = filter != &pbd_no_filter && p->strategy == &ring_strategies[PBD_SPLIT_BASE] &&
                   stands_alone(&p->comparison) && grain > 0 &&
                   ring->base / ring->workers + grain <= PBD_MOST_POINTS;
    ring->grain = p->cacheable ? grain : own_grain(p, cut);
    p->in_place = p->cacheable && is_readable_in_place(p);
    p->moves_lists = ring->scheme == PBD_SPLIT_BASE ||
                     p->job->spec->neighbours->form == PBD__NEIGHBOURS__FORM__TABLE;
    limit_blocks(p);
    *ring = pbd_ring_make(*ring);
    p->search.problem.pairs = (pbd_pairs){ring->rows, ring->columns, false};
}
