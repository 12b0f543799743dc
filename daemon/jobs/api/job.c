/* The parts of planning that are the same for every kind of job. */
#include "jobs/api/job.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "jobs/api/revision.h"

#include <stdlib.h>
#include <string.h>

const pbd_settings *pbd_job_settings;

/* One reply describes all results, so a job must not make more labels than it can hold. */
static bool check_labels(const pbd_plan *plan, pbd_error *err)
{
    const int64_t most = PBD__LIMIT__LIMIT_FRAME - PBD_MIB;
    int64_t bytes = plan->revision ? pbd_revision_label_bytes(plan->revision) : 0;
    for (int r = 0; r < pbd_plan_answers(plan); r++)
        bytes += pbd_array_label_bytes(&plan->results[r]);
    return bytes <= most ||
           pbd_fail(err, PBD_LIMIT, "the labels of the result take %s, past the limit of %s",
                    pbd_size(bytes).text, pbd_size(most).text);
}

bool pbd_plan_make(pbd_plan *plan, const pbd_job_kind *kind, pbd_error *err)
{
    if (!kind->plan(plan, err) || !check_labels(plan, err))
        return false;
    for (int i = 0; !plan->takes_sparse && i < plan->input_count; i++)
        if (plan->sparse_inputs[i].parts) {
            plan->makes_dense = true;
            plan->scratch = pbd_plus(plan->scratch, pbd_array_bytes(plan->inputs[i]));
        }
    return true;
}

void pbd_plan_forget(pbd_plan *plan)
{
    if (plan->forget)
        plan->forget(plan->state);
    plan->forget = NULL;
    memset(plan->results, 0, (size_t)plan->result_count * sizeof *plan->results);
    memset(plan->assigns, 0, sizeof plan->assigns);
    plan->result_count = 0;
    memset(plan->result_parts, 0, sizeof plan->result_parts);
    plan->scratch = plan->cached_index = 0;
    plan->updates = plan->spent = 0;
    plan->revision = NULL;
    plan->makes = plan->adopts = 0;
    plan->takes_sparse = plan->makes_dense = false;
}

int pbd_plan_answers(const pbd_plan *plan)
{
    int count = 0;
    while (count < plan->result_count && !plan->assigns[count] && !plan->makes)
        count++;
    return count;
}

static bool keep_finding(ProtobufCBinaryData *place, const void *finding, size_t size,
                         pbd_error *err)
{
    uint8_t *copy = pbd_new((int64_t)size, 1, err);
    if (!copy)
        return false;
    memcpy(copy, finding, size);
    free(place->data);
    *place = (ProtobufCBinaryData){size, copy};
    return true;
}

bool pbd_task_found(pbd_task *task, const void *finding, size_t size, pbd_error *err)
{
    return keep_finding(task->finding, finding, size, err);
}

bool pbd_plan_found(pbd_plan *plan, const void *finding, size_t size, pbd_error *err)
{
    return keep_finding(&plan->finding, finding, size, err);
}

void pbd_plan_forget_finding(pbd_plan *plan)
{
    free(plan->finding.data);
    plan->finding = (ProtobufCBinaryData){0};
}

void pbd_park(pbd_parked *place, pbd_parked parked)
{
    if (place->release)
        place->release(place->data);
    *place = parked;
}

bool pbd_keep_own_part(const pbd_part *result, const void *whole, pbd_context *ctx)
{
    const int64_t size = pbd_type_size(result->array.type);
    return pbd_copy_yielding(result->data, (const char *)whole + result->range.begin * size,
                             (result->range.end - result->range.begin) * size, ctx);
}
