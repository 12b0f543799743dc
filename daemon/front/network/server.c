#include "front/network/server.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/size.h"
#include "front/handlers.h"
#include "front/network/connection.h"
#include "front/network/listeners.h"
#include "front/network/operation.h"
#include "front/queue/submit.h"
#include "proto/frame.h"

#include <malloc.h>
#include <stdlib.h>

/* A stranger is a connection that has not said Hello. The oldest makes room for a new one. */
enum { MOST_CLIENTS = 4096, MOST_STRANGERS = 512 };
static const double hello_seconds = 10;

typedef struct peer {
    pbd_connection *connection;
    pbd_session *session;
    double since;
    TAILQ_ENTRY(peer) link;
} peer;

typedef struct {
    pbd_letter letter;
    pbd_call call;
} exchange;

typedef struct {
    TAILQ_HEAD(, peer) peers;
    int count;
} group;

static group strangers = {TAILQ_HEAD_INITIALIZER(strangers.peers), 0},
             clients = {TAILQ_HEAD_INITIALIZER(clients.peers), 0};

static void join(group *to, peer *self)
{
    TAILQ_INSERT_TAIL(&to->peers, self, link);
    to->count++;
}

static void leave(group *from, peer *self)
{
    TAILQ_REMOVE(&from->peers, self, link);
    from->count--;
}

static bool decode(const pbd_letter *letter, pbd_call *call, pbd_error *err)
{
    if (!letter->bytes && letter->size <= PBD__LIMIT__LIMIT_FRAME)
        return pbd_fail(err, PBD_NO_MEMORY, "out of memory for a request of %s",
                        pbd_size((int64_t)letter->size).text);
    call->request = pbd_frame_unpack(&pbd__request__descriptor, letter->bytes, letter->size,
                                     &call->payload_size, err);
    if (call->request)
        call->payload = (char *)letter->bytes + letter->size - call->payload_size;
    return call->request != NULL;
}

static void on_letter(void *owner, pbd_letter *letter)
{
    peer *self = owner;
    pbd_call *call = &((exchange *)letter)->call;
    pbd_error err;
    bool stranger = !self->session->greeted;
    call->session = self->session;
    call->session->references++;
    if (stranger && clients.count >= MOST_CLIENTS)
        pbd_error_set(&err, PBD_LIMIT, "the daemon has %d clients, which is its limit",
                      MOST_CLIENTS);
    if ((stranger && clients.count >= MOST_CLIENTS) || !decode(letter, call, &err) ||
        !pbd_handle(call, &err))
        pbd_call_fail(call, &err);
    if (stranger && self->session->greeted) {
        pbd_connection_trust(self->connection);
        leave(&strangers, self);
        join(&clients, self);
    }
}

static void on_closed(void *owner)
{
    peer *self = owner;
    leave(self->session->greeted ? &clients : &strangers, self);
    pbd_submit_abandon(self->session);
    pbd_session_close(self->session);
    free(self);
}

static void on_stream(nng_stream *stream, bool local)
{
    pbd_error ignored;
    if (strangers.count >= MOST_STRANGERS)
        pbd_connection_close(TAILQ_FIRST(&strangers.peers)->connection);
    peer *self = pbd_new(1, sizeof *self, &ignored);
    if (!self || !(self->session = pbd_session_new(local, &ignored))) {
        nng_stream_free(stream);
        free(self);
        return;
    }
    self->since = pbd_now();
    join(&strangers, self);
    pbd_connection_handlers handlers = {self, sizeof(exchange), on_letter, on_closed};
    if (!(self->connection = pbd_connection_open(stream, local, handlers)))
        on_closed(self);
}

bool pbd_server_open(const pbd_settings *settings, pbd_error *err)
{
    /* nng allocates each reply anew. Handing it back to the system would fault in every page. */
    mallopt(M_MMAP_THRESHOLD, 2 * PBD__LIMIT__LIMIT_CHUNK);
    mallopt(M_TRIM_THRESHOLD, 4 * PBD__LIMIT__LIMIT_CHUNK);
    pbd_operations_open();
    return pbd_listeners_open(settings, on_stream, err);
}

void pbd_server_tidy(void)
{
    for (peer *oldest;
         (oldest = TAILQ_FIRST(&strangers.peers)) && pbd_now() - oldest->since > hello_seconds;)
        pbd_connection_close(oldest->connection);
}

void pbd_server_close(void)
{
    pbd_listeners_close();
    for (peer *next;
         (next = TAILQ_FIRST(&strangers.peers)) || (next = TAILQ_FIRST(&clients.peers));)
        pbd_connection_close(next->connection);
}

int pbd_server_clients(void)
{
    return clients.count;
}

void pbd_call_send(pbd_call *call, nng_msg *frame)
{
    pbd_message_free(call->request);
    pbd_session_release(call->session);
    pbd_letter_answer((pbd_letter *)((char *)call - offsetof(exchange, call)), frame);
}

void pbd_call_reply(pbd_call *call, const Pbd__Reply *reply)
{
    static const Pbd__Reply empty = PBD__REPLY__INIT;
    pbd_error err;
    nng_msg *frame = pbd_frame_pack(reply ? &reply->base : &empty.base, 0, &err);
    if (frame)
        pbd_call_send(call, frame);
    else
        pbd_call_fail(call, &err);
}

void pbd_call_fail(pbd_call *call, const pbd_error *err)
{
    Pbd__Error error = pbd_error_message(err);
    Pbd__Reply reply = PBD__REPLY__INIT;
    reply.error = &error;
    pbd_error ignored;
    pbd_call_send(call, pbd_frame_pack(&reply.base, 0, &ignored));
}
