/* One estimate for each kind of request that can take much memory. A request that is invalid needs
 * none, since its handler refuses it. */
#include "front/handlers/demand.h"

#include "front/detached/journal.h"
#include "front/queue/queue.h"
#include "front/sessions/describe.h"

/* Memory that is freed with the reply. It may use all of the reserve. */
static pbd_request_demand transient(const char *what, int64_t bytes)
{
    return (pbd_request_demand){what, .demand = {.overhead = bytes, .borrows = PBD_RESERVE}};
}

/* Memory of a request that leaves a handle or a queued job behind. It may use half of the reserve.
 * What stays is measured once it exists. */
static pbd_request_demand lasting(const char *what, int64_t bytes)
{
    return (pbd_request_demand){what, .demand = {.overhead = bytes, .borrows = PBD_RESERVE / 2}};
}

/* Labels that are spilled count twice, since they are read into memory as they are copied. */
static int64_t labels_of(const pbd_front_dataset *dataset)
{
    return dataset ? (1 + dataset->spilled) * pbd_array_label_bytes(&dataset->array) : 0;
}

static pbd_request_demand of_create(const Pbd__Create *create)
{
    pbd_array array;
    if (!pbd_array_decode(&array, create->array, &(pbd_error){0}))
        return (pbd_request_demand){0};
    return (pbd_request_demand){"the array", pbd_dataset_demand(&array, 0), .handler_checks = true};
}

static pbd_request_demand of_commit(const Pbd__Commit *commit)
{
    if (!commit->array)
        return (pbd_request_demand){0};
    pbd_demand labels = {.bytes = (int64_t)pbd__array__get_packed_size(commit->array)};
    return (pbd_request_demand){"the text of the labels", labels, .handler_checks = true};
}

static pbd_request_demand of_read(const pbd_call *call)
{
    const Pbd__Transfer *read = call->request->read;
    const pbd_front_dataset *dataset =
        read->in_window || read->place
            ? NULL
            : pbd_session_find(call->session, read->handle, false, &(pbd_error){0});
    if (!dataset || read->count < 1)
        return (pbd_request_demand){0};
    int64_t bytes = pbd_times(read->count, pbd_type_size(dataset->array.type));
    return transient("the reply", pbd_min(bytes, PBD__LIMIT__LIMIT_CHUNK));
}

/* An estimate, since the exact size would take encoding each dataset once more. */
static void add_listed(pbd_front_dataset *dataset, void *total)
{
    enum { FIXED = 64, EACH_DIM = 10, EACH_PART = 18 }; /* packed bytes */
    int parts = dataset->sparsity.parts ? dataset->sparsity.parts : dataset->cut.parts;
    *(int64_t *)total += (int64_t)(sizeof(pbd_description) + strlen(dataset->name)) + FIXED +
                         EACH_DIM * PBD_AXES(&dataset->array) + EACH_PART * parts;
}

static pbd_request_demand of_list(void)
{
    int64_t bytes = 0;
    pbd_catalogue_each(add_listed, &bytes);
    return transient("the list", bytes);
}

static pbd_request_demand of_jobs(void)
{
    enum { PACKED = 128 }; /* bytes for a job, unless it has a long note or error */
    size_t count = pbd_queue_length() + pbd_journal_ended_count();
    return transient("the list", (int64_t)(count * (sizeof(pbd_status_message) + PACKED)));
}

/* The reply of a job that has ended carries the labels of its results. */
static pbd_request_demand of_wait(const pbd_call *call)
{
    const Pbd__Wait *wait = call->request->wait;
    const pbd_job *job = wait->id ? NULL : pbd_index_find(&call->session->jobs, wait->job);
    const pbd_detached *detached = wait->id ? pbd_journal_find(wait->id, &(pbd_error){0}) : NULL;
    const Pbd__Outcome *outcome = detached && detached->record ? detached->record->outcome : NULL;
    int64_t bytes = 0;
    for (int r = 0; job && job->state == PBD_ENDED && r < PBD_MAX_RESULTS; r++)
        bytes += pbd_job_withholds_labels(job, r) ? 0 : labels_of(job->results[r]);
    for (size_t r = 0; outcome && r < outcome->n_results && r < PBD_MAX_RESULTS; r++)
        bytes += labels_of(detached->kept[r] ? detached->kept[r]
                                             : pbd_catalogue_get(outcome->results[r]->name));
    return bytes > 0 ? transient("the reply", bytes) : (pbd_request_demand){0};
}

static pbd_request_demand of_share(const pbd_call *call)
{
    int64_t size = call->request->share->size;
    if (!pbd_session_check_window(call->session, size, &(pbd_error){0}))
        return (pbd_request_demand){0};
    return transient("a window", size);
}

pbd_request_demand pbd_demand_of(const pbd_call *call)
{
    const Pbd__Request *request = call->request;
    if (!request)
        return (call->is_chunk ? transient : lasting)("the request", call->announced);
    pbd_request_demand run = lasting("the job", 0);
    run.handler_checks = true;
    switch (request->body_case) {
    case PBD__REQUEST__BODY_CREATE:
        return of_create(request->create);
    case PBD__REQUEST__BODY_COMMIT:
        return of_commit(request->commit);
    case PBD__REQUEST__BODY_READ:
        return of_read(call);
    case PBD__REQUEST__BODY_OPEN:
        return lasting("the handle",
                       labels_of(request->open->again
                                     ? pbd_session_peek(call->session, request->open->handle)
                                     : pbd_catalogue_get(request->open->name)));
    case PBD__REQUEST__BODY_SNAPSHOT:
        return lasting("the handle", 0);
    case PBD__REQUEST__BODY_LIST:
        return of_list();
    case PBD__REQUEST__BODY_JOBS:
        return of_jobs();
    case PBD__REQUEST__BODY_WAIT:
        return of_wait(call);
    case PBD__REQUEST__BODY_SHARE:
        return of_share(call);
    case PBD__REQUEST__BODY_RUN:
        return run;
    default:
        return (pbd_request_demand){0};
    }
}
