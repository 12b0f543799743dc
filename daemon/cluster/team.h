/* The workers of one job, as each of them sees the others.
 *
 * Collective calls are made by all members, in the same order; an assertion checks that. Each one
 * returns false once any member has failed or the job is cancelled, with the cause in the error of
 * the team's context, so that nobody waits for a member that has left. The caller then frees what
 * it holds and returns false. A step may end inside any of them, and at any yield point. */
#pragma once

#include "array/cut.h"
#include "base/context.h"
#include "base/join.h"

/* The runner makes one for each job. Jobs use the functions below, and none of the fields. */
typedef struct pbd_team {
    pbd_context ctx; /* of the job on this member; it comes first, so its yield finds the team */
    int size, member;
    double deadline;  /* of this step */
    double cpu_began; /* this thread's CPU time at the start of the step */
    double most_cpu;  /* spent in it by any member, as of the last agreement after the deadline */
    double all_done;  /* by the slowest member, at the end of the last step */
    /* Ends the step. Returns at the start of the next, with a new deadline; false if cancelled. */
    bool (*pause)(struct pbd_team *team);
    int64_t most_memory; /* the highest peak of any member's meter, at the last agreement */
    bool failed;         /* as all members know */
    bool committed;      /* it can no longer be cancelled */
    pbd_error cause;
} pbd_team;

/* A team without a deadline, which never pauses. */
void pbd_team_init(pbd_team *team, int size, int member, pbd_error *err);

/* The error of a job that was cancelled. */
extern const pbd_error pbd_cancellation;

int pbd_team_size(const pbd_team *team);
int pbd_team_member(const pbd_team *team); /* this worker, from 0 */

/* Collective: waits for all members, which must give the same name and size. After it they can
 * exchange messages, until the next call that may end a step. */
bool pbd_team_enter(pbd_team *team, const char *collective, size_t size);

/* The same, and at no extra cost also as pbd_team_max. */
bool pbd_team_enter_max(pbd_team *team, const char *collective, size_t size, int64_t *values,
                        int count);

/* The same as a barrier, which all members reach in the same function. */
#define pbd_team_agree(team) pbd_team_enter(team, __func__, 0)

/* Collective: agrees that the job will succeed. Its steps go on, but cancelling no longer stops it,
 * and no member may fail. */
bool pbd_team_commit(pbd_team *team);

/* Collective: each of a few values, of at most 2^53, becomes the greatest of all members'. It costs
 * no more than a barrier. */
enum { PBD_MAX_COMPARED = 5 };
bool pbd_team_max(pbd_team *team, int64_t *values, int count);

/* Collective: each of `values` becomes its sum over all members, or the greatest of theirs, in
 * bounded pieces. */
bool pbd_team_sum(pbd_team *team, int64_t *values, int64_t count);
bool pbd_team_greatest(pbd_team *team, int64_t *values, int64_t count);

/* Collective: each member has filled some bytes and left the others 0, and gets those of all. The
 * size is rounded up to a multiple of 8. */
bool pbd_team_unite(pbd_team *team, void *bytes, int64_t size);

/* Collective: for what must be combined in order. A member handles a few runs of members, however
 * many there are. */
bool pbd_team_join(pbd_team *team, const pbd_join *join);

/* Collective: every member gets the first member's bytes. */
bool pbd_team_broadcast(pbd_team *team, void *bytes, int64_t size);

/* Collective: `all` receives `size` bytes from each member, in order. Its cost grows with the team,
 * so it is for a few words that cannot be combined by one of the above. */
bool pbd_team_allgather(pbd_team *team, const void *mine, void *all, size_t size);

/* Collective: this member has `leaving[m]` things for member m, and learns that `arriving[m]` will
 * come from it. */
bool pbd_team_alltoall(pbd_team *team, const int64_t *leaving, int64_t *arriving);

/* Blocks of things that lie end to end, one for each member. */
typedef struct {
    void *things;
    const int64_t *counts;
} pbd_blocks;

/* Collective: moves things of `size` bytes as announced, in bounded pieces and steps. An empty
 * block costs no message. */
bool pbd_team_alltoallv(pbd_team *team, pbd_blocks leaving, pbd_blocks arriving, size_t size);

/* Collective: moves elements between a dataset, wherever they lie, and each member's buffer. Each
 * member names its own region, which may be empty; regions that are stored must not overlap. Any
 * size goes, in bounded pieces and steps. `part` is this worker's part of the dataset; a job may
 * also describe scratch memory of its own as one. */
bool pbd_redistribute(pbd_team *team, const pbd_part *part, pbd_direction direction,
                      pbd_region region, void *buffer);

/* Collective, for the runner: the job succeeded if every member says `ok`. Otherwise the error
 * is, on every member, that of the first one that failed. */
bool pbd_team_finish(pbd_team *team, bool ok);
