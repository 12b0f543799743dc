/* What a kind of job provides, and what it may use.
 *
 * The front end calls `plan` and admits the job. Each worker then calls `plan` again, allocates its
 * parts of the results, and calls `run` as a coroutine. So `run` is straight-line code, the same on
 * every worker. Its steps end at yield points and inside the calls of cluster/team.h, where other
 * jobs get their turn. */
#pragma once

#include "array/cut.h"
#include "cluster/team.h"
#include "host/settings.h"
#include "pbd.pb-c.h"
#include "simd/isa.h"
#include "vector/change.h"

enum { PBD_MAX_INPUTS = 64, PBD_MAX_RESULTS = 17, PBD_STRATEGY_NAMES = 128 /* bytes */ };

typedef struct {
    /* Given. Only on the front end do the inputs have their labels. */
    const Pbd__Job *spec;
    int workers;
    int64_t memory; /* the budget of the whole daemon */
    int input_count;
    const pbd_array *inputs[PBD_MAX_INPUTS];
    pbd_sparsity sparse_inputs[PBD_MAX_INPUTS];
    /* A bit for each of the kind's `datasets` that exists. Those follow the request's inputs. */
    uint64_t found;
    /* 0, or for an intermediate the number of the stage that made it. Those come after all others.
     */
    int stages[PBD_MAX_INPUTS];
    const struct pbd_stage *stage; /* of an array operator: see jobs/program/operator.h */
    ProtobufCBinaryData finding;   /* from pbd_task_found; empty at first, and after each stage */
    uint64_t seed;                 /* a random number that is the same in all plans of the job */
    /* On the workers: an update may yet be refused after `run`, so it must be staged. */
    bool provisional;

    /* Filled by `plan`. The results borrow their labels, from the inputs or from constants. */
    int result_count;
    pbd_array results[PBD_MAX_RESULTS];
    int64_t scratch;      /* bytes that `run` allocates at most, on all workers together */
    int64_t cached_index; /* those that it would like to leave in the first input's cached index */
    bool everyone;        /* it needs all workers, wherever its data lies */
    /* NULL, or the name under which a result becomes a dataset. Such results come last, take no
     * targets and are not in the reply. */
    const char *assigns[PBD_MAX_RESULTS];
    int result_parts[PBD_MAX_RESULTS]; /* of a result that is sparse; otherwise 0 */
    bool takes_sparse;                 /* if not, `run` gets a dense copy of each sparse input */
    bool makes_dense;                  /* of a sparse array: said in a refusal for want of memory */
    uint64_t updates;                  /* a bit for each input that it assigns to */
    bool keep_storage;                 /* of the partitions that it assigns to */
    const struct pbd_revision *revision; /* NULL, or see jobs/api/revision.h */
    /* If not 0, this is a stage with that number. Its one result becomes an intermediate, and the
     * job is planned again. */
    int makes;
    uint64_t spent; /* a bit for each intermediate whose elements are no longer needed */
    int adopts;     /* 0, or 1 + an intermediate whose elements become the first result */
    void *state;    /* what the results borrow from, and `run` needs; also after a failure */
    void (*forget)(void *state);
} pbd_plan;

/* What a run has left for the job's next run. Zeroed, it is nothing. */
typedef struct {
    void *data;
    void (*release)(void *data);
} pbd_parked;

/* Releases what is in the place, and puts this there. */
void pbd_park(pbd_parked *place, pbd_parked parked);

typedef struct {
    const pbd_plan *plan;
    pbd_team *team;   /* every worker, or the first alone if it holds all inputs and results */
    bool keeps_index; /* the budget has room for the plan's cached index */
    const pbd_part *inputs[PBD_MAX_INPUTS];
    pbd_part *results[PBD_MAX_RESULTS]; /* allocated but not zeroed: `run` fills them */
    ProtobufCBinaryData *finding;
    /* The worker's one place for such a thing. It releases that when it needs the memory, and
     * another job may replace it. */
    pbd_parked *parked;
    char strategy[PBD_STRATEGY_NAMES]; /* the names of those that ran: see jobs/api/strategy.h */

    /* Each input as a vector, dense or not. Sparse results start empty, and their parts have no
     * data. Their memory is metered (base/context.h), and so is not part of the plan's scratch. */
    pbd_vector *vectors[PBD_MAX_INPUTS], *sparse_results[PBD_MAX_RESULTS];
    /* For each input that is updated, an empty change, in which `run` stages the assignment. The
     * runner applies all of them once every worker has succeeded. */
    pbd_change *changes[PBD_MAX_INPUTS];
} pbd_task;

/* For a job that must see the data to know the shape of its results. It first plans none, and runs
 * to find out. The first worker's finding, which is not empty, then goes into a new plan.
 * A run that finds its plan unfit may do so too, on every worker, and its dense results are
 * dropped. */
bool pbd_task_found(pbd_task *task, const void *finding, size_t size, pbd_error *err);

/* The same for what `plan` finds on the front end alone, as from labels. The workers' plans get it.
 * The second function frees a plan's finding. */
bool pbd_plan_found(pbd_plan *plan, const void *finding, size_t size, pbd_error *err);
void pbd_plan_forget_finding(pbd_plan *plan);

/* Fills this worker's part of a result from a copy of the whole. */
bool pbd_keep_own_part(const pbd_part *result, const void *whole, pbd_context *ctx);

/* A dataset that may be `assigned` need not exist. */
typedef bool pbd_dataset_finder(void *finder, const char *name, bool assigned, pbd_error *err);

typedef struct {
    const char *name; /* for users */
    Pbd__Job__KindCase kind;
    bool internal; /* the daemon runs it for itself, and does not count it among its jobs */
    /* Optional: fails unless the client may ask for this. `is_owner` is true of the daemon's own
     * user on its host. */
    bool (*authorise)(const Pbd__Job *spec, bool is_owner, pbd_error *err);
    /* Optional: whether the spec alone shows that the job may update a dataset or give a name. */
    bool (*may_write)(const Pbd__Job *spec);
    /* Optional: calls `find` for each dataset that the spec itself names. */
    bool (*datasets)(const Pbd__Job *spec, pbd_dataset_finder *find, void *finder, pbd_error *err);
    /* Checks the request and describes its results. It reads no elements. */
    bool (*plan)(pbd_plan *plan, pbd_error *err);
    /* May fail on any one worker at any point outside a collective call: it frees what it holds and
     * returns false, and the others learn of it at their next call to the team. */
    bool (*run)(pbd_task *task, pbd_context *ctx);
} pbd_job_kind;

/* Calls the kind's `plan`, and adds what every job needs. */
bool pbd_plan_make(pbd_plan *plan, const pbd_job_kind *kind, pbd_error *err);

/* Frees and clears what a kind's `plan` has filled. */
void pbd_plan_forget(pbd_plan *plan);

/* How many results are the request's own, and not assignments. */
int pbd_plan_answers(const pbd_plan *plan);

/* Set once on every rank. */
extern const pbd_settings *pbd_job_settings;
