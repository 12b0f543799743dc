/* What one connection holds: handles to datasets, jobs, and a window of shared memory. */
#pragma once

#include "base/index.h"
#include "base/shared.h"
#include "front/datasets/catalogue.h"
#include "proto/release.h"

#include <stdatomic.h>

typedef struct {
    atomic_int references; /* the connection, and each request that is not yet answered */
    bool local;            /* it came through the socket file, from the daemon's owner */
    bool greeted;
    pbd_release_name release; /* the client's */
    pbd_index handles, jobs;
    /* For the queue. */
    int queued, running; /* jobs */
    double last_turn;
    uint64_t served_in; /* the last scan of the queue that has finished with its jobs */
    /* For backpressure. */
    int waiting;      /* requests */
    uint64_t held_in; /* the last retry of those in which one had to go on waiting */
    struct {
        int fd;
        char *memory; /* NULL without a window */
        size_t size;
        pbd_shared_file file;
    } window;
} pbd_front_session;

/* With the connection's reference, which pbd_session_close gives up. */
pbd_front_session *pbd_session_new(bool local, pbd_error *err);
void pbd_session_close(pbd_front_session *session);
void pbd_session_release(pbd_front_session *session);

/* Whether the client may use this number for a new handle. */
bool pbd_session_check_handle(const pbd_front_session *session, uint64_t handle, pbd_error *err);
bool pbd_session_hold(pbd_front_session *session, uint64_t handle, pbd_front_dataset *dataset,
                      pbd_error *err);
void pbd_session_let_go(pbd_front_session *session, uint64_t handle);

/* `uploading` says whether the dataset must be between Create and Commit, or must not be. */
pbd_front_dataset *pbd_session_find(const pbd_front_session *session, uint64_t handle,
                                    bool uploading, pbd_error *err);

/* The first function fails once the dataset's elements have been reordered, and this one after any
 * change of its shape. */
pbd_front_dataset *pbd_session_find_input(const pbd_front_session *session, uint64_t handle,
                                          pbd_error *err);

/* Both find a stale handle too. The second is for telling the client the present shape. */
pbd_front_dataset *pbd_session_peek(const pbd_front_session *session, uint64_t handle);
pbd_front_dataset *pbd_session_refresh(pbd_front_session *session, uint64_t handle, pbd_error *err);

/* Whether it may have a window of this size; and making that. */
bool pbd_session_check_window(const pbd_front_session *session, int64_t size, pbd_error *err);
bool pbd_session_share(pbd_front_session *session, int64_t size, pbd_error *err);
Pbd__Window pbd_session_window(pbd_front_session *session);
