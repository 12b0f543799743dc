/* Hello, Status, Stop, Share and Model: the requests about the connection and the daemon itself. */
#include "front/handlers/service.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "cluster/routes.h"
#include "front/datasets/inventory.h"
#include "front/datasets/recovery.h"
#include "front/handlers/handlers.h"
#include "front/memory/budget.h"
#include "front/queue/queue.h"
#include "host/scoreboard.h"
#include "proto/frame.h"
#include "store/head.h"

#include <stdlib.h>

pbd_service_hooks pbd_service;

bool pbd_handle_hello(pbd_call *call, pbd_error *err)
{
    const Pbd__Hello *hello = call->request->hello;
    if (hello->version != PBD__PROTOCOL__PROTOCOL_VERSION)
        return pbd_fail(err, PBD_INVALID,
                        "the client speaks protocol %u, and the daemon, pbd %s, speaks %d: "
                        "install the same release of pbd for both",
                        hello->version, PBD_VERSION, PBD__PROTOCOL__PROTOCOL_VERSION);
    if (!call->session->local && !pbd_service.check_token(hello->token))
        return pbd_fail(err, PBD_DENIED, "the token is missing or wrong: set PBD_TOKEN_FILE");
    call->session->release = pbd_release_from(hello->release);
    call->session->greeted = true;
    pbd_call_reply(call, PBD_REPLY(.stamp = pbd_stamp_now(), .release = PBD_VERSION));
    return true;
}

Pbd__Status pbd_service_figures(void)
{
    Pbd__Status status = pbd_queue_totals();
    status.version = PBD_VERSION;
    status.url = pbd_text_field(pbd_service.url());
    status.memory_limit = pbd_budget_limit();
    status.memory_used = pbd_budget_used();
    status.datasets = pbd_dataset_count();
    status.jobs = pbd_queue_length();
    status.uptime = pbd_now() - pbd_service.started;
    status.clients = (uint32_t)pbd_service.clients();
    status.restarts = (uint32_t)pbd_scoreboard()->restarts;
    status.unrecovered = pbd_recovery_count();
    status.stray_files = pbd_strays_count();
    status.warning = (char *)pbd_recovery_warning();
    return status;
}

bool pbd_handle_status(pbd_call *call, pbd_error *err)
{
    Pbd__Status status = pbd_service_figures();
    status.n_ranks = (size_t)pbd_cluster_workers() + 1;
    status.ranks =
        pbd_new((int64_t)status.n_ranks, sizeof(void *) + sizeof(Pbd__Status__Rank), err);
    if (!status.ranks)
        return false;
    Pbd__Status__Rank *ranks = (Pbd__Status__Rank *)(status.ranks + status.n_ranks);
    for (size_t r = 0; r < status.n_ranks; r++) {
        const pbd_rank *about = pbd_cluster_about((int)r);
        pbd__status__rank__init(status.ranks[r] = &ranks[r]);
        ranks[r].rank = (uint32_t)r;
        ranks[r].pid = (uint32_t)about->pid;
        ranks[r].host = (char *)about->host;
        ranks[r].isa = (char *)pbd_isa_name(about->isa);
    }
    pbd_call_reply(call, PBD_REPLY(.status = &status, .stamp = pbd_stamp_now()));
    free(status.ranks);
    return true;
}

bool pbd_handle_stop(pbd_call *call, pbd_error *err)
{
    (void)err;
    pbd_call_reply(call, NULL);
    pbd_service.stop();
    return true;
}

bool pbd_handle_share(pbd_call *call, pbd_error *err)
{
    if (!pbd_session_share(call->session, call->request->share->size, err))
        return false;
    Pbd__Window window = pbd_session_window(call->session);
    pbd_call_reply(call, PBD_REPLY(.window = &window));
    return true;
}

bool pbd_handle_model(pbd_call *call, pbd_error *err)
{
    Pbd__Model *model = (Pbd__Model *)pbd_routes_model(err);
    if (model)
        pbd_call_reply(call, PBD_REPLY(.model = model));
    return model != NULL;
}
