/* Each request has an nng context of its own, so several can be in flight on one socket. While a
 * reply is awaited, Status requests serve as a heartbeat, which tells a slow daemon from a dead
 * one. */
#include "connection/exchange.h"

#include "base/clock.h"
#include "connection/progress.h"
#include "connection/work.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>

/* Time limits, in ticks of PBD_WATCH_MS. Counting ticks, and not reading a clock, keeps a client
 * that was suspended from taking that time for the daemon's silence. */
enum { BEFORE_PROBING = 3, AFTER_CANCEL = 10, FOR_HELLO = 40, SILENCE = 600 };

/* After a failure nobody knows what the daemon did, so the session ends, and with it its jobs. */
static bool lose(const pbd_round_trip *exchange, int failure, pbd_error *err)
{
    nng_close((nng_socket){exchange->session});
    pbd_work_lose();
    if (pbd_work_is_cancelled())
        return pbd_fail(err, PBD_CANCELLED, "cancelled");
    return pbd_fail(err, PBD_UNREACHABLE,
                    failure == NNG_ETIMEDOUT ? "the daemon at %s does not answer"
                                             : "the connection to the daemon at %s is lost",
                    exchange->client->url);
}

/* On a thread of nng's, when the request has gone and again when the reply has come. */
static void advance(void *state)
{
    pbd_round_trip *exchange = state;
    if (!exchange->sent && nng_aio_result(exchange->aio) == 0) {
        exchange->sent = true;
        nng_aio_set_msg(exchange->aio, NULL);
        nng_ctx_recv(exchange->context, exchange->aio);
    } else {
        pbd_semaphore_post(&exchange->ended);
    }
}

/* Takes the frame over. */
static int begin(pbd_round_trip *exchange, pbd_client *client, pbd_session_id session,
                 nng_msg *frame)
{
    *exchange = (pbd_round_trip){.client = client, .session = session};
    int failure =
        client->dropped ? NNG_ECLOSED : nng_ctx_open(&exchange->context, (nng_socket){session});
    if (failure || (failure = nng_aio_alloc(&exchange->aio, advance, exchange))) {
        nng_msg_free(frame);
        return failure;
    }
    nng_aio_set_msg(exchange->aio, frame);
    nng_ctx_send(exchange->context, exchange->aio);
    return 0;
}

/* Ends the exchange, and gives the reply's frame if that has come. */
static nng_msg *end(pbd_round_trip *exchange)
{
    nng_aio_stop(exchange->aio);
    nng_msg *frame = nng_aio_get_msg(exchange->aio);
    nng_ctx_close(exchange->context);
    nng_aio_free(exchange->aio);
    exchange->aio = NULL;
    if (exchange->sent)
        return frame;
    nng_msg_free(frame);
    return NULL;
}

static bool ends_within_tick(pbd_round_trip *exchange)
{
    return pbd_semaphore_take(&exchange->ended, 1e-3 * PBD_WATCH_MS);
}

/* Whether the last Status has been answered. If so, or if there was none, another is sent. */
static bool probe_answered(pbd_round_trip *probe, const pbd_round_trip *awaited)
{
    if (probe->aio && !pbd_semaphore_take(&probe->ended, 0))
        return false;
    if (probe->aio)
        nng_msg_free(end(probe));
    nng_msg *frame = pbd_frame_pack(&PBD_EMPTY_REQUEST(STATUS, status)->base, 0, &(pbd_error){0});
    return frame && begin(probe, awaited->client, awaited->session, frame) == 0;
}

/* A daemon that answers Status is waited for even after a cancel: to leave would end the session,
 * and lose its datasets. */
static int await_reply(pbd_round_trip *exchange)
{
    assert(exchange->aio);
    pbd_call_progress progress = pbd_progress_begin(exchange->client);
    pbd_round_trip probe = {0};
    int failure = 0;
    for (int ticks = 1, silent = 0; !failure && !ends_within_tick(exchange); ticks++) {
        if (ticks < BEFORE_PROBING)
            continue;
        silent = probe_answered(&probe, exchange) ? 0 : silent + 1;
        bool wanted = pbd_progress_show(&progress, "waiting", 0, &(pbd_error){0});
        if (exchange->client->dropped)
            failure = NNG_ECLOSED;
        else if (silent >= (wanted ? SILENCE : AFTER_CANCEL))
            failure = NNG_ETIMEDOUT;
    }
    if (probe.aio)
        nng_msg_free(end(&probe));
    pbd_progress_end(&progress);
    return failure;
}

static Pbd__Reply *conclude(pbd_round_trip *exchange, int failure, nng_msg **payload,
                            pbd_error *err)
{
    nng_msg *frame = end(exchange);
    if (!frame) {
        lose(exchange, failure, err);
        return NULL;
    }
    size_t payload_size = 0;
    Pbd__Reply *reply = pbd_frame_unpack(&pbd__reply__descriptor, nng_msg_body(frame),
                                         nng_msg_len(frame), &payload_size, err);
    if (reply && reply->stamp)
        pbd_work_note_stamp(exchange->client, reply->stamp);
    if (reply && reply->error) {
        pbd_fail_with(err, reply->error);
        pbd_work_explain(err);
        if (err->code == PBD_UNREACHABLE)
            exchange->client->told_of_stop = true;
        pbd_message_free(reply);
        reply = NULL;
    }
    nng_msg_trim(frame, nng_msg_len(frame) - payload_size);
    if (reply && payload)
        *payload = frame;
    else
        nng_msg_free(frame);
    return reply;
}

static bool send_frame(pbd_round_trip *exchange, pbd_client *client, nng_msg *frame,
                       bool any_release, pbd_error *err)
{
    if (!frame)
        return false;
    if (!pbd_check_process(err) || !(any_release || pbd_check_daemon(client, err))) {
        nng_msg_free(frame);
        return false;
    }
    int failure = begin(exchange, client, pbd_work_session(client), frame);
    return !failure || lose(exchange, failure, err);
}

bool pbd_send(pbd_round_trip *exchange, pbd_client *client, nng_msg *frame, pbd_error *err)
{
    return send_frame(exchange, client, frame, false, err);
}

Pbd__Reply *pbd_receive(pbd_round_trip *exchange, nng_msg **payload, pbd_error *err)
{
    return conclude(exchange, await_reply(exchange), payload, err);
}

Pbd__Reply *pbd_ask(pbd_client *client, const Pbd__Request *request, pbd_error *err)
{
    pbd_round_trip exchange;
    Pbd__Reply *reply = NULL;
    PBD_RETRY(send_frame(&exchange, client, pbd_frame_pack(&request->base, 0, err),
                         pbd_request_suits_any_release(request), err) &&
                  (reply = pbd_receive(&exchange, NULL, err)),
              err);
    return reply;
}

bool pbd_tell(pbd_client *client, const Pbd__Request *request, pbd_error *err)
{
    Pbd__Reply *reply = pbd_ask(client, request, err);
    pbd_message_free(reply);
    return reply != NULL;
}

static bool tell_with_key(pbd_client *client, Pbd__Request request, pbd_error *err)
{
    pbd_request_key key;
    if (!pbd_key_attach(client, &key, &request, err))
        return false;
    bool ok = pbd_tell(client, &request, err);
    pbd_key_settle(&key, ok);
    return ok;
}

bool pbd_tell_once(pbd_client *client, const Pbd__Request *request, pbd_error *err)
{
    bool ok;
    PBD_RETRY(ok = tell_with_key(client, *request, err), err);
    return ok;
}

void pbd_tell_best_effort(pbd_client *client, const Pbd__Request *request)
{
    pbd_error ignored;
    pbd_round_trip exchange;
    nng_msg *frame =
        pbd_check_process(&ignored) ? pbd_frame_pack(&request->base, 0, &ignored) : NULL;
    if (!frame || begin(&exchange, client, client->session, frame) != 0)
        return;
    for (int ticks = 1; !ends_within_tick(&exchange) && !client->dropped; ticks++)
        if (ticks >= (exchange.sent ? AFTER_CANCEL : SILENCE))
            break;
    nng_msg_free(end(&exchange));
}

Pbd__Reply *pbd_greet(pbd_client *client, const Pbd__Request *hello, pbd_error *err)
{
    pbd_round_trip exchange;
    nng_msg *frame = pbd_frame_pack(&hello->base, 0, err);
    if (!frame)
        return NULL;
    if (begin(&exchange, client, client->socket.id, frame) != 0) {
        lose(&exchange, NNG_ECLOSED, err);
        return NULL;
    }
    int ticks = 0;
    while (ticks < FOR_HELLO && !client->dropped && !ends_within_tick(&exchange))
        ticks++;
    return conclude(&exchange, ticks == FOR_HELLO ? NNG_ETIMEDOUT : 0, NULL, err);
}
