/* Sending a request and receiving its reply. */
#pragma once

#include "base/system.h"
#include "connection/connection.h"

/* A request in flight. nng holds its address, so it must not be moved. */
typedef struct {
    pbd_client *client;
    pbd_session_id session;
    nng_ctx context;
    nng_aio *aio;
    atomic_bool sent;
    pbd_semaphore ended;
} pbd_round_trip;

/* Takes the frame over, and fails if that is NULL. After a success, pbd_receive must follow.
 * Both are for use inside a piece of work (work.h). */
bool pbd_send(pbd_round_trip *exchange, pbd_client *client, nng_msg *frame, pbd_error *err);

/* The reply, for pbd_message_free; NULL if it is an error. If `payload` is not NULL it receives the
 * reply's payload, for nng_msg_free. */
Pbd__Reply *pbd_receive(pbd_round_trip *exchange, nng_msg **payload, pbd_error *err);

/* Sends and receives, as a piece of work. pbd_tell is for a reply that holds nothing. */
Pbd__Reply *pbd_ask(pbd_client *client, const Pbd__Request *request, pbd_error *err);
bool pbd_tell(pbd_client *client, const Pbd__Request *request, pbd_error *err);

/* As pbd_tell, with an idempotency key, so that the request takes effect once. */
bool pbd_tell_once(pbd_client *client, const Pbd__Request *request, pbd_error *err);

/* For Release and Cancel, which the end of a session does too. It never reconnects, calls no
 * watcher, and waits only briefly. */
void pbd_tell_best_effort(pbd_client *client, const Pbd__Request *request);

/* The first request on the client's socket. */
Pbd__Reply *pbd_greet(pbd_client *client, const Pbd__Request *hello, pbd_error *err);

/* A request of one kind: PBD_REQUEST(OPEN, open, &message). */
#define PBD_REQUEST(KIND, field, value)                                                            \
    (&(Pbd__Request){.base = PROTOBUF_C_MESSAGE_INIT(&pbd__request__descriptor),                   \
                     .body_case = PBD__REQUEST__BODY_##KIND,                                       \
                     .field = (value)})
#define PBD_EMPTY_REQUEST(KIND, field) PBD_REQUEST(KIND, field, &(Pbd__Empty)PBD__EMPTY__INIT)
