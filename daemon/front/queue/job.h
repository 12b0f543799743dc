/* A job as the front end knows it: its request, its datasets and its outcome. */
#pragma once

#include "front/datasets/access.h"
#include "front/memory/budget.h"
#include "front/orders/dispatch.h"
#include "front/sessions/call.h"
#include "jobs/api/job.h"

#include <uv.h>

/* Datasets to use in place of those that a request names: by input, and NULL for none. */
typedef struct {
    pbd_front_dataset *const *inputs;
    uint64_t found; /* as in the plan that had these inputs */
} pbd_binding;

typedef struct pbd_job {
    uint64_t handle; /* its key among its session's jobs */
    uint64_t id;     /* 0 for an internal job in its first step */
    Pbd__Request *request;
    const pbd_job_kind *kind;

    /* From whoever submits it. */
    pbd_front_session *session; /* that gets its results; NULL if none does */
    pbd_front_session *client;  /* whose turns in the queue it takes */
    bool persists;              /* it writes to the store those inputs that are not there */
    void (*ended)(struct pbd_job *job);
    /* Optional: commits the store at its success, in place of recording the outcome by its key. */
    bool (*commit)(struct pbd_job *job, Pbd__Outcome *outcome, pbd_error *err);
    void (*notify)(void *owner, const pbd_error *failure); /* of an internal job */
    void *owner;
    pbd_call *waiter;
    uv_timer_t timeout; /* ends the waiter's wait */

    /* Its plan. */
    pbd_plan plan;
    const pbd_binding *bound;                  /* while the first one is made */
    uint64_t versions;                         /* of its inputs when it was planned, added up */
    uint64_t shapes;                           /* pbd_dataset_reshapings, when it came */
    int mentions;                              /* datasets that its spec names */
    pbd_front_dataset *inputs[PBD_MAX_INPUTS]; /* NULL for one that came with the request */
    bool fetch;       /* the results go into the reply, and are not datasets */
    int64_t need;     /* all memory that it takes while it runs */
    int64_t reserved; /* the part of that which no dataset is charged for */

    /* In the queue. */
    TAILQ_ENTRY(pbd_job) turn;
    enum { PBD_QUEUED, PBD_RUNNING, PBD_ENDED } state;
    bool cancelled, postponed; /* the second if that was because the daemon is stopping */
    int64_t size;              /* bytes that it takes here, with its request */
    double since;
    uint64_t passed_over; /* the last round of the scheduler in which it did not fit */
    int retries;          /* after it has run short of memory */

    /* Its present run, which either loads inputs or computes. */
    pbd_ticket ticket;
    uint64_t loads;         /* a bit for each input that it loads */
    bool concurrent;        /* others were running when it was admitted */
    pbd_demand reservation; /* from pbd_admission_reservation */
    int64_t room, metered;  /* what its meters allow in this step, and what they have taken */
    int64_t held;           /* all memory that it holds */
    uint64_t first_file;    /* it may create `files` files, with ids from this one on */
    size_t files;
    double began, done;
    /* An update of an input that is not persisted cannot be undone. If the job must be recorded
     * too, that update is provisional, and waits for the commit (publish.c). */
    bool provisional;
    enum { PBD_UNDECIDED, PBD_ACCEPTED, PBD_REFUSED } decision;

    pbd_error error;
    char strategy[PBD_STRATEGY_NAMES]; /* as the last run that named any has reported */
    bool committed;                    /* it has recorded the outcome of its key itself */
    pbd_front_dataset *results[PBD_MAX_RESULTS];
    ProtobufCBinaryData fetched[PBD_MAX_RESULTS];
    pbd_array carried[]; /* for each input that came with the request */
} pbd_job;

/* Finds the inputs and plans the job, which takes the request over even if that fails. Either of
 * `session` and `bound` may be NULL. */
pbd_job *pbd_job_new(pbd_front_session *session, Pbd__Request *request, const pbd_binding *bound,
                     pbd_error *err);
void pbd_job_free(pbd_job *job);

/* The elements and keys that came with its request. */
int64_t pbd_job_carried_bytes(const pbd_job *job);

/* Releases its inputs from number `first` on. */
void pbd_job_release_inputs(pbd_job *job, int first);

/* Has its kind plan it, for its inputs as they are now. */
bool pbd_job_replan(pbd_job *job, pbd_error *err);

/* After a stage: its result becomes one more input, and the job is planned again. */
bool pbd_job_next_stage(pbd_job *job, pbd_error *err);

/* For a queued job: plans it again if an input has been updated or replaced meanwhile. */
bool pbd_job_refresh(pbd_job *job, bool *replanned, pbd_error *err);

pbd_access pbd_job_access(const pbd_job *job);

/* The dataset whose description it changes, or NULL. */
pbd_front_dataset *pbd_job_revised(const pbd_job *job);

/* Whether it assigns to an input that is in memory alone. */
bool pbd_job_updates_unpersisted(const pbd_job *job);

bool pbd_job_gives_names(const pbd_job *job);

static inline bool pbd_job_has_effects(const pbd_job *job)
{
    return job->plan.updates || pbd_job_gives_names(job);
}

/* What becomes of a result, and whether all those names and handles are free. */
Pbd__Target pbd_job_target(const pbd_job *job, int result);
bool pbd_job_check_targets(const pbd_job *job, pbd_error *err);

/* Whether the reply leaves out the labels of a result that has been made: see Run.label_limit. */
bool pbd_job_withholds_labels(const pbd_job *job, int result);

/* How many workers run it: all, or the first alone. */
int pbd_job_workers(const pbd_job *job);
