#include "metric.h"

pbd_dataset *pbd_heat_map(const pbd_dataset *x, const pbd_dataset *y, int side,
                          const pbd_search_options *options, pbd_error *err)
{
    pbd_search_options given = options ? *options : (pbd_search_options){0};
    Pbd__HeatMap map = PBD__HEAT_MAP__INIT;
    map.by_columns = given.by_columns;
    map.side = side;
    pbd_metric_job job = {PBD__JOB__INIT, &map.metric, x, y, 1, &(pbd_target){.fetch = true}};
    job.spec.kind_case = PBD__JOB__KIND_HEAT_MAP;
    job.spec.heat_map = &map;
    pbd_dataset *result = NULL;
    pbd_run_with_metric(job, &given.metric, &result, err);
    return result;
}
