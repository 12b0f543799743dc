/* Run, Wait and Cancel: jobs as their clients see them. A job that is not detached belongs to its
 * session. Its Run is answered with its results, or else with its progress when the wait is over;
 * the client then sends a Wait. */
#include "front/datasets/transaction.h"
#include "front/detached/detached.h"
#include "front/detached/waiters.h"
#include "front/handlers/handlers.h"
#include "front/queue/queue.h"
#include "front/queue/status.h"
#include "front/sessions/describe.h"
#include "front/sessions/outcomes.h"
#include "jobs/kinds.h"
#include "proto/frame.h"
#include "store/head.h"

#include <inttypes.h>

static void reply_progress(uv_timer_t *timer)
{
    pbd_job *job = timer->data;
    pbd_status_message room;
    pbd_call_reply(job->waiter, PBD_REPLY(.progress = pbd_job_describe(job, &room)->progress,
                                          .stamp = job->committed ? 0 : pbd_stamp_now()));
    job->waiter = NULL;
}

/* Answers a request whose key has an outcome. Returns whether it has. */
static bool replay(pbd_call *call, const Pbd__Request *request)
{
    Pbd__Outcome *outcome = pbd_outcome_find(request->key);
    uint64_t handles[PBD_MAX_RESULTS] = {0};
    pbd_error err;
    for (size_t r = 0; r < request->run->n_results && r < PBD_MAX_RESULTS; r++)
        handles[r] = request->run->results[r]->handle;
    if (outcome && !outcome->job)
        pbd_outcome_reply(call, outcome, handles, NULL, NULL);
    else if (outcome && !pbd_waiters_acknowledge(call, outcome->job, &err))
        pbd_call_fail(call, &err);
    pbd_message_free(outcome);
    return outcome != NULL;
}

static pbd_description describe_result(const pbd_job *job, int r)
{
    if (job->fetch)
        return (pbd_description){
            .name = "", .array = &job->plan.results[r], .elements = job->fetched[r]};
    pbd_description result =
        pbd_description_of(job->results[r], job->request->run->results[r]->handle);
    result.labels_withheld = pbd_job_withholds_labels(job, r);
    return result;
}

static void reply_outcome(pbd_job *job)
{
    pbd_description results[PBD_MAX_RESULTS];
    int count = pbd_plan_answers(&job->plan);
    for (int r = 0; job->error.code == PBD_OK && r < count; r++)
        results[r] = describe_result(job, r);
    if (job->error.code == PBD_OK)
        pbd_call_describe(job->waiter, results, (size_t)count,
                          PBD_REPLY(.strategy = job->strategy));
    else if (job->committed || !replay(job->waiter, job->request))
        pbd_call_fail(job->waiter, &job->error);
}

/* Answers whoever waits, and frees the job if nobody is left to ask about it. */
static void on_end(pbd_job *job)
{
    if (job->session && !job->waiter)
        return;
    if (job->session)
        pbd_index_take(&job->session->jobs, job->handle);
    if (job->waiter)
        reply_outcome(job);
    pbd_job_free(job);
}

static void await(pbd_job *job, pbd_call *call, uint32_t milliseconds)
{
    job->waiter = call;
    if (job->state == PBD_ENDED)
        on_end(job);
    else
        uv_timer_start(&job->timeout, reply_progress, pbd_wait_limit_ms(milliseconds), 0);
}

static bool attach(pbd_call *call, pbd_job *job, pbd_error *err)
{
    pbd_front_session *session = call->session;
    job->ended = on_end;
    if (!pbd_session_check_handle(session, job->handle, err) || !pbd_queue_check(job, err) ||
        !pbd_index_add(&session->jobs, job, err))
        return false;
    pbd_queue_add(job);
    await(job, call, job->request->run->wait_ms);
    return true;
}

/* Whether the request alone shows that it may detach a job, update a dataset or give a name. */
static bool may_have_effects(const Pbd__Run *run, const pbd_job_kind *kind)
{
    bool may = run->detach || (kind->may_write && kind->may_write(run->spec));
    for (size_t r = 0; r < run->n_results; r++)
        may |= *run->results[r]->name != '\0';
    return may;
}

bool pbd_handle_run(pbd_call *call, pbd_error *err)
{
    Pbd__Request *request = call->request;
    const Pbd__Job *spec = request->run->spec;
    const pbd_job_kind *kind = pbd_job_kind_of(spec, err);
    if (!kind || (kind->authorise && !kind->authorise(spec, call->session->local, err)))
        return false;
    if (replay(call, request))
        return true;
    call->request = NULL;
    uint64_t since = may_have_effects(request->run, kind) ? request->since : 0;
    pbd_job *job = pbd_job_new(call->session, request, NULL, err);
    /* Its own effects may be what stands in its way. */
    if (!job) {
        pbd_outcome_check_age(since, err);
        return false;
    }
    job->id = pbd_job_new_id();
    if ((request->run->detach ? pbd_detached_submit : attach)(call, job, err))
        return true;
    pbd_job_free(job);
    return false;
}

bool pbd_handle_wait(pbd_call *call, pbd_error *err)
{
    const Pbd__Wait *wait = call->request->wait;
    if (wait->id)
        return pbd_waiters_add(call, err);
    pbd_job *job = pbd_index_find(&call->session->jobs, wait->job);
    if (!job)
        return pbd_fail(err, PBD_NOT_FOUND, "handle %" PRIu64 " is not that of a job", wait->job);
    if (job->waiter)
        reply_progress(&job->timeout);
    await(job, call, wait->wait_ms);
    return true;
}

/* Cancels or frees a job that has left its session's index. */
static void discard(void *item)
{
    pbd_job *job = item;
    for (int r = 0; job->state == PBD_ENDED && r < pbd_plan_answers(&job->plan) && job->results[r];
         r++)
        pbd_session_let_go(job->session, job->request->run->results[r]->handle);
    job->session = NULL;
    if (job->state == PBD_ENDED)
        pbd_job_free(job);
    else
        pbd_queue_cancel(job);
}

static bool cancel_by_id(uint64_t id, pbd_error *err)
{
    pbd_job *job = pbd_queue_next(NULL);
    while (job && job->id != id)
        job = pbd_queue_next(job);
    if (!job)
        return pbd_journal_forget(id, err);
    if (job->request->run->detach && !pbd_detached_withdraw(job, err))
        return false;
    pbd_queue_cancel(job);
    return true;
}

/* A Cancel that is sent again must do nothing, or it would forget the job that the first has
 * cancelled. */
static bool cancel_once(pbd_call *call, pbd_error *err)
{
    return pbd_outcome_exists(call->request->key) ||
           (pbd_outcome_check_age(call->request->since, err) &&
            cancel_by_id(call->request->cancel->id, err) &&
            pbd_transaction_commit(pbd_outcome_record_done, call, PBD_RECORDS_INCIDENTAL, err));
}

bool pbd_handle_cancel(pbd_call *call, pbd_error *err)
{
    const Pbd__Cancel *cancel = call->request->cancel;
    if (cancel->id && !cancel_once(call, err))
        return false;
    pbd_job *job = pbd_index_take(&call->session->jobs, cancel->job);
    if (job)
        discard(job);
    pbd_call_reply(call, NULL);
    return true;
}

void pbd_handle_disconnect(pbd_front_session *session)
{
    pbd_index_clear(&session->jobs, discard);
}
