#include "front/queue/admission.h"

#include "base/arithmetic.h"
#include "front/datasets/budget.h"
#include "front/datasets/residence.h"

/* NULL for one that is not filed, or that an earlier input is too. */
static pbd_dataset *filed_input(const pbd_job *job, int i)
{
    for (int earlier = 0; earlier < i; earlier++)
        if (job->inputs[earlier] == job->inputs[i])
            return NULL;
    return job->inputs[i] && job->inputs[i]->contents ? job->inputs[i] : NULL;
}

uint64_t pbd_admission_loads(const pbd_job *job)
{
    uint64_t loads = 0;
    for (int i = 0; i < job->plan.input_count; i++)
        loads |= (uint64_t)(filed_input(job, i) && job->inputs[i]->absent) << i;
    return loads;
}

bool pbd_admission_check(const pbd_job *job, int64_t returning, pbd_error *err)
{
    int64_t need = job->need;
    returning += pbd_residence_bytes();
    for (int i = 0; i < job->plan.input_count; i++) {
        const pbd_dataset *input = filed_input(job, i);
        returning -= input ? input->yields : 0;
        need = pbd_plus(need, input && input->absent ? pbd_residence_size(input) : 0);
    }
    return pbd_budget_check("the job", need, returning, err) ||
           (job->plan.makes_dense && pbd_fail_at(err, "too large to make dense"));
}

static void pin_inputs(const pbd_job *job, int users)
{
    for (int i = 0; i < job->plan.input_count; i++)
        if (job->inputs[i])
            job->inputs[i]->users += users;
}

bool pbd_admission_make_room(const pbd_job *job)
{
    /* The entries of a sparse dataset are gathered, sent home and sorted before they are stored. */
    enum { LOADING_AN_ENTRY = 4 * sizeof(pbd_entry) };
    int64_t loaded = 0, loading = 0;
    for (int i = 0; i < job->plan.input_count; i++)
        if (filed_input(job, i) && job->inputs[i]->absent) {
            loaded += pbd_residence_size(job->inputs[i]);
            loading = pbd_max(loading, LOADING_AN_ENTRY * job->inputs[i]->sparsity.stored);
        }
    pin_inputs(job, 1);
    bool fits = pbd_residence_make_room(loaded + pbd_max(loading, job->need), false) ||
                pbd_residence_make_room(loaded + job->need, false);
    pin_inputs(job, -1);
    return fits;
}
