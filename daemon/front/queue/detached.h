/* Jobs that belong to no session. Each is on disk from its acknowledgement until its result
 * expires, and one that has not ended is queued again after a restart. */
#pragma once

#include "front/queue/job.h"
#include "stored.pb-c.h"

/* Takes a planned job over, unless it fails. Answers the call once the job and its inputs are on
 * disk. */
bool pbd_detached_submit(pbd_call *call, pbd_job *job, pbd_error *err);

/* Answers a repeated Run, whose job has this id. */
bool pbd_detached_acknowledge(pbd_call *call, uint64_t id, pbd_error *err);

bool pbd_detached_wait(pbd_call *call, pbd_error *err);

/* Before a job that has not ended is cancelled: makes sure that no restart runs it again. */
bool pbd_detached_withdraw(uint64_t id, pbd_error *err);

/* For one that has ended: discards it and its results. */
bool pbd_detached_forget(uint64_t id, pbd_error *err);

/* The jobs that have ended, oldest first. */
size_t pbd_detached_ended_count(void);
void pbd_detached_each_ended(void (*visit)(uint64_t id, const Pbd__Detached *record, void *context),
                             void *context);

/* At the start: reads the jobs; and queues those that had not ended. */
bool pbd_detached_restore(pbd_error *err);
void pbd_detached_resume(void);

/* Now and then: forgets the jobs whose results have expired. */
void pbd_detached_tidy(void);
void pbd_detached_close(void);
