/* Given distances are read where they lie, and those of points come from the tile loop. */
#include "jobs/metric/dissimilarities.h"

#include "array/elements.h"
#include "dist/dense/forms.h"
#include "jobs/metric/given_columns.h"

enum {
    WORTH_SHARING = 1 << 22, /* features of pairs */
    PAIR_COST = 16,          /* in those features: what a job does with a distance */
    LEAST_SCRATCH = 4 * PBD_MIB,
    GATHERED_VALUES = 1 << 20, /* of given distances, by one worker, unless those are few columns */
    LEAST_GATHERED = 8,
};

bool pbd_dissimilarities_plan(pbd_dissimilarities *d, const pbd_plan *plan, const char *job,
                              const Pbd__Metric *spec, bool by_columns, int others, pbd_error *err)
{
    *d = (pbd_dissimilarities){.is_given = pbd_is_given(plan, spec), .spec = spec};
    const pbd_comparison *c = &d->comparison;
    if (d->is_given ? !pbd_given_plan(&d->given, plan, spec, by_columns, others, err)
                    : !pbd_comparison_plan_besides(&d->comparison, plan, others, job, spec,
                                                   by_columns, err))
        return false;
    if (d->is_given ? plan->input_count != 1 + others : c->operand_count != 1)
        return pbd_fail(err, PBD_USAGE, "%s does not take %d inputs", job, plan->input_count);
    if (!d->is_given && pbd_metric_is_similarity(&c->metric))
        return pbd_fail(err, PBD_USAGE,
                        "%s needs distances, and dot is greater for nearer points: use cosine",
                        job);
    if (!d->is_given && c->sides[0].features == 0)
        return pbd_fail(err, PBD_INVALID, "X has no %ss to measure distances by",
                        pbd_feature_noun(c));
    d->points = d->is_given ? d->given.points : c->sides[0].points;
    d->pairs = (pbd_pairs){d->points.length, d->points.length, PBD_STRICT_TRIANGLE};
    d->type = d->is_given ? d->given.condensed.type : c->type;
    d->noun = by_columns ? "column" : "row";
    d->scratch = d->is_given ? d->given.scratch : c->scratch;
    return true;
}

void pbd_dissimilarities_declare(const pbd_dissimilarities *d, int64_t scratch, pbd_plan *plan)
{
    const double cost = PAIR_COST + (d->is_given ? 0 : pbd_comparison_cost(&d->comparison));
    plan->takes_sparse = true;
    plan->everyone = (double)pbd_pairs_count(&d->pairs) * cost >= WORTH_SHARING;
    plan->scratch = pbd_plus(plan->scratch, pbd_plus(d->scratch, scratch));
}

static pbd_problem problem_of(const pbd_dissimilarities *d)
{
    return pbd_comparison_problem(&d->comparison, d->pairs, d->type);
}

bool pbd_dissimilarities_open(pbd_dissimilarities *d, pbd_task *task, pbd_context *ctx)
{
    if (d->task)
        return true;
    d->task = task;
    if (d->is_given)
        return pbd_given_open(&d->given, task, ctx);
    pbd_problem problem = problem_of(d);
    return pbd_comparison_open(&d->comparison, task, &problem, ctx);
}

void pbd_dissimilarities_close(pbd_dissimilarities *d, pbd_context *ctx)
{
    if (d->task && d->is_given)
        pbd_given_close(&d->given);
    else if (d->task)
        pbd_comparison_close(&d->comparison, ctx);
    d->task = NULL;
}

static int64_t budget_of(int workers)
{
    return pbd_max(PBD_SPARE_BYTES, (int64_t)LEAST_SCRATCH * workers);
}

/* A schedule stays within its budget, or else takes the least that any can. */
int64_t pbd_dissimilarities_bytes(const pbd_dissimilarities *d, int workers)
{
    if (d->is_given || pbd_pairs_count(&d->pairs) == INT64_MAX)
        return 0;
    const pbd_problem problem = problem_of(d);
    const int64_t unbounded = pbd_schedule_alike(&problem, workers, INT64_MAX / 2).scratch;
    return pbd_max(pbd_min(unbounded, budget_of(workers)),
                   pbd_schedule_alike(&problem, workers, budget_of(workers)).scratch);
}

static bool compute(const pbd_dissimilarities *d, const pbd_range *runs, pbd_consumer consumer,
                    pbd_context *ctx)
{
    const pbd_comparison *c = &d->comparison;
    const int workers = pbd_team_size(d->task->team);
    const pbd_problem problem = problem_of(d);
    const pbd_dist_work work = {problem,
                                c->metric,
                                pbd_schedule_make(&problem, runs, workers, budget_of(workers)),
                                runs[pbd_team_member(d->task->team)],
                                c->source,
                                .consumer = consumer};
    return pbd_pairs_count(&d->pairs) == 0 || (pbd_comparison_run(c, &work, ctx) && !ctx->stopped);
}

static void narrow_line(void *self, int64_t row, const pbd_line *line)
{
    const pbd_consumer *consumer = self;
    float values[PBD_SWEEP_COLUMNS];
    for (int64_t i = 0; i < line->columns.end - line->columns.begin; i++)
        values[i] = (float)((const double *)line->values)[i];
    consumer->take(consumer->self, row, &(pbd_line){values, line->columns});
}

/* Some metrics compute in f64 what they give in f32. */
static pbd_consumer in_own_type(const pbd_dissimilarities *d, pbd_consumer *consumer)
{
    return problem_of(d).type == d->type ? *consumer
                                         : (pbd_consumer){consumer, .take = narrow_line};
}

/* A few rows at a time, as from the tile loop, so that a consumer's columns stay in the cache. */
static bool visit_held(const pbd_dissimilarities *d, pbd_consumer consumer, pbd_context *ctx)
{
    const pbd_part *part = &d->given.triangle;
    const pbd_pair_block held = pbd_share_block(&d->pairs, part->range);
    const double all = (double)(part->range.end - part->range.begin);
    int64_t done = 0;
    for (int64_t top = held.rows.begin; top < held.rows.end; top += PBD_TILE_ROWS)
        for (int64_t left = top; left < held.columns.end; left += PBD_SWEEP_COLUMNS) {
            const pbd_range strip = {left, pbd_min(left + PBD_SWEEP_COLUMNS, held.columns.end)};
            for (int64_t row = top; row < pbd_min(top + PBD_TILE_ROWS, held.rows.end); row++) {
                const pbd_range columns = pbd_block_row(&held, d->pairs.triangle, row, strip);
                if (columns.begin >= columns.end)
                    continue;
                const int64_t at = pbd_pair_position(&d->pairs, (pbd_pair){row, columns.begin});
                char *values =
                    (char *)part->data + (at - part->range.begin) * pbd_type_size(d->type);
                consumer.take(consumer.self, row, &(pbd_line){values, columns});
                done += columns.end - columns.begin;
                ctx->unyielded += columns.end - columns.begin;
            }
            if (ctx->unyielded >= PBD_YIELD_EVERY && !pbd_yield_with((double)done / all, ctx))
                return false;
        }
    return !ctx->stopped;
}

bool pbd_dissimilarities_visit(const pbd_dissimilarities *d, pbd_consumer consumer,
                               pbd_context *ctx)
{
    if (d->is_given)
        return visit_held(d, consumer, ctx);
    const int workers = pbd_team_size(d->task->team);
    pbd_range runs[workers];
    for (int worker = 0; worker < workers; worker++)
        runs[worker] = pbd_even_part((pbd_range){0, pbd_pairs_count(&d->pairs)}, workers, worker);
    return compute(d, runs, in_own_type(d, &consumer), ctx);
}

bool pbd_dissimilarities_read(const pbd_dissimilarities *d, const pbd_range *runs, void *to,
                              pbd_context *ctx)
{
    const pbd_range own = runs[pbd_team_member(d->task->team)];
    if (d->is_given)
        return pbd_redistribute(d->task->team, &d->given.triangle, PBD_FETCH, pbd_region_of(own),
                                to);
    pbd_dist_output output = {d->pairs, problem_of(d).type, d->type, own.begin, .data = to};
    return compute(d, runs, pbd_form_values(&output), ctx);
}

int64_t pbd_dissimilarities_most_columns(const pbd_dissimilarities *d)
{
    const int64_t gathered =
        pbd_max(LEAST_GATHERED, GATHERED_VALUES / pbd_max(1, d->points.length));
    return d->is_given ? pbd_min(gathered, PBD_SWEEP_COLUMNS) : PBD_SWEEP_COLUMNS;
}

static pbd_problem columns_problem(const pbd_dissimilarities *d, int64_t columns)
{
    const pbd_pairs pairs = {d->points.length, columns, PBD_NO_TRIANGLE};
    return pbd_comparison_problem(&d->comparison, pairs, d->type);
}

static pbd_schedule columns_schedule(const pbd_dissimilarities *d, int64_t columns, int workers)
{
    const pbd_problem widest = columns_problem(d, columns);
    return pbd_schedule_alike(&widest, workers, budget_of(workers));
}

int64_t pbd_dissimilarities_columns_bytes(const pbd_dissimilarities *d, int64_t columns,
                                          int workers)
{
    return d->is_given ? pbd_given_columns_bytes(&d->given, columns, workers)
                       : pbd_max(budget_of(workers), columns_schedule(d, columns, workers).scratch);
}

/* The tile loop counts a block's columns from 0. */
typedef struct {
    pbd_consumer consumer;
    int64_t first;
} column_shift;

static void shift_line(void *self, int64_t row, const pbd_line *line)
{
    const column_shift *shift = self;
    const pbd_range columns = {shift->first + line->columns.begin,
                               shift->first + line->columns.end};
    shift->consumer.take(shift->consumer.self, row, &(pbd_line){line->values, columns});
}

bool pbd_dissimilarities_visit_columns(const pbd_dissimilarities *d, const pbd_range *columns,
                                       pbd_consumer consumer, pbd_context *ctx)
{
    pbd_team *team = d->task->team;
    if (d->is_given)
        return pbd_given_visit_columns(&d->given, team, columns, consumer, ctx);
    int64_t widest = 0;
    for (int worker = 0; worker < pbd_team_size(team); worker++)
        widest = pbd_max(widest, columns[worker].end - columns[worker].begin);
    const pbd_comparison *c = &d->comparison;
    const pbd_range own = columns[pbd_team_member(team)];
    const pbd_problem problem = columns_problem(d, own.end - own.begin);
    column_shift shift = {in_own_type(d, &consumer), own.begin};
    const pbd_dist_work work = {problem,
                                c->metric,
                                columns_schedule(d, widest, pbd_team_size(team)),
                                pbd_all_pairs(&problem),
                                c->source,
                                {&shift, .take = shift_line},
                                .corner = {0, own.begin}};
    return pbd_comparison_run(c, &work, ctx) && !ctx->stopped;
}
