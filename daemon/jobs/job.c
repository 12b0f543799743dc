#include "jobs/job.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"

#include <string.h>

const pbd_settings *pbd_job_settings;

/* Each kind is a pbd_job_kind in its family's folder, and one name here. */
#define KINDS(X)                                                                                   \
    X(dist)                                                                                        \
    X(heat_map)                                                                                    \
    X(pack)                                                                                        \
    X(unpack)                                                                                      \
    X(entries) X(lookup) X(neighbours) X(predict) X(calibrate) X(apply) X(eval) X(load) X(store)

#define DECLARE(name) extern const pbd_job_kind pbd_job_##name;
#define ADDRESS(name) &pbd_job_##name,
KINDS(DECLARE)
static const pbd_job_kind *const kinds[] = {KINDS(ADDRESS)};

const pbd_job_kind *pbd_job_kind_of(const Pbd__Job *spec, pbd_error *err)
{
    for (size_t i = 0; spec && i < PBD_COUNT(kinds); i++)
        if (kinds[i]->kind == spec->kind_case)
            return kinds[i];
    pbd_error_set(err, PBD_INVALID, "the request names no kind of job that pbd %s knows",
                  PBD_VERSION);
    return NULL;
}

/* One reply describes all results, so a job must not make more labels than it can hold. */
static bool check_labels(const pbd_plan *plan, pbd_error *err)
{
    const int64_t most = PBD__LIMIT__LIMIT_FRAME - PBD_MIB;
    int64_t bytes = 0;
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
    plan->scratch = plan->memo = 0;
    plan->updates = 0;
    plan->takes_sparse = plan->makes_dense = false;
}

int pbd_plan_answers(const pbd_plan *plan)
{
    int count = 0;
    while (count < plan->result_count && !plan->assigns[count])
        count++;
    return count;
}

bool pbd_task_found(pbd_task *task, const void *finding, size_t size, pbd_error *err)
{
    *task->finding = (ProtobufCBinaryData){size, pbd_new((int64_t)size, 1, err)};
    if (task->finding->data)
        memcpy(task->finding->data, finding, size);
    return task->finding->data != NULL;
}
