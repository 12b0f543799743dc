#include "front/queue/journal.h"

#include "base/memory.h"
#include "front/datasets/ledger.h"
#include "front/datasets/restore.h"
#include "front/queue/outcomes.h"
#include "proto/frame.h"
#include "store/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

static pbd_index by_id;
static TAILQ_HEAD(, pbd_detached) ended = TAILQ_HEAD_INITIALIZER(ended);
static size_t ended_count;

pbd_detached *pbd_journal_find(uint64_t id, pbd_error *err)
{
    pbd_detached *self = pbd_index_find(&by_id, id);
    if (!self)
        pbd_error_set(err, PBD_NOT_FOUND,
                      "there is no detached job %" PRIu64 ", or its result has expired", id);
    return self;
}

Pbd__JobStatus *pbd_journal_describe(const pbd_detached *self, pbd_job_status *room)
{
    return self->job ? pbd_job_describe(self->job, room)
                     : pbd_record_describe(self->id, self->record, room);
}

static void keep_all(const pbd_detached *self, int keepers)
{
    for (int i = 0; i < PBD_MAX_INPUTS; i++)
        if (self->kept[i])
            pbd_ledger_keep(self->kept[i], keepers);
}

static void release_kept(pbd_detached *self)
{
    for (int i = 0; i < PBD_MAX_INPUTS; i++) {
        pbd_dataset_release(self->kept[i]);
        self->kept[i] = NULL;
    }
}

void pbd_detached_free(pbd_detached *self)
{
    release_kept(self);
    pbd_message_free(self->record);
    free(self);
}

static void put_request(void *context)
{
    const pbd_detached *self = context;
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

bool pbd_journal_add(pbd_detached *self, pbd_error *err)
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

static void put_record(void *context)
{
    const pbd_detached *self = context;
    pbd_records_put(pbd_key_of(self->id).text, &self->record->base, 0);
}

static void make_record(pbd_detached *self, const Pbd__Outcome *outcome, const pbd_error *failure)
{
    Pbd__Detached record = PBD__DETACHED__INIT;
    Pbd__Error error;
    record.kind = self->job ? (char *)self->job->kind->name : self->record->kind;
    record.note = self->job ? self->job->request->run->note : self->record->note;
    record.outcome = (Pbd__Outcome *)outcome;
    record.expires = time(NULL) + pbd_job_settings->result_seconds;
    record.state = PBD__JOB_STATUS__STATE__DONE;
    if (failure) {
        error = pbd_error_message(failure);
        record.error = &error;
        record.state = failure->code == PBD_CANCELLED ? PBD__JOB_STATUS__STATE__CANCELLED
                                                      : PBD__JOB_STATUS__STATE__FAILED;
    }
    Pbd__Detached *former = self->record;
    if (!(self->record = pbd_message_copy(&record.base, &(pbd_error){0})))
        abort();
    pbd_message_free(former);
}

bool pbd_journal_commit_success(pbd_job *job, Pbd__Outcome *outcome, pbd_error *err)
{
    pbd_detached *self = job->context;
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

void pbd_journal_note_failure(pbd_detached *self, const pbd_error *failure)
{
    make_record(self, NULL, failure);
}

bool pbd_journal_commit_failure(pbd_detached *self, const pbd_error *failure, pbd_error *err)
{
    make_record(self, NULL, failure);
    keep_all(self, -1);
    bool ok = pbd_ledger_commit(put_record, self, true, err);
    if (ok)
        release_kept(self);
    return ok;
}

void pbd_journal_note_end(pbd_detached *self)
{
    TAILQ_INSERT_TAIL(&ended, self, link);
    ended_count++;
}

size_t pbd_journal_ended_count(void)
{
    return ended_count;
}

void pbd_journal_each_ended(void (*visit)(const pbd_detached *self, void *context), void *context)
{
    for (const pbd_detached *self = TAILQ_FIRST(&ended); self; self = TAILQ_NEXT(self, link))
        visit(self, context);
}

static void delete_record(void *context)
{
    pbd_records_delete(pbd_key_of(((const pbd_detached *)context)->id).text,
                       &pbd__detached__descriptor);
}

bool pbd_journal_forget(uint64_t id, pbd_error *err)
{
    pbd_detached *self = pbd_index_find(&by_id, id);
    if (!self)
        return pbd_fail(err, PBD_NOT_FOUND, "there is no job %" PRIu64, id);
    keep_all(self, -1);
    if (!pbd_ledger_commit(delete_record, self, false, err))
        return false;
    TAILQ_REMOVE(&ended, self, link);
    ended_count--;
    pbd_detached_free(pbd_index_take(&by_id, id));
    return true;
}

bool pbd_journal_drop_expired(void)
{
    enum { AT_A_TIME = 16 };
    int dropped = 0;
    time_t now = time(NULL);
    for (pbd_detached *next = TAILQ_FIRST(&ended), *self; dropped < AT_A_TIME && (self = next);) {
        next = TAILQ_NEXT(self, link);
        if (self->record->expires >= now)
            continue;
        if (!pbd_journal_forget(self->id, &(pbd_error){0}))
            return false;
        dropped++;
    }
    return dropped == AT_A_TIME;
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
    pbd_detached *self = pbd_new(1, sizeof *self, err);
    if (!self)
        return false;
    *self = (pbd_detached){.id = strtoull(key, NULL, 16), .record = record};
    size_t count = record->request   ? record->n_inputs
                   : record->outcome ? record->outcome->n_results
                                     : 0;
    for (size_t i = 0; i < count && i < PBD_MAX_INPUTS; i++) {
        uint64_t number = record->request ? record->inputs[i] : record->outcome->results[i]->handle;
        if (number && !(self->kept[i] = pbd_restore_dataset(number, err)))
            return false;
    }
    pbd_journal_note_end(self);
    pbd_job_note_id(self->id);
    return pbd_index_add(&by_id, self, err);
}

bool pbd_journal_restore(pbd_error *err)
{
    return pbd_records_each(&pbd__detached__descriptor, restore_one, err);
}

void pbd_journal_resume(void (*resume)(pbd_detached *self))
{
    for (pbd_detached *next = TAILQ_FIRST(&ended), *self; (self = next);) {
        next = TAILQ_NEXT(self, link);
        if (self->record->request) {
            TAILQ_REMOVE(&ended, self, link);
            ended_count--;
            resume(self);
        }
    }
}

static void free_item(void *self)
{
    pbd_detached_free(self);
}

void pbd_journal_close(void)
{
    pbd_index_clear(&by_id, free_item);
}
