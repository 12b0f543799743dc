#include "metric.h"

#include "base/arithmetic.h"

bool pbd_run_with_metric(pbd_metric_job job, const pbd_metric_options *options,
                         pbd_dataset **results, pbd_error *err)
{
    const pbd_dataset *inputs[3] = {job.x, job.y};
    pbd_job_request request = {&job.spec, job.y ? 2 : 1, inputs, job.result_count, job.targets};
    Pbd__Metric metric = PBD__METRIC__INIT;
    *job.metric = &metric;
    metric.method = (char *)(options->method ? options->method : "");
    metric.power_case = options->has_p ? PBD__METRIC__POWER_P : PBD__METRIC__POWER__NOT_SET;
    metric.p = options->p;
    metric.scipy = options->scipy;
    const pbd_dataset *parameters[] = {
        [PBD__METRIC__PARAMETER__WEIGHTS] = options->weights,
        [PBD__METRIC__PARAMETER__VARIANCES] = options->variances,
        [PBD__METRIC__PARAMETER__INVERSE_COVARIANCE] = options->inverse_covariance,
    };
    for (size_t kind = 0; kind < PBD_COUNT(parameters); kind++) {
        if (!parameters[kind])
            continue;
        if (metric.parameter)
            return pbd_fail(err, PBD_USAGE,
                            "give only one of weights, variances and an inverse covariance");
        metric.parameter = (Pbd__Metric__Parameter)kind;
        inputs[request.input_count++] = parameters[kind];
    }
    return pbd_run(pbd_held_of(job.x)->client, &request, results, err);
}
