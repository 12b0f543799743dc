#include "front/datasets/budget.h"

#include "base/arithmetic.h"
#include "base/size.h"
#include "cluster/cluster.h"

#include <string.h>

static int64_t limit, used;

/* Data is cut evenly, so the host with the least memory for each of its workers fills first. */
static int64_t cluster_memory(void)
{
    int workers = pbd_cluster_workers();
    int64_t least = INT64_MAX;
    for (int rank = 1; rank <= workers; rank++) {
        const pbd_rank *worker = pbd_cluster_about(rank);
        int neighbours = 1;
        for (int other = 1; other <= workers; other++)
            neighbours +=
                other != rank && strcmp(pbd_cluster_about(other)->host, worker->host) == 0;
        least = pbd_min(least, worker->host_memory / neighbours);
    }
    return least * workers;
}

void pbd_budget_open(int64_t chosen)
{
    limit = chosen ? chosen : cluster_memory() / 5 * 4;
}

int64_t pbd_budget_limit(void)
{
    return limit;
}

int64_t pbd_budget_used(void)
{
    return used;
}

bool pbd_budget_check(const char *what, int64_t bytes, int64_t returning, pbd_error *err)
{
    int64_t available = pbd_max(0, limit - used + returning);
    return bytes <= available ||
           pbd_fail(err, PBD_NO_MEMORY, "%s needs %s of memory, and %s of the daemon's %s is free",
                    what, pbd_size(bytes).text, pbd_size(available).text, pbd_size(limit).text);
}

void pbd_budget_charge(int64_t bytes)
{
    used += bytes;
}
