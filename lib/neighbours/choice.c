/* The table of filters, and the cost models behind it. The constants come from measurements. */
#include "neighbours/choice.h"

#include "base/memory.h"
#include "dist/sparse/near.h"

#include <math.h>

enum {
    /* A filter needs so many points, and so many more for each of the k. */
    FEWEST_POINTS = 256,
    TREE_FOR_EACH = 4,
    CODED_FOR_EACH = 40,
    /* In a symmetric search, a query gets candidates in each step, and its list grows one by
     * one. */
    SYMMETRIC_CODED_FOR_EACH = 768,
    /* Among fewer points, distances may differ so little that the quantised filter gives up. */
    CODED_FOR_EACH_FEATURE = 4,
    MOVE_COST = 32,   /* of a place in a list, in features of pairs, over all steps */
    INSERT_COST = 60, /* as so many moves */

    PAIRS_FOR_A_TRIAL_POINT = 4096,
    SMALLEST_TRIAL = 256,
    LARGEST_TRIAL = 1 << 15,
    TRIAL_GROUPS = 8,
    TRIAL_ROWS = 4, /* in each */
};

static bool find_bound(const pbd_search *search, pbd_distance_bound *bound)
{
    return search->problem.features > 0 && search->k <= PBD_MOST_FILTERED_K &&
           pbd_distance_bound_of(&search->metric, search->problem.features, bound);
}

static bool can_quantise(const pbd_search *search)
{
    pbd_distance_bound bound;
    return find_bound(search, &bound) && bound.norm == PBD_L2 && bound.least == bound.most &&
           !pbd_is_on_sphere(&search->metric) &&
           search->problem.features <= PBD_MOST_FILTERED_FEATURES;
}

static bool can_build_tree(const pbd_search *search)
{
    pbd_distance_bound bound;
    return find_bound(search, &bound) && !bound.inner &&
           search->problem.features <= PBD_MOST_TREE_FEATURES;
}

/* In one set of no more points than features, quantising costs what brute force does. */
static bool quantising_suits(const pbd_search *search, int64_t points)
{
    return points >= FEWEST_POINTS + search->k * CODED_FOR_EACH &&
           (double)search->problem.features > 0.5 * log2((double)points) &&
           !(search->one_set && points <= search->problem.features);
}

/* Each further feature doubles the leaves that a query enters. */
static bool tree_suits(const pbd_search *search, int64_t points)
{
    return points >= FEWEST_POINTS + search->k * TREE_FOR_EACH &&
           (double)search->problem.features <= 0.6 * log2((double)points);
}

const pbd_filter_choice pbd_filters[] = {
    {&pbd_quantised_filter, can_quantise, quantising_suits},
    {&pbd_kd_tree_filter, can_build_tree, tree_suits},
    {0},
};

const pbd_filter *pbd_filter_choose(const pbd_search *search, int64_t points)
{
    for (const pbd_filter_choice *row = pbd_filters; row->filter; row++)
        if (row->can(search) && row->suits(search, points))
            return row->filter;
    return &pbd_no_filter;
}

bool pbd_symmetry_pays(const pbd_search *search, int64_t points)
{
    const double k = (double)search->k;
    if (search->filter == &pbd_quantised_filter &&
        points >= search->problem.features * CODED_FOR_EACH_FEATURE)
        return k * SYMMETRIC_CODED_FOR_EACH <= (double)points;
    const double pair = !search->problem.by_entries
                            ? (double)search->problem.features + PBD_TILE_ROWS
                        : pbd_sparse_skips_pairs(&search->metric) ? 1
                                                                  : PBD_TILE_ROWS;
    return k * (k + INSERT_COST) * MOVE_COST <= (double)points * pair;
}

int64_t pbd_trial_points(const pbd_search *search, int64_t points, int64_t queries, double cost)
{
    const int64_t features = search->problem.features;
    if (search->filter->is_tree || !can_build_tree(search))
        return 0;
    int64_t count =
        (int64_t)((double)points * fmin(1, (double)queries * cost / PAIRS_FOR_A_TRIAL_POINT));
    count = pbd_min(pbd_min(count, LARGEST_TRIAL),
                    PBD_TRIAL_BYTES / (features * (int64_t)sizeof(double)));
    return count >= SMALLEST_TRIAL ? count : 0;
}

double pbd_least_cost(const pbd_search *search)
{
    return (search->symmetric ? 0.5 : 1) /
           (search->filter == &pbd_quantised_filter ? PBD_CODE_GAIN : 1);
}

static bool search_some(const pbd_search *search, const pbd_point_block *sample, const void *index,
                        double radius, double *work, pbd_context *ctx)
{
    double bounds[TRIAL_ROWS], distances[TRIAL_ROWS * PBD_MOST_FILTERED_K];
    int64_t indices[TRIAL_ROWS * PBD_MOST_FILTERED_K];
    pbd_hits hits = {0};
    pbd_lists lists = {
        search->problem.type, {0, TRIAL_ROWS}, bounds, search->k, INT64_MAX, distances, indices,
        .radius = radius};
    lists.hits = search->k ? NULL : &hits;
    for (int64_t group = 0; group < TRIAL_GROUPS; group++) {
        const int64_t first = pbd_share(pbd_block_count(sample), TRIAL_GROUPS, group);
        pbd_point_block rows = {pbd_block_point(sample, search->problem.features, first).data,
                                sample->type,
                                {first, first + TRIAL_ROWS},
                                .lists = &lists};
        if (!pbd_lists_clear(&lists, ctx) ||
            !pbd_search_blocks(search, &rows, sample, index, work, ctx))
            return false;
    }
    return true;
}

/* The sample's k is smaller, so that a query's neighbours are as far away as among all points. A
 * tree that rules out anything rules out more once its boxes are smaller, and any filter gives up
 * before it costs more than 1. */
bool pbd_trial_run(const pbd_search *search, const pbd_point_block *sample, int64_t points,
                   double radius, double *cost, pbd_context *ctx)
{
    const int64_t count = pbd_block_count(sample);
    pbd_search own = *search;
    own.k = pbd_ceil_div(search->k * count, points);
    own.problem.pairs = (pbd_pairs){TRIAL_ROWS, count, false};
    own.one_set = true;
    own.symmetric = false;
    double work = 0;
    void *index = pbd_buffer(pbd_filter_bytes(&own, count), ctx->err);
    own.scratch = index ? pbd_buffer(pbd_search_scratch(&own), ctx->err) : NULL;
    bool ok = own.scratch && pbd_filter_build(&own, sample, index, ctx) &&
              search_some(&own, sample, index, radius, &work, ctx);
    pbd_buffer_free(own.scratch);
    pbd_buffer_free(index);
    *cost = fmin(1, work / (double)(count * TRIAL_GROUPS * TRIAL_ROWS));
    if (own.filter->is_tree && *cost < 1)
        *cost *= cbrt((double)count / (double)points);
    *cost /= search->symmetric ? 2 : 1;
    return ok;
}
