/* Agreement: the allreduce with which every wait among a job's workers begins. Each member says why
 * it came. One whose step is used up comes too, and so does one that has failed, so nobody is left
 * waiting for a member that has paused or gone. */
#include "cluster/team.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "cluster/world.h"

#include <assert.h>
#include <math.h>
#include <string.h>

typedef enum { PAUSING, ARRIVED, FINISHING, FAILING } arrival;

/* The places of the vector that is reduced. All members learn the maximum of each. */
enum {
    FIRST_FAILED, /* counted from the end, so that the maximum is the first member */
    ANY_PAUSING,
    ANY_LATE,
    MOST_LEFT,
    MOST_CPU,
    MOST_MEMORY,
    SIGNATURE, /* of the collective; with the next, its maximum and its minimum */
    MINUS_SIGNATURE,
    VALUES,
    PLACES = VALUES + PBD_MAX_COMPARED
};

const pbd_error pbd_cancellation = {PBD_CANCELLED, "the job was cancelled"};

int pbd_team_size(const pbd_team *team)
{
    return team->size;
}

int pbd_team_member(const pbd_team *team)
{
    return team->member;
}

static void reduce(pbd_team *team, arrival why, double all[PLACES])
{
    const pbd_context *ctx = &team->ctx;
    all[FIRST_FAILED] = why == FAILING ? team->size - team->member : 0;
    all[ANY_PAUSING] = why == PAUSING;
    all[ANY_LATE] = pbd_now() >= team->deadline;
    all[MOST_LEFT] = 1 - ctx->done;
    if (all[ANY_LATE] > 0)
        all[MOST_CPU] = pbd_seconds_of(CLOCK_THREAD_CPUTIME_ID) - team->cpu_began;
    all[MOST_MEMORY] = ctx->meter ? (double)pbd_meter_peak(ctx->meter) : 0;
    if (team->size > 1) {
        /* Not in place: some of Open MPI 4.1's algorithms give wrong values for that. */
        double own[PLACES];
        MPI_Request request;
        MPI_Iallreduce(memcpy(own, all, sizeof own), all, PLACES, MPI_DOUBLE, MPI_MAX,
                       pbd_workers_comm(), &request);
        pbd_await_all(1, &request);
    }
    team->all_done = 1 - all[MOST_LEFT];
    team->most_cpu = all[MOST_CPU];
    team->most_memory = (int64_t)all[MOST_MEMORY];
    team->failed = all[FIRST_FAILED] > 0;
    if (why == FAILING)
        team->cause = *ctx->err;
    if (team->failed && team->size > 1)
        PBD_BLOCKING(MPI_Bcast(&team->cause, sizeof team->cause, MPI_BYTE,
                               team->size - (int)all[FIRST_FAILED], pbd_workers_comm()));
}

/* Repeats the reduction until no member is merely pausing, and ends the step when one is late. */
static bool agree(pbd_team *team, arrival why, double signature, int64_t *values, int count)
{
    assert(count <= PBD_MAX_COMPARED);
    while (!team->failed) {
        double all[PLACES] = {[SIGNATURE] = signature, [MINUS_SIGNATURE] = -signature};
        for (int i = 0; i < count; i++)
            all[VALUES + i] = (double)values[i];
        reduce(team, why, all);
        if (team->failed)
            break;
        assert((all[ANY_PAUSING] > 0 || all[SIGNATURE] == -all[MINUS_SIGNATURE]) &&
               "the workers have reached different collectives");
        bool pause = all[ANY_PAUSING] > 0 || (all[ANY_LATE] > 0 && why != FINISHING);
        if (pause && !team->pause(team) && !team->committed) {
            team->failed = true;
            team->cause = pbd_cancellation;
        } else if (why == PAUSING || all[ANY_PAUSING] == 0) {
            for (int i = 0; i < count; i++)
                values[i] = (int64_t)all[VALUES + i];
            return true;
        }
    }
    *team->ctx.err = team->cause;
    team->ctx.stopped = true;
    return false;
}

static bool yield(pbd_context *ctx)
{
    pbd_team *team = (pbd_team *)ctx;
    return pbd_now() < team->deadline || agree(team, PAUSING, 0, NULL, 0);
}

void pbd_team_init(pbd_team *team, int size, int member, pbd_error *err)
{
    *team = (pbd_team){{.err = err, .yield = yield, .phase = {0, 1}},
                       .size = size,
                       .member = member,
                       .deadline = INFINITY};
}

/* A hash of the collective's name, and of a size on which its members must agree. */
static double signature_of(const char *name, size_t size)
{
    uint32_t hash = (uint32_t)size;
    while (*name)
        hash = hash * 31 + (uint32_t)*name++;
    return hash;
}

bool pbd_team_enter(pbd_team *team, const char *collective, size_t size)
{
    return pbd_team_enter_max(team, collective, size, NULL, 0);
}

bool pbd_team_enter_max(pbd_team *team, const char *collective, size_t size, int64_t *values,
                        int count)
{
    return agree(team, ARRIVED, signature_of(collective, size), values, count);
}

bool pbd_team_commit(pbd_team *team)
{
    return team->committed = pbd_team_agree(team);
}

bool pbd_team_finish(pbd_team *team, bool ok)
{
    team->ctx.done = 1;
    return agree(team, ok ? FINISHING : FAILING, signature_of(__func__, 0), NULL, 0);
}

bool pbd_team_max(pbd_team *team, int64_t *values, int count)
{
    return pbd_team_enter_max(team, __func__, (size_t)count, values, count);
}

static bool reduce_all(pbd_team *team, const char *collective, MPI_Op operation, int64_t *values,
                       int64_t count)
{
    enum { BETWEEN_AGREEMENTS = 1 << 18 };
    for (int64_t at = 0; at == 0 || at < count; at += BETWEEN_AGREEMENTS) {
        if (!pbd_team_enter(team, collective, (size_t)count))
            return false;
        if (team->size > 1)
            PBD_BLOCKING(MPI_Allreduce(MPI_IN_PLACE, values + at,
                                       (int)pbd_min(BETWEEN_AGREEMENTS, count - at), MPI_INT64_T,
                                       operation, pbd_workers_comm()));
    }
    return true;
}

bool pbd_team_sum(pbd_team *team, int64_t *values, int64_t count)
{
    return reduce_all(team, __func__, MPI_SUM, values, count);
}

bool pbd_team_greatest(pbd_team *team, int64_t *values, int64_t count)
{
    return reduce_all(team, __func__, MPI_MAX, values, count);
}

bool pbd_team_unite(pbd_team *team, void *bytes, int64_t size)
{
    return pbd_team_sum(team, bytes, pbd_ceil_div(size, sizeof(int64_t)));
}

bool pbd_team_allgather(pbd_team *team, const void *mine, void *all, size_t size)
{
    if (!pbd_team_enter(team, __func__, size))
        return false;
    if (team->size > 1)
        PBD_BLOCKING(
            MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, pbd_workers_comm()));
    else if (size > 0)
        memcpy(all, mine, size);
    return true;
}
