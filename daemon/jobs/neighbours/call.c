/* A call gives the neighbours job a request, a plan and a task of its own, on the caller's memory.
 */
#include "jobs/neighbours/call.h"

#include "jobs/metric/mostly_zeros.h"
#include "jobs/neighbours/neighbours.h"

#include <string.h>

typedef struct {
    Pbd__Neighbours neighbours;
    Pbd__Job spec;
    pbd_plan plan;
} inner_search;

/* Its inputs are the outer job's first and, if that is the metric's parameter, its last. */
static bool make_search(inner_search *job, const pbd_dissimilarities *d, const pbd_plan *outer,
                        int64_t k, pbd_error *err)
{
    *job = (inner_search){PBD__NEIGHBOURS__INIT, .spec = PBD__JOB__INIT};
    job->neighbours.metric = (Pbd__Metric *)d->spec;
    job->neighbours.by_columns = d->comparison.by_columns;
    job->neighbours.wanted_case = PBD__NEIGHBOURS__WANTED_K;
    job->neighbours.k = k;
    job->neighbours.form = PBD__NEIGHBOURS__FORM__ARRAYS;
    job->spec.kind_case = PBD__JOB__KIND_NEIGHBOURS;
    job->spec.neighbours = &job->neighbours;
    job->spec.strategy = outer->spec->strategy;
    const int last = outer->input_count - 1;
    job->plan =
        (pbd_plan){&job->spec,
                   outer->workers,
                   outer->memory,
                   1 + d->comparison.has_parameter,
                   {d->is_given ? &d->given.condensed : outer->inputs[0], outer->inputs[last]},
                   .sparse_inputs = {outer->sparse_inputs[0], outer->sparse_inputs[last]}};
    return pbd_neighbours_job_plan(&job->plan, err);
}

bool pbd_neighbour_search_has_filter(const pbd_dissimilarities *d)
{
    pbd_comparison comparison = d->comparison;
    pbd_neighbours_choose_entries(&comparison);
    return !d->is_given && !comparison.gives_entries;
}

int64_t pbd_neighbour_lists_bytes(const pbd_dissimilarities *d, int64_t k)
{
    return pbd_times(pbd_times(d->points.length, k),
                     pbd_type_size(d->type) + (int64_t)sizeof(int64_t));
}

int64_t pbd_neighbour_search_bytes(const pbd_dissimilarities *d, const pbd_plan *plan, int64_t k)
{
    inner_search job;
    return k > 0 && make_search(&job, d, plan, k, &(pbd_error){0}) ? job.plan.scratch : 0;
}

bool pbd_neighbour_lists_find(pbd_neighbour_lists *lists, pbd_dissimilarities *d, int64_t k,
                              pbd_task *task, pbd_context *ctx)
{
    *lists = (pbd_neighbour_lists){.k = k};
    const int64_t count = d->points.length;
    lists->own = pbd_even_part((pbd_range){0, count}, pbd_team_size(task->team),
                               pbd_team_member(task->team));
    if (k == 0)
        return true;
    inner_search job;
    if (!make_search(&job, d, task->plan, k, ctx->err) ||
        !pbd_points_allocate(task->team, count, k, d->type, &lists->distances, ctx->err) ||
        !pbd_points_allocate(task->team, count, k, PBD_I64, &lists->indices, ctx->err))
        return false;
    lists->own = pbd_points_held(&lists->indices);
    const int last = task->plan->input_count - 1;
    pbd_task inner = {
        &job.plan, task->team,
        .inputs = {d->is_given ? &d->given.triangle : task->inputs[0], task->inputs[last]},
        .results = {&lists->distances, &lists->indices},
        .vectors = {task->vectors[0], task->vectors[last]}};
    memcpy(inner.strategy, task->strategy, sizeof task->strategy);
    pbd_search_plan search;
    if (!pbd_neighbours_job_run(&inner, d->noun, &search, ctx))
        return false;
    memcpy(task->strategy, inner.strategy, sizeof task->strategy);
    pbd_comparison_settle_as(&d->comparison, &search.comparison);
    lists->filter = pbd_neighbour_search_has_filter(d) ? search.search.filter : NULL;
    return true;
}

void pbd_neighbour_lists_free(pbd_neighbour_lists *lists)
{
    pbd_buffer_free(lists->distances.data);
    pbd_buffer_free(lists->indices.data);
    lists->distances.data = lists->indices.data = NULL;
}
