/* The inside of a pbd_client: its socket, its session with the daemon, and its shared memory. */
#pragma once

#include "proto/frame.h"
#include "proto/release.h"

#include <pbd.h>
#include <pthread.h>
#include <stdatomic.h>

/* A session is known by the id of its socket, which no other in the process has had. */
typedef uint32_t pbd_session_id;

struct pbd_client {
    atomic_int references; /* its owner, and each dataset */
    char *url;
    bool local; /* it connects through a socket file */
    bool reconnects;
    bool starts; /* it starts the local daemon if none is running */
    atomic_bool closed, told_of_stop;

    pthread_mutex_t lock; /* held to reconnect, and to open a handle again */
    nng_socket socket;
    int directory; /* holds a socket file whose path is too long for an address; or -1 */
    _Atomic pbd_session_id session; /* 0 until the daemon has accepted the socket */
    atomic_bool dropped;            /* the socket's connection has ended */
    atomic_int pipes;               /* connections that the socket has made */
    atomic_bool other_release;      /* the daemon's does not work with this library's */
    pbd_release_name release;       /* the daemon's; under the lock */

    /* The daemon's latest stamp that has come, and when it did, in seconds since boot; 0 if that
     * was not in this session. */
    _Atomic uint64_t stamp;
    _Atomic int64_t stamp_seconds;

    atomic_uint_fast64_t last_handle;
    pbd_watcher *watcher;
    void *watcher_state;

    pthread_mutex_t window_lock; /* held during a transfer through the window */
    pbd_session_id window_session;
    char *window;
    size_t window_size;
};

pbd_client *pbd_client_retain(pbd_client *client);
void pbd_client_release(pbd_client *client);

static inline uint64_t pbd_new_handle(pbd_client *client)
{
    return ++client->last_handle;
}

/* Fails in a forked child, where a call into nng would abort. */
bool pbd_check_process(pbd_error *err);

/* Fails while it is connected to a daemon of another release, which may not know to refuse. */
bool pbd_check_daemon(pbd_client *client, pbd_error *err);

/* Opens a session in place of `lost`, unless another thread has. For a client that does not
 * reconnect it fails, and leaves `err` as it is. */
bool pbd_reconnect(pbd_client *client, pbd_session_id lost, pbd_error *err);
