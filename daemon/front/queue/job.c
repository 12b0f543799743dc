/* Making a job from a request: finding its inputs, having its kind plan it, and deciding where its
 * results go. A job is planned again whenever its inputs have changed while it waited. */
#include "front/queue/job.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "cluster/cluster.h"
#include "front/datasets/residence.h"
#include "front/datasets/revision.h"
#include "jobs/kinds.h"
#include "proto/frame.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

static bool count_fits(const pbd_array *array)
{
    int64_t count = 1;
    bool overflows = false;
    for (int d = 0; d < array->ndim; d++)
        overflows |= __builtin_mul_overflow(count, array->dims[d].length, &count);
    return !overflows;
}

static bool find_carried(pbd_job *job, int i, pbd_error *err)
{
    const Pbd__Input *input = job->request->run->inputs[i];
    pbd_array *array = &job->carried[i];
    job->plan.inputs[i] = array;
    if (!pbd_array_decode(array, input->array, err))
        return false;
    int64_t bytes = pbd_array_bytes(array), keys = (int64_t)(input->keys.len / sizeof keys);
    if (input->sparse) {
        int64_t size = pbd_type_size(array->type);
        if (!count_fits(array))
            return pbd_fail(err, PBD_LIMIT, "the shape %s has more than 2^63 - 1 elements",
                            pbd_shape(array).text);
        if (input->keys.len % sizeof keys || (size < 8 && input->sparse->fill >> 8 * size))
            return pbd_fail(err, PBD_INVALID,
                            "the keys or the fill of an input have the wrong size");
        bytes = keys * size;
        pbd_sparsity *sparsity = &job->plan.sparse_inputs[i];
        *sparsity =
            pbd_sparsity_for(array, pbd_usual_parts(array, job->plan.workers), job->plan.workers);
        sparsity->fill = input->sparse->fill;
        sparsity->stored = keys;
    }
    return bytes == (int64_t)input->elements.len ||
           pbd_fail(err, PBD_INVALID,
                    "an input of shape %s has %zu bytes, and should have %" PRId64,
                    pbd_shape(array).text, input->elements.len, bytes);
}

static pbd_front_dataset *find_dataset(const pbd_job *job, const Pbd__Input *input, pbd_error *err)
{
    if (input->source_case == PBD__INPUT__SOURCE_NAME)
        return pbd_catalogue_find(input->name, err);
    if (job->session)
        return pbd_session_find_input(job->session, input->handle, err);
    pbd_error_set(err, PBD_NOT_FOUND,
                  "an input was a scratch dataset, and was lost when the daemon restarted");
    return NULL;
}

static pbd_front_dataset *borrow(pbd_front_dataset *dataset)
{
    dataset->borrowers++;
    return pbd_dataset_retain(dataset);
}

void pbd_job_release_inputs(pbd_job *job, int first)
{
    for (int i = first; i < job->plan.input_count; i++)
        if (job->inputs[i])
            pbd_dataset_give_back(job->inputs[i]);
    pbd_datasets_release(job->inputs + first, job->plan.input_count - first);
}

static bool find_input(pbd_job *job, int i, pbd_front_dataset *bound, pbd_error *err)
{
    const Pbd__Input *input = job->request->run->inputs[i];
    if (input->source_case == PBD__INPUT__SOURCE_ARRAY)
        return find_carried(job, i, err);
    pbd_front_dataset *dataset = bound ? bound : find_dataset(job, input, err);
    if (!dataset || !pbd_dataset_check(dataset, err))
        return false;
    job->inputs[i] = borrow(dataset);
    job->plan.inputs[i] = &dataset->array;
    return !dataset->is_snapshot || pbd_fail(err, PBD_INVALID, "a snapshot is for Read alone");
}

static bool check_updates(const pbd_job *job, pbd_error *err)
{
    for (int i = 0; i < job->plan.input_count; i++) {
        if (!(job->plan.updates >> i & 1))
            continue;
        if (!job->inputs[i])
            return pbd_fail(err, PBD_INVALID, "only a dataset on the workers can be assigned to");
        for (int other = 0; other < i; other++)
            if (job->plan.updates >> other & 1 && job->inputs[other] == job->inputs[i])
                return pbd_fail(err, PBD_INVALID, "a dataset is assigned to under two names");
    }
    return true;
}

/* The dataset that the spec's name number `mention` meant in an earlier plan, or NULL. */
static pbd_front_dataset *bound_mention(const pbd_job *job, int mention)
{
    if (!job->bound || !(job->bound->found >> mention & 1))
        return NULL;
    int before = __builtin_popcountll(job->bound->found & (((uint64_t)1 << mention) - 1));
    return job->bound->inputs[job->request->run->n_inputs + (size_t)before];
}

static bool find_named(void *owner, const char *name, bool assigned, pbd_error *err)
{
    pbd_job *job = owner;
    int mention = job->mentions++;
    pbd_front_dataset *dataset = bound_mention(job, mention);
    if (!dataset)
        dataset = assigned ? pbd_catalogue_get(name) : pbd_catalogue_find(name, err);
    /* If it is read before it is assigned, the plan says so. */
    if (!dataset)
        return assigned;
    if (!pbd_dataset_check(dataset, err))
        return false;
    if (job->plan.input_count == PBD_MAX_INPUTS)
        return pbd_fail(err, PBD_LIMIT, "a job has at most %d inputs", PBD_MAX_INPUTS);
    job->plan.found |= (uint64_t)1 << mention;
    job->inputs[job->plan.input_count] = borrow(dataset);
    job->plan.inputs[job->plan.input_count++] = &dataset->array;
    return true;
}

int64_t pbd_job_carried_bytes(const pbd_job *job)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < job->request->run->n_inputs; i++)
        bytes += (int64_t)job->request->run->inputs[i]->elements.len +
                 (int64_t)job->request->run->inputs[i]->keys.len;
    return bytes;
}

Pbd__Target pbd_job_target(const pbd_job *job, int result)
{
    const Pbd__Run *run = job->request->run;
    Pbd__Target target = PBD__TARGET__INIT;
    if (job->plan.makes)
        return target;
    if (!job->plan.assigns[result])
        return (size_t)result < run->n_results ? *run->results[result] : target;
    target.name = (char *)job->plan.assigns[result];
    target.replace = true;
    target.scratch = run->n_results > 0 && run->results[0]->scratch;
    return target;
}

bool pbd_job_withholds_labels(const pbd_job *job, int result)
{
    const pbd_front_dataset *dataset = job->results[result];
    const int64_t limit = job->request->run->label_limit;
    return limit > 0 && dataset && !*dataset->name &&
           pbd_array_label_bytes(&dataset->array) > limit;
}

bool pbd_job_check_targets(const pbd_job *job, pbd_error *err)
{
    for (int r = 0; !job->fetch && !job->plan.makes && r < job->plan.result_count; r++) {
        Pbd__Target target = pbd_job_target(job, r);
        bool held = job->session && !job->request->run->detach && !job->plan.assigns[r];
        if ((held && !pbd_session_check_handle(job->session, target.handle, err)) ||
            !pbd_catalogue_check(&target, err))
            return false;
        for (int other = 0; *target.name && other < r; other++)
            if (strcmp(target.name, pbd_job_target(job, other).name) == 0)
                return pbd_fail(err, PBD_USAGE, "two results would be named @%s", target.name);
    }
    return true;
}

/* Decides whether the results go into the reply or become datasets, and adds up the memory. */
static bool plan_results(pbd_job *job, pbd_error *err)
{
    const Pbd__Run *run = job->request->run;
    int64_t bytes = 0, kept = 0;
    int answers = pbd_plan_answers(&job->plan);
    bool stays = run->detach || answers < job->plan.result_count;
    for (int r = 0; r < job->plan.result_count; r++) {
        bytes = pbd_plus(bytes, pbd_array_bytes(&job->plan.results[r]));
        if (r > 0 || !job->plan.adopts)
            kept =
                pbd_plus(kept, pbd_dataset_size(&job->plan.results[r], job->plan.result_parts[r]));
        stays |=
            job->plan.result_parts[r] || ((size_t)r < run->n_results && *run->results[r]->name);
    }
    job->fetch = !stays && run->fetch_limit > 0 &&
                 bytes <= pbd_min(run->fetch_limit, PBD__LIMIT__LIMIT_CHUNK);
    job->reserved =
        pbd_plus(pbd_job_carried_bytes(job) + (job->fetch ? 2 * bytes : 0), job->plan.scratch);
    job->need = pbd_plus(job->reserved, job->fetch ? 0 : kept);
    if (!job->fetch && !run->detach && run->n_results < (size_t)answers)
        return pbd_fail(err, PBD_INVALID, "the job has %d results, and the request %zu targets",
                        answers, run->n_results);
    return pbd_job_check_targets(job, err);
}

static uint64_t versions_now(const pbd_job *job)
{
    uint64_t versions = 0;
    for (int i = 0; i < job->plan.input_count; i++)
        versions += job->inputs[i] ? job->inputs[i]->version : 0;
    return versions;
}

/* A client that gives a handle counts on the shape that it knows. A detached job has no client. */
static bool is_given_by_handle(const pbd_job *job, size_t i)
{
    const Pbd__Run *run = job->request->run;
    return job->session && !run->detach && run->inputs[i]->source_case == PBD__INPUT__SOURCE_HANDLE;
}

static bool check_shapes(const pbd_job *job, pbd_error *err)
{
    for (size_t i = 0; i < job->request->run->n_inputs; i++)
        if (is_given_by_handle(job, i) && job->inputs[i]->reshaped_at > job->shapes)
            return pbd_revision_refuse(job->inputs[i], err);
    return true;
}

static bool discard_spent(pbd_job *job, pbd_error *err)
{
    for (int i = 0; i < job->plan.input_count; i++) {
        const bool adopted = i + 1 == job->plan.adopts, spent = job->plan.spent >> i & 1;
        if (job->plan.stages[i] && job->inputs[i]->absent && (adopted || !spent))
            return pbd_fail(err, PBD_SYSTEM, "the program needs the result of a stage again");
        if (spent && !adopted)
            pbd_dataset_discard(job->inputs[i]);
    }
    return true;
}

bool pbd_job_replan(pbd_job *job, pbd_error *err)
{
    pbd_plan_forget(&job->plan);
    job->versions = versions_now(job);
    for (int i = 0; i < job->plan.input_count; i++)
        if (job->inputs[i])
            job->plan.sparse_inputs[i] = job->inputs[i]->sparsity;
    return pbd_plan_make(&job->plan, job->kind, err) && check_updates(job, err) &&
           discard_spent(job, err) && plan_results(job, err);
}

bool pbd_job_next_stage(pbd_job *job, pbd_error *err)
{
    const int i = job->plan.input_count;
    if (i == PBD_MAX_INPUTS)
        return pbd_fail(err, PBD_LIMIT,
                        "the program has more than %d arrays, with those between its stages: "
                        "split it",
                        PBD_MAX_INPUTS);
    job->inputs[i] = borrow(job->results[0]);
    job->plan.inputs[i] = &job->inputs[i]->array;
    job->plan.stages[i] = job->plan.makes;
    job->plan.input_count++;
    job->retries = 0;
    pbd_datasets_release(job->results, PBD_MAX_RESULTS);
    pbd_plan_forget_finding(&job->plan);
    return pbd_job_replan(job, err);
}

static bool find_mentioned(pbd_job *job, pbd_error *err)
{
    return !job->kind->datasets || job->kind->datasets(job->plan.spec, find_named, job, err);
}

/* Planning reads the inputs' labels, which brings those that were spilled back into memory. */
static void make_room_for_labels(const pbd_job *job)
{
    int64_t bytes = 0;
    for (int i = 0; i < job->plan.input_count; i++)
        if (job->inputs[i] && job->inputs[i]->spilled)
            bytes += pbd_array_label_bytes(&job->inputs[i]->array);
    if (bytes > 0)
        pbd_residence_make_room((pbd_demand){.overhead = bytes, .borrows = PBD_RESERVE}, false);
}

/* The system is asked once, since that costs as much as planning a small job. */
static uint64_t new_seed(void)
{
    static uint64_t last;
    if (!last)
        randombytes_buf(&last, sizeof last);
    return last += 0x9E3779B97F4A7C15U;
}

static bool plan(pbd_job *job, pbd_error *err)
{
    const Pbd__Run *run = job->request->run;
    job->plan.spec = run->spec;
    job->plan.workers = pbd_cluster_workers();
    job->plan.memory = pbd_budget_limit();
    job->plan.seed = new_seed();
    job->shapes = pbd_dataset_reshapings();
    job->plan.input_count = (int)run->n_inputs;
    for (int i = 0; i < job->plan.input_count; i++)
        if (!find_input(job, i, job->bound ? job->bound->inputs[i] : NULL, err))
            return false;
    if (pbd_job_carried_bytes(job) > PBD__LIMIT__LIMIT_CHUNK)
        return pbd_fail(err, PBD_LIMIT,
                        "a request carries inputs of at most %s: put larger ones first",
                        pbd_size(PBD__LIMIT__LIMIT_CHUNK).text);
    if (!(job->kind = pbd_job_kind_of(run->spec, err)) || !find_mentioned(job, err))
        return false;
    make_room_for_labels(job);
    return pbd_job_replan(job, err);
}

pbd_job *pbd_job_new(pbd_front_session *session, Pbd__Request *request, const pbd_binding *bound,
                     pbd_error *err)
{
    /* All detached jobs take turns as one client, and so do the internal jobs. */
    static pbd_front_session detached = {.references = 1}, internal = {.references = 1};
    const Pbd__Run *run = request->run;
    pbd_job *job = NULL;
    if (run->n_inputs > PBD_MAX_INPUTS)
        pbd_error_set(err, PBD_LIMIT, "a job has at most %d inputs", PBD_MAX_INPUTS);
    else
        job = pbd_new(1, sizeof *job + run->n_inputs * sizeof *job->carried, err);
    if (!job) {
        pbd_message_free(request);
        return NULL;
    }
    job->handle = run->job;
    job->session = session;
    job->client = run->detach ? &detached : session ? session : &internal;
    job->client->references++;
    job->request = request;
    uv_timer_init(uv_default_loop(), &job->timeout);
    job->timeout.data = job;
    job->bound = bound;
    bool planned = plan(job, err);
    job->bound = NULL;
    if (planned && pbd_ticket_open(&job->ticket, err))
        return job;
    pbd_job_free(job);
    return NULL;
}

static void free_after_timer(uv_handle_t *timer)
{
    free(timer->data);
}

void pbd_job_free(pbd_job *job)
{
    pbd_ticket_close(&job->ticket);
    pbd_job_release_inputs(job, 0);
    pbd_datasets_release(job->results, PBD_MAX_RESULTS);
    for (int r = 0; r < PBD_MAX_RESULTS; r++)
        free(job->fetched[r].data);
    pbd_plan_forget(&job->plan);
    pbd_plan_forget_finding(&job->plan);
    pbd_message_free(job->request);
    pbd_session_release(job->client);
    uv_close((uv_handle_t *)&job->timeout, free_after_timer);
}

pbd_access pbd_job_access(const pbd_job *job)
{
    return (pbd_access){job->inputs, job->plan.input_count,
                        job->loads ? job->loads : job->plan.updates};
}

pbd_front_dataset *pbd_job_revised(const pbd_job *job)
{
    return job->plan.revision ? job->inputs[__builtin_ctzll(job->plan.updates)] : NULL;
}

bool pbd_job_updates_unpersisted(const pbd_job *job)
{
    bool any = false;
    for (int i = 0; i < job->plan.input_count; i++)
        any |= job->plan.updates >> i & 1 && !job->inputs[i]->contents;
    return any;
}

bool pbd_job_gives_names(const pbd_job *job)
{
    bool any = false;
    for (int r = 0; !job->fetch && r < job->plan.result_count; r++)
        any |= *pbd_job_target(job, r).name != '\0';
    return any;
}

static bool is_new_to(const pbd_job *job, const pbd_front_dataset *dataset)
{
    for (int i = 0; i < job->plan.input_count; i++)
        if (job->inputs[i] == dataset)
            return false;
    return dataset != NULL;
}

bool pbd_job_refresh(pbd_job *job, bool *replanned, pbd_error *err)
{
    const int given = (int)job->request->run->n_inputs,
              named = given + __builtin_popcountll(job->plan.found);
    bool replaced = false;
    for (int i = given; i < named; i++)
        replaced |= !*job->inputs[i]->name;
    replaced &= job->plan.updates != 0;
    /* A name that it was to create may have come to exist, and is then updated instead. */
    for (int r = 0; r < job->plan.result_count; r++)
        replaced |= job->plan.assigns[r] && is_new_to(job, pbd_catalogue_get(job->plan.assigns[r]));
    *replanned = replaced || job->versions != versions_now(job);
    if (!*replanned)
        return true;
    if (!check_shapes(job, err))
        return false;
    pbd_plan_forget_finding(&job->plan);
    pbd_job_release_inputs(job, named);
    job->plan.input_count = named;
    memset(job->plan.stages, 0, sizeof job->plan.stages);
    if (!replaced)
        return pbd_job_replan(job, err);
    pbd_job_release_inputs(job, given);
    job->plan.input_count = given;
    job->plan.found = 0;
    job->mentions = 0;
    return find_mentioned(job, err) && pbd_job_replan(job, err);
}

static bool is_distributed(const pbd_plan *planned, const pbd_array *array, int sparse_parts)
{
    return sparse_parts > 1 || ((!sparse_parts || !planned->takes_sparse) &&
                                pbd_cut_array(array, planned->workers).parts > 1);
}

/* Small data lies on the first worker, which then need not wake the others. */
int pbd_job_workers(const pbd_job *job)
{
    const pbd_plan *planned = &job->plan;
    bool distributed = planned->everyone;
    for (int i = 0; i < planned->input_count; i++)
        distributed |= is_distributed(planned, planned->inputs[i], planned->sparse_inputs[i].parts);
    for (int r = 0; r < planned->result_count; r++)
        distributed |= is_distributed(planned, &planned->results[r], planned->result_parts[r]);
    return distributed ? planned->workers : 1;
}
