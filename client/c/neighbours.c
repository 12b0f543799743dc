#include "metric.h"

static bool search(const pbd_dataset *base, const pbd_dataset *queries, Pbd__Neighbours wanted,
                   const pbd_search_options *options, const pbd_target *targets,
                   pbd_dataset **results, pbd_error *err)
{
    pbd_search_options given = options ? *options : (pbd_search_options){0};
    wanted.by_columns = given.by_columns;
    int result_count = wanted.form == PBD__NEIGHBOURS__FORM__ARRAYS ? 2 : 1;
    pbd_metric_job job = {PBD__JOB__INIT, &wanted.metric, base, queries, result_count, targets};
    job.spec.kind_case = PBD__JOB__KIND_NEIGHBOURS;
    job.spec.neighbours = &wanted;
    return pbd_run_with_metric(job, &given.metric, results, err);
}

static Pbd__Neighbours nearest(int64_t k, Pbd__Neighbours__Form form)
{
    Pbd__Neighbours wanted = PBD__NEIGHBOURS__INIT;
    wanted.wanted_case = PBD__NEIGHBOURS__WANTED_K;
    wanted.k = k;
    wanted.form = form;
    return wanted;
}

bool pbd_knn(const pbd_dataset *base, const pbd_dataset *queries, int64_t k,
             const pbd_search_options *options, const pbd_target targets[2],
             pbd_dataset *results[2], pbd_error *err)
{
    results[0] = results[1] = NULL;
    return search(base, queries, nearest(k, PBD__NEIGHBOURS__FORM__ARRAYS), options, targets,
                  results, err);
}

pbd_dataset *pbd_knn_table(const pbd_dataset *base, const pbd_dataset *queries, int64_t k,
                           const pbd_search_options *options, const pbd_target *target,
                           pbd_error *err)
{
    pbd_dataset *table = NULL;
    search(base, queries, nearest(k, PBD__NEIGHBOURS__FORM__TABLE), options, target, &table, err);
    return table;
}

pbd_dataset *pbd_radius(const pbd_dataset *base, const pbd_dataset *queries, double radius,
                        const pbd_search_options *options, const pbd_target *target, pbd_error *err)
{
    Pbd__Neighbours wanted = PBD__NEIGHBOURS__INIT;
    wanted.wanted_case = PBD__NEIGHBOURS__WANTED_RADIUS;
    wanted.radius = radius;
    pbd_dataset *table = NULL;
    search(base, queries, wanted, options, target, &table, err);
    return table;
}
