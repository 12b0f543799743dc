#include "front/datasets/access.h"

#include "front/handlers.h"

static uint64_t survey;

uint64_t pbd_access_survey(void)
{
    return ++survey;
}

bool pbd_access_possible(pbd_access access)
{
    bool possible = true;
    for (int i = 0; i < access.count; i++) {
        const pbd_dataset *dataset = access.datasets[i];
        if (dataset && access.updates >> i & 1)
            possible &= dataset->users == 0 && dataset->wanted != survey;
        else if (dataset)
            possible &= !dataset->updating && dataset->wanted_for_update != survey;
    }
    for (int i = 0; i < access.count; i++) {
        if (access.datasets[i])
            access.datasets[i]->wanted = survey;
        if (access.datasets[i] && access.updates >> i & 1)
            access.datasets[i]->wanted_for_update = survey;
    }
    return possible;
}

void pbd_access_begin(pbd_access access)
{
    for (int i = 0; i < access.count; i++)
        if (access.datasets[i])
            access.datasets[i]->users++;
    /* A snapshot's copy may push out other datasets, but by now none of these. */
    for (int i = 0; i < access.count; i++)
        if (access.datasets[i] && access.updates >> i & 1) {
            access.datasets[i]->updating = true;
            if (!access.datasets[i]->absent)
                access.datasets[i]->copy = pbd_dataset_detach_snapshot(access.datasets[i]);
        }
}

static void become_whole(pbd_dataset *dataset)
{
    dataset->updating = false;
    pbd_deferred *next = dataset->deferred;
    dataset->deferred = NULL;
    for (pbd_deferred *waiting; (waiting = next);) {
        next = waiting->next;
        waiting->resume(waiting);
    }
}

void pbd_access_copied(pbd_access access)
{
    for (int i = 0; i < access.count; i++)
        if (access.updates >> i & 1 && access.datasets[i]->copy) {
            become_whole(access.datasets[i]->copy);
            pbd_datasets_release(&access.datasets[i]->copy, 1);
        }
}

void pbd_access_end(pbd_access access)
{
    for (int i = 0; i < access.count; i++) {
        pbd_dataset *dataset = access.datasets[i];
        if (!dataset)
            continue;
        dataset->users--;
        dataset->version += dataset->updating;
        become_whole(dataset);
    }
}

void pbd_access_when_whole(pbd_dataset *dataset, pbd_deferred *deferred)
{
    if (!dataset->updating) {
        deferred->resume(deferred);
        return;
    }
    deferred->next = dataset->deferred;
    dataset->deferred = deferred;
}

bool pbd_handle_snapshot(pbd_call *call, pbd_error *err)
{
    const Pbd__Snapshot *request = call->request->snapshot;
    pbd_dataset *dataset = pbd_session_find(call->session, request->of, false, err);
    pbd_dataset *snapshot = dataset ? pbd_dataset_snapshot(dataset, err) : NULL;
    bool ok = snapshot && pbd_session_hold(call->session, request->handle, snapshot, err);
    pbd_dataset_release(snapshot);
    if (ok)
        pbd_call_reply(call, NULL);
    return ok;
}
