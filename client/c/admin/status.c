/* The daemon's status, as a struct whose texts point into the reply. */
#include "base/memory.h"
#include "connection/exchange.h"
#include "proto/address.h"

#include <stdlib.h>

typedef struct {
    pbd_status status;
    Pbd__Reply *reply;
    pbd_path url;
    pbd_error mismatch;
    pbd_rank_status ranks[];
} status_copy;

pbd_status *pbd_status_get(pbd_client *client, pbd_error *err)
{
    Pbd__Reply *reply = pbd_ask(client, PBD_EMPTY_REQUEST(STATUS, status), err);
    if (!reply)
        return NULL;
    const Pbd__Status *from = reply->status;
    status_copy *copy = pbd_new(1, sizeof *copy + from->n_ranks * sizeof *copy->ranks, err);
    if (!copy) {
        pbd_message_free(reply);
        return NULL;
    }
    copy->reply = reply;
    for (size_t r = 0; r < from->n_ranks; r++) {
        const Pbd__Status__Rank *rank = from->ranks[r];
        copy->ranks[r] = (pbd_rank_status){(int)rank->rank, (int)rank->pid, rank->host, rank->isa};
    }
    bool suits = pbd_release_check(PBD_VERSION, from->version, &copy->mismatch);
    copy->status =
        (pbd_status){.version = from->version,
                     .url = pbd_field_text(from->url, copy->url.text, sizeof copy->url.text),
                     .workers = (int)from->n_ranks - 1,
                     .ranks = copy->ranks,
                     .memory_limit = from->memory_limit,
                     .memory_used = from->memory_used,
                     .datasets = (int64_t)from->datasets,
                     .jobs = (int64_t)from->jobs,
                     .clients = from->clients,
                     .restarts = from->restarts,
                     .jobs_done = (int64_t)from->jobs_done,
                     .jobs_failed = (int64_t)from->jobs_failed,
                     .unrecovered = (int64_t)from->unrecovered,
                     .stray_files = (int64_t)from->stray_files,
                     .warning = suits ? from->warning : copy->mismatch.message,
                     .uptime = from->uptime,
                     .longest_step = from->longest_step,
                     .longest_step_cpu = from->longest_step_cpu,
                     .longest_step_job = from->longest_step_job,
                     .busy = from->busy};
    return &copy->status;
}

void pbd_status_free(pbd_status *status)
{
    if (status)
        pbd_message_free(((status_copy *)status)->reply);
    free(status);
}
