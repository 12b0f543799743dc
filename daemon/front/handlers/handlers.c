/* The table of handlers, by the kind of request. */
#include "front/handlers/handlers.h"

#include "base/arithmetic.h"
#include "front/handlers/service.h"
#include "front/sessions/outcomes.h"

static pbd_handler *const handlers[] = {
    [PBD__REQUEST__BODY_HELLO] = pbd_handle_hello,
    [PBD__REQUEST__BODY_STATUS] = pbd_handle_status,
    [PBD__REQUEST__BODY_STOP] = pbd_handle_stop,
    [PBD__REQUEST__BODY_SHARE] = pbd_handle_share,
    [PBD__REQUEST__BODY_CREATE] = pbd_handle_create,
    [PBD__REQUEST__BODY_WRITE] = pbd_handle_transfer,
    [PBD__REQUEST__BODY_COMMIT] = pbd_handle_commit,
    [PBD__REQUEST__BODY_OPEN] = pbd_handle_open,
    [PBD__REQUEST__BODY_READ] = pbd_handle_transfer,
    [PBD__REQUEST__BODY_RELEASE] = pbd_handle_release,
    [PBD__REQUEST__BODY_LIST] = pbd_handle_list,
    [PBD__REQUEST__BODY_REMOVE] = pbd_handle_remove,
    [PBD__REQUEST__BODY_RUN] = pbd_handle_run,
    [PBD__REQUEST__BODY_WAIT] = pbd_handle_wait,
    [PBD__REQUEST__BODY_CANCEL] = pbd_handle_cancel,
    [PBD__REQUEST__BODY_JOBS] = pbd_handle_jobs,
    [PBD__REQUEST__BODY_SNAPSHOT] = pbd_handle_snapshot,
    [PBD__REQUEST__BODY_MODEL] = pbd_handle_model,
    [PBD__REQUEST__BODY_RECOVER] = pbd_handle_recover,
};

bool pbd_handle(pbd_call *call, pbd_error *err)
{
    size_t body = call->request->body_case;
    bool new_work = body == PBD__REQUEST__BODY_HELLO || body == PBD__REQUEST__BODY_CREATE ||
                    body == PBD__REQUEST__BODY_RUN;
    if (!pbd_service.accept(new_work, err))
        return false;
    if (call->session->greeted && !pbd_request_suits_any_release(call->request) &&
        !pbd_release_check(call->session->release.text, PBD_VERSION, err))
        return false;
    if (body >= PBD_COUNT(handlers) || !handlers[body])
        return pbd_fail(err, PBD_INVALID, "the request is empty, or not one that pbd %s knows",
                        PBD_VERSION);
    if (!call->session->greeted && body != PBD__REQUEST__BODY_HELLO)
        return pbd_fail(err, PBD_UNREACHABLE, "this connection is new, and has not said Hello");
    if (call->payload_size > 0 && body != PBD__REQUEST__BODY_WRITE)
        return pbd_fail(err, PBD_INVALID, "%zu bytes follow a request that takes no payload",
                        call->payload_size);
    return pbd_key_is_valid(call->request, err) && handlers[body](call, err);
}
