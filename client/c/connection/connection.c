/* Opening and closing a client. A session is one nng socket that has said Hello. When its
 * connection is lost, the client opens a new socket, and starts the local daemon again if that is
 * its job. */
#include "connection/connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "connection/exchange.h"
#include "connection/progress.h"
#include "connection/start.h"
#include "proto/address.h"

#include <nng/protocol/reqrep0/req.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DIAL_MS = 4000, NEVER_MS = 1 << 30, MOST_STARTS = 3 };

static const double reconnect_seconds = 120;

static atomic_int nng_process;

static bool is_forked(void)
{
    return nng_process != 0 && nng_process != getpid();
}

bool pbd_check_process(pbd_error *err)
{
    return !is_forked() ||
           pbd_fail(err, PBD_USAGE,
                    "pbd cannot be used in a forked child of a process that has used it, because "
                    "nng, its messaging library, does not survive a fork: start new processes "
                    "instead, or fork before the first use");
}

static void on_disconnect(nng_pipe pipe, nng_pipe_ev event, void *state)
{
    (void)pipe, (void)event;
    ((pbd_client *)state)->dropped = true;
}

/* nng dials again at a random time, however long a pause it is told to make, and sends a waiting
 * request on. That would reach a new session, which has not said Hello. */
static void on_connect(nng_pipe pipe, nng_pipe_ev event, void *state)
{
    (void)event;
    if (((pbd_client *)state)->pipes++ > 0)
        nng_pipe_close(pipe);
}

typedef struct {
    nng_aio *timer;
    nng_dialer dialer;
} dial_attempt;

static void give_up(void *state)
{
    const dial_attempt *attempt = state;
    if (nng_aio_result(attempt->timer) == 0)
        nng_dialer_close(attempt->dialer);
}

static const char *token_file(void)
{
    const char *path = getenv("PBD_TOKEN_FILE");
    return path && *path ? path : NULL;
}

static bool has_scheme(const char *url, const char *start)
{
    return strncmp(url, start, strlen(start)) == 0;
}

/* nng puts no time limit on a dial. With TLS it checks the daemon's certificate and name. */
static int dial(nng_socket socket, const char *url)
{
    dial_attempt attempt;
    int failure = nng_dialer_create(&attempt.dialer, socket, url);
    if (!failure && has_scheme(url, "tls+"))
        failure = nng_dialer_set_string(attempt.dialer, NNG_OPT_TLS_CA_FILE, token_file())
                      ? NNG_EPEERAUTH
                      : 0;
    if (failure || (failure = nng_aio_alloc(&attempt.timer, give_up, &attempt)))
        return failure;
    nng_sleep_aio(DIAL_MS, attempt.timer);
    failure = nng_dialer_start(attempt.dialer, 0);
    nng_aio_stop(attempt.timer);
    if (failure && nng_aio_result(attempt.timer) == 0)
        failure = NNG_ETIMEDOUT;
    nng_aio_free(attempt.timer);
    return failure;
}

static bool open_socket(pbd_client *client, pbd_error *err)
{
    pbd_path address;
    if (!pbd_url_shorten(client->url, &address, &client->directory, err))
        return false;
    if (has_scheme(client->url, "tls+") && !token_file())
        return pbd_fail(err, PBD_DENIED, "%s needs a token: set PBD_TOKEN_FILE", client->url);
    client->dropped = client->told_of_stop = false;
    client->pipes = 0;
    client->stamp_seconds = 0;
    nng_process = getpid();
    int failure = nng_req0_open(&client->socket);
    if (!failure) {
        nng_socket_set_ms(client->socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
        nng_socket_set_ms(client->socket, NNG_OPT_RECONNMINT, NEVER_MS);
        nng_socket_set_ms(client->socket, NNG_OPT_RECONNMAXT, 0);
        nng_socket_set_size(client->socket, NNG_OPT_RECVMAXSZ, 2 * (size_t)PBD__LIMIT__LIMIT_FRAME);
        nng_pipe_notify(client->socket, NNG_PIPE_EV_ADD_PRE, on_connect, client);
        nng_pipe_notify(client->socket, NNG_PIPE_EV_REM_POST, on_disconnect, client);
        failure = dial(client->socket, address.text);
    }
    if (failure == NNG_EPEERAUTH || failure == NNG_ECRYPTO)
        return pbd_fail(
            err, PBD_DENIED,
            "the daemon at %s did not prove itself: %s must hold a certificate for that host name",
            client->url, token_file());
    if (failure == NNG_EINVAL || failure == NNG_ENOTSUP)
        return pbd_fail(err, PBD_UNREACHABLE,
                        "\"%s\" is not an address such as ipc:///path/socket or tcp://host:port",
                        client->url);
    return !failure || pbd_fail(err, PBD_UNREACHABLE, "no daemon at %s: %s", client->url,
                                nng_strerror(failure));
}

static bool greet(pbd_client *client, pbd_error *err)
{
    pbd_access_token token = {""};
    if (!client->local && token_file() && !pbd_token_read(token_file(), &token, err))
        return false;
    Pbd__Hello hello = PBD__HELLO__INIT;
    hello.version = PBD__PROTOCOL__PROTOCOL_VERSION;
    hello.token = pbd_text_field(token.text);
    hello.release = PBD_VERSION;
    Pbd__Reply *reply = pbd_greet(client, PBD_REQUEST(HELLO, hello, &hello), err);
    if (!reply)
        return false;
    client->release = pbd_release_from(reply->release);
    client->other_release = !pbd_release_check(PBD_VERSION, client->release.text, &(pbd_error){0});
    pbd_message_free(reply);
    return true;
}

bool pbd_check_daemon(pbd_client *client, pbd_error *err)
{
    if (!client->other_release || client->dropped)
        return true;
    pthread_mutex_lock(&client->lock);
    bool ok = pbd_release_check(PBD_VERSION, client->release.text, err);
    pthread_mutex_unlock(&client->lock);
    return ok;
}

static void close_socket(pbd_client *client)
{
    client->session = 0;
    if (client->socket.id)
        nng_close(client->socket);
    if (client->directory >= 0)
        close(client->directory);
    client->socket.id = 0;
    client->directory = -1;
}

static bool open_session(pbd_client *client, pbd_error *err)
{
    close_socket(client);
    if (open_socket(client, err) && greet(client, err))
        client->session = client->socket.id;
    return client->session != 0;
}

static bool open_or_start(pbd_client *client, pbd_error *err)
{
    /* A daemon that is stopping makes the first start seem to succeed, hence a second. */
    for (int starts = 0; !open_session(client, err); starts++)
        if (starts == 2 || !client->starts || err->code != PBD_UNREACHABLE || !pbd_start(NULL, err))
            return false;
    return true;
}

static bool await_daemon(pbd_client *client, pbd_error *err)
{
    pbd_call_progress progress = pbd_progress_begin(client);
    double began = pbd_now();
    for (int failed_starts = 0; !open_session(client, err);) {
        if (client->starts && !pbd_is_supervised() && !pbd_start(NULL, err))
            failed_starts++;
        double waited = pbd_now() - began;
        if (err->code != PBD_UNREACHABLE || client->told_of_stop || client->closed ||
            failed_starts == MOST_STARTS || waited > reconnect_seconds ||
            !pbd_progress_show(&progress, "reconnecting", 0, err))
            break;
        pbd_sleep(waited < 2 ? 0.01 : 0.1);
    }
    pbd_progress_end(&progress);
    return client->session != 0;
}

bool pbd_reconnect(pbd_client *client, pbd_session_id lost, pbd_error *err)
{
    pthread_mutex_lock(&client->lock);
    bool ok = client->reconnects && !client->closed;
    /* There is no waiting for a daemon that said it was stopping, or once a wait has failed. */
    if (ok && (client->told_of_stop || !client->session))
        ok = open_or_start(client, err);
    else if (ok && client->session == lost)
        ok = await_daemon(client, err);
    pthread_mutex_unlock(&client->lock);
    return ok;
}

static pbd_client *new_client(const char *url, bool reconnects, pbd_error *err)
{
    pbd_path home;
    url = pbd_chosen_url(url);
    if (!pbd_check_process(err) || (!url && !pbd_home(&home, err)))
        return NULL;
    pbd_client *client = pbd_new(1, sizeof *client, err);
    if (!client)
        return NULL;
    *client = (pbd_client){.references = 1,
                           .url = strdup(url ? url : pbd_home_url(&home).text),
                           .local = !url || has_scheme(url, "ipc:"),
                           .reconnects = reconnects,
                           .starts = reconnects && !url,
                           .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                           .directory = -1,
                           .window_lock = PTHREAD_MUTEX_INITIALIZER};
    if (open_or_start(client, err))
        return client;
    pbd_close(client);
    return NULL;
}

pbd_client *pbd_attach(const char *url, pbd_error *err)
{
    return new_client(url, false, err);
}

pbd_client *pbd_connect(const char *url, pbd_error *err)
{
    return new_client(url, true, err);
}

void pbd_watch(pbd_client *client, pbd_watcher *watcher, void *state)
{
    client->watcher = watcher;
    client->watcher_state = state;
}

void pbd_close(pbd_client *client)
{
    if (!client)
        return;
    client->closed = true;
    if (!is_forked()) {
        pthread_mutex_lock(&client->lock);
        close_socket(client);
        pthread_mutex_unlock(&client->lock);
    }
    pbd_client_release(client);
}

pbd_client *pbd_client_retain(pbd_client *client)
{
    client->references++;
    return client;
}

void pbd_client_release(pbd_client *client)
{
    if (--client->references > 0)
        return;
    if (client->window)
        munmap(client->window, client->window_size);
    free(client->url);
    free(client);
}
