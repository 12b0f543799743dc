#include "metric.h"

pbd_dataset *pbd_dist(const pbd_dataset *x, const pbd_dataset *y, const pbd_dist_options *options,
                      const pbd_target *target, pbd_error *err)
{
    pbd_dist_options given = options ? *options : (pbd_dist_options){0};
    Pbd__Dist dist = PBD__DIST__INIT;
    dist.by_columns = given.by_columns;
    dist.form = (Pbd__Dist__Form)given.form;
    dist.first = given.first;
    dist.count = given.count;
    pbd_metric_job job = {PBD__JOB__INIT, &dist.metric, x, y, 1, target};
    job.spec.kind_case = PBD__JOB__KIND_DIST;
    job.spec.dist = &dist;
    pbd_dataset *result = NULL;
    pbd_run_with_metric(job, &given.metric, &result, err);
    return result;
}
