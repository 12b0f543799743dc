#include "front/queue/detached.h"

#include "base/memory.h"
#include "front/datasets/ledger.h"
#include "front/datasets/restore.h"
#include "front/describe.h"
#include "front/queue/errand.h"
#include "front/queue/outcomes.h"
#include "front/queue/queue.h"
#include "front/queue/roster.h"
#include "host/pulse.h"
#include "proto/frame.h"
#include "store/records.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct waiter {
    uv_timer_t patience;
    pbd_call *call;
    struct detached *of;
    LIST_ENTRY(waiter) link;
} waiter;

typedef struct detached {
    uint64_t id;
    pbd_job *job;          /* until it ends */
    Pbd__Detached *record; /* from then on */
    pbd_call *submitter;   /* until it is on disk */
    /* What it keeps: its inputs while it has not ended, and then its results that have no names. */
    pbd_dataset *kept[PBD_MAX_INPUTS];
    LIST_HEAD(, waiter) waiters;
    TAILQ_ENTRY(detached) link;
} detached;

static pbd_index by_id;
static TAILQ_HEAD(, detached) ended = TAILQ_HEAD_INITIALIZER(ended);
static size_t ended_count;

static Pbd__JobStatus *status_of(const detached *self, pbd_job_status *room)
{
    return self->job ? pbd_job_describe(self->job, room)
                     : pbd_record_describe(self->id, self->record, room);
}

static void answer(const detached *self, pbd_call *call)
{
    pbd_job_status room;
    Pbd__JobStatus *status = status_of(self, &room);
    uint64_t handles[PBD_MAX_RESULTS];
    for (int r = 0; r < PBD_MAX_RESULTS; r++)
        handles[r] = call->request->wait->first_handle + (uint64_t)r;
    Pbd__Reply reply = PBD__REPLY__INIT;
    if (self->job) {
        reply.progress = status->progress;
        reply.n_jobs = 1;
        reply.jobs = &status;
    } else {
        reply.error = self->record->error;
    }
    if (reply.progress || reply.error)
        pbd_call_reply(call, &reply);
    else
        pbd_outcome_reply(call, self->record->outcome, handles, self->kept, status);
}

static void free_waiter(uv_handle_t *handle)
{
    free(handle);
}

static void stop_waiting(uv_timer_t *timer)
{
    waiter *self = (waiter *)timer;
    LIST_REMOVE(self, link);
    answer(self->of, self->call);
    uv_close((uv_handle_t *)timer, free_waiter);
}

static detached *find(uint64_t id, pbd_error *err)
{
    detached *self = pbd_index_find(&by_id, id);
    if (!self)
        pbd_error_set(err, PBD_NOT_FOUND,
                      "there is no detached job %" PRIu64 ", or its result has expired", id);
    return self;
}

bool pbd_detached_wait(pbd_call *call, pbd_error *err)
{
    detached *self = find(call->request->wait->id, err);
    waiter *made = self ? pbd_new(1, sizeof *made, err) : NULL;
    if (!made)
        return false;
    *made = (waiter){.call = call, .of = self};
    LIST_INSERT_HEAD(&self->waiters, made, link);
    uv_timer_init(uv_default_loop(), &made->patience);
    if (self->job)
        uv_timer_start(&made->patience, stop_waiting, pbd_patience_ms(call->request->wait->wait_ms),
                       0);
    else
        stop_waiting(&made->patience);
    return true;
}

bool pbd_detached_acknowledge(pbd_call *call, uint64_t id, pbd_error *err)
{
    const detached *self = find(id, err);
    pbd_job_status room;
    if (self)
        pbd_call_describe(call, NULL, 0, status_of(self, &room));
    return self != NULL;
}

static void keep_all(const detached *self, int keepers)
{
    for (int i = 0; i < PBD_MAX_INPUTS; i++)
        if (self->kept[i])
            pbd_ledger_keep(self->kept[i], keepers);
}

static void release_kept(detached *self)
{
    for (int i = 0; i < PBD_MAX_INPUTS; i++) {
        pbd_dataset_release(self->kept[i]);
        self->kept[i] = NULL;
    }
}

static void free_detached(void *item)
{
    detached *self = item;
    release_kept(self);
    pbd_message_free(self->record);
    free(self);
}

static void put_record(void *context)
{
    const detached *self = context;
    pbd_records_put(pbd_key_of(self->id).text, &self->record->base, 0);
}

static void make_record(detached *self, const Pbd__Outcome *outcome, const pbd_error *failure)
{
    Pbd__Detached record = PBD__DETACHED__INIT;
    Pbd__Error error;
    record.kind = (char *)self->job->kind->name;
    record.note = self->job->request->run->note;
    record.outcome = (Pbd__Outcome *)outcome;
    record.expires = time(NULL) + pbd_job_settings->result_seconds;
    record.state = PBD__JOB_STATUS__STATE__DONE;
    if (failure) {
        error = pbd_error_message(failure);
        record.error = &error;
        record.state = failure->code == PBD_CANCELLED ? PBD__JOB_STATUS__STATE__CANCELLED
                                                      : PBD__JOB_STATUS__STATE__FAILED;
    }
    pbd_message_free(self->record);
    if (!(self->record = pbd_message_copy(&record.base, &(pbd_error){0})))
        abort();
}

/* Its end is recorded in the same commit as its effects. */
static bool commit_success(pbd_job *job, Pbd__Outcome *outcome, pbd_error *err)
{
    detached *self = job->context;
    keep_all(self, -1);
    for (size_t r = 0; r < outcome->n_results; r++)
        if (!*outcome->results[r]->name) {
            outcome->results[r]->handle = pbd_ledger_number(job->results[r]);
            pbd_ledger_keep(job->results[r], 1);
        }
    make_record(self, outcome, NULL);
    if (!pbd_ledger_commit(put_record, self, true, err))
        return false;
    release_kept(self);
    for (size_t r = 0; r < outcome->n_results; r++)
        self->kept[r] = outcome->results[r]->handle ? pbd_dataset_retain(job->results[r]) : NULL;
    return true;
}

static void note_end(detached *self)
{
    TAILQ_INSERT_TAIL(&ended, self, link);
    ended_count++;
    while (!LIST_EMPTY(&self->waiters))
        stop_waiting(&LIST_FIRST(&self->waiters)->patience);
}

static bool commit_failure(detached *self, pbd_error *err)
{
    keep_all(self, -1);
    bool ok = pbd_ledger_commit(put_record, self, true, err);
    if (ok)
        release_kept(self);
    return ok;
}

static void on_end(pbd_job *job)
{
    static const pbd_error postponed = {
        PBD_UNREACHABLE, "the daemon is stopping: the job runs again at its next start"};
    detached *self = job->context;
    if (job->error.code != PBD_OK)
        make_record(self, NULL, job->postponed ? &postponed : &job->error);
    /* If the failure cannot be recorded, the job runs again after a restart. */
    if (job->error.code != PBD_OK && !job->postponed)
        commit_failure(self, &(pbd_error){0});
    self->job = NULL;
    pbd_job_free(job);
    note_end(self);
}

static void enqueue(detached *self)
{
    pbd_job *job = self->job;
    job->context = self;
    job->commit = commit_success;
    job->ended = on_end;
    if (!pbd_queue_add(job, &job->error))
        on_end(job);
}

static void put_request(void *context)
{
    const detached *self = context;
    uint64_t numbers[PBD_MAX_INPUTS];
    Pbd__Detached record = PBD__DETACHED__INIT;
    record.request = self->job->request;
    record.kind = (char *)self->job->kind->name;
    record.inputs = numbers;
    record.found = self->job->plan.found;
    for (; record.n_inputs < (size_t)self->job->plan.input_count; record.n_inputs++)
        numbers[record.n_inputs] =
            self->kept[record.n_inputs] ? self->kept[record.n_inputs]->number : 0;
    pbd_records_put(pbd_key_of(self->id).text, &record.base, 0);
    Pbd__Outcome outcome = PBD__OUTCOME__INIT;
    outcome.job = self->id;
    pbd_outcome_record(record.request->key, &outcome);
}

static bool journal(detached *self, pbd_error *err)
{
    const pbd_job *job = self->job;
    if (!pbd_index_add(&by_id, self, err))
        return false;
    keep_all(self, 1);
    if (pbd_ledger_commit(put_request, self, true, err))
        return true;
    pbd_index_take(&by_id, job->id);
    return false;
}

/* The same request may have come again, and overtaken this one, while its inputs were saved. */
static void on_inputs_saved(void *context, const pbd_error *failure)
{
    detached *self = context;
    pbd_error err = failure ? *failure : (pbd_error){0};
    Pbd__Outcome *earlier = pbd_outcome_find(self->job->request->key);
    bool accepted = !failure && !earlier && journal(self, &err);
    if (failure || !(accepted || earlier) ||
        !pbd_detached_acknowledge(self->submitter, earlier ? earlier->job : self->id, &err))
        pbd_call_fail(self->submitter, &err);
    pbd_message_free(earlier);
    if (accepted) {
        enqueue(self);
        return;
    }
    pbd_job_free(self->job);
    free_detached(self);
}

/* Its key tells it apart if it kills the ranks. */
static bool give_key(Pbd__Request *request, pbd_error *err)
{
    if (request->key.len == 0 && (request->key.data = pbd_new(PBD_KEY_SIZE, 1, err)))
        randombytes_buf(request->key.data, request->key.len = PBD_KEY_SIZE);
    return request->key.len > 0;
}

bool pbd_detached_submit(pbd_call *call, pbd_job *job, pbd_error *err)
{
    enum { LONGEST_NOTE = 255 };
    const Pbd__Run *run = job->request->run;
    if (strlen(run->note) > LONGEST_NOTE)
        return pbd_fail(err, PBD_LIMIT, "a job's note has at most %d bytes", LONGEST_NOTE);
    detached *self = pbd_queue_check(job, err) && give_key(job->request, err)
                         ? pbd_new(1, sizeof *self, err)
                         : NULL;
    if (!self)
        return false;
    *self = (detached){.id = job->id, .job = job, .submitter = call};
    job->session = NULL;
    pbd_dataset *unfiled[PBD_MAX_INPUTS];
    int count = 0;
    /* It computes on the datasets that its names mean now. Only an update follows a name. */
    for (int i = 0; i < job->plan.input_count; i++) {
        pbd_dataset *input = job->inputs[i];
        bool by_handle =
            (size_t)i < run->n_inputs && run->inputs[i]->source_case == PBD__INPUT__SOURCE_HANDLE;
        bool scratch = input && *input->name && !input->contents, listed = false;
        if (input && !scratch && (by_handle || !job->plan.updates))
            self->kept[i] = pbd_dataset_retain(input);
        for (int other = 0; other < count; other++)
            listed |= unfiled[other] == input;
        if (self->kept[i] && !input->contents && !listed)
            unfiled[count++] = input;
    }
    if (count == 0)
        on_inputs_saved(self, NULL);
    else if (!pbd_errand_save(unfiled, count, on_inputs_saved, self, err)) {
        free_detached(self);
        return false;
    }
    return true;
}

bool pbd_detached_withdraw(uint64_t id, pbd_error *err)
{
    detached *self = pbd_index_find(&by_id, id);
    make_record(self, NULL, &pbd_cancellation);
    return commit_failure(self, err);
}

static void delete_record(void *context)
{
    pbd_records_delete(pbd_key_of(((const detached *)context)->id).text,
                       &pbd__detached__descriptor);
}

bool pbd_detached_forget(uint64_t id, pbd_error *err)
{
    detached *self = pbd_index_find(&by_id, id);
    if (!self)
        return pbd_fail(err, PBD_NOT_FOUND, "there is no job %" PRIu64, id);
    keep_all(self, -1);
    if (!pbd_ledger_commit(delete_record, self, false, err))
        return false;
    TAILQ_REMOVE(&ended, self, link);
    ended_count--;
    free_detached(pbd_index_take(&by_id, id));
    return true;
}

void pbd_detached_tidy(void)
{
    for (detached *next = TAILQ_FIRST(&ended), *self; (self = next);) {
        next = TAILQ_NEXT(self, link);
        if (self->record->expires < time(NULL) && !pbd_detached_forget(self->id, &(pbd_error){0}))
            return;
    }
}

size_t pbd_detached_ended_count(void)
{
    return ended_count;
}

void pbd_detached_each_ended(void (*visit)(uint64_t id, const Pbd__Detached *record, void *context),
                             void *context)
{
    for (const detached *self = TAILQ_FIRST(&ended); self; self = TAILQ_NEXT(self, link))
        visit(self->id, self->record, context);
}

static void resume(detached *self)
{
    Pbd__Detached *record = self->record;
    Pbd__Request *request = record->request;
    pbd_error failure;
    record->request = NULL;
    if ((self->job =
             pbd_job_new(NULL, request, &(pbd_binding){self->kept, record->found}, &failure))) {
        self->job->id = self->id;
        enqueue(self);
        return;
    }
    Pbd__Error error = pbd_error_message(&failure);
    record->error = pbd_message_copy(&error.base, &failure);
    record->state = PBD__JOB_STATUS__STATE__FAILED;
    record->expires = time(NULL) + pbd_job_settings->result_seconds;
    commit_failure(self, &failure);
    note_end(self);
}

/* A job whose record is damaged has failed, and can be forgotten like any other. */
static Pbd__Detached *record_of_damage(pbd_error *cause)
{
    Pbd__Error error = pbd_error_message(cause);
    Pbd__Detached record = PBD__DETACHED__INIT;
    record.state = PBD__JOB_STATUS__STATE__FAILED;
    record.error = &error;
    record.expires = INT64_MAX;
    pbd_restore_note_damage(cause);
    return pbd_message_copy(&record.base, cause);
}

static bool restore_one(const char *key, pbd_error *err)
{
    Pbd__Detached *record = pbd_records_get(key, &pbd__detached__descriptor, err);
    if (!record && !(record = record_of_damage(err)))
        return false;
    detached *self = pbd_new(1, sizeof *self, err);
    if (!self)
        return false;
    *self = (detached){.id = strtoull(key, NULL, 16), .record = record};
    size_t count = record->request   ? record->n_inputs
                   : record->outcome ? record->outcome->n_results
                                     : 0;
    for (size_t i = 0; i < count && i < PBD_MAX_INPUTS; i++) {
        uint64_t number = record->request ? record->inputs[i] : record->outcome->results[i]->handle;
        if (number && !(self->kept[i] = pbd_restore_dataset(number, err)))
            return false;
    }
    note_end(self);
    pbd_job_note_id(self->id);
    return pbd_index_add(&by_id, self, err);
}

bool pbd_detached_restore(pbd_error *err)
{
    return pbd_records_each(&pbd__detached__descriptor, restore_one, err);
}

void pbd_detached_resume(void)
{
    for (detached *next = TAILQ_FIRST(&ended), *self; (self = next);) {
        next = TAILQ_NEXT(self, link);
        if (self->record->request) {
            TAILQ_REMOVE(&ended, self, link);
            ended_count--;
            resume(self);
        }
    }
}

void pbd_detached_close(void)
{
    pbd_index_clear(&by_id, free_detached);
}
