/* Stops a daemon: the local one by a signal to its supervisor, which works even if the ranks hang,
 * and any other by a request. */
#include "base/clock.h"
#include "base/system.h"
#include "connection/exchange.h"
#include "connection/start.h"
#include "proto/owner.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { STOP_MS = 600000 };

static bool fail_to_end(pbd_error *err)
{
    return pbd_fail(err, PBD_SYSTEM, "the daemon has not ended after %d s", STOP_MS / 1000);
}

/* The supervisor ends after all other processes, so it is the one to wait for. */
static bool stop_by_signal(const pbd_path *home, pid_t holder, pbd_error *err)
{
    if (kill(holder, SIGTERM) != 0)
        return errno == ESRCH ||
               pbd_fail(err, PBD_SYSTEM, "cannot stop the daemon in %s: %m", home->text);
    for (int waited = 0; !pbd_process_has_ended(holder); waited++) {
        if (waited > STOP_MS)
            return fail_to_end(err);
        pbd_sleep(1e-3);
    }
    return true;
}

static bool stop_by_request(const char *url, pbd_error *err)
{
    pbd_client *client = pbd_attach(url, err);
    bool ok = client && pbd_tell(client, PBD_EMPTY_REQUEST(STOP, stop), err);
    pbd_close(client);
    return ok;
}

/* No signal reaches a supervisor in another PID namespace, but its socket is there. */
static bool stop_out_of_sight(const pbd_path *home, pbd_error *err)
{
    enum { POLL_MS = 10 };
    if (!stop_by_request(NULL, err))
        return pbd_owner_check_reach(home, true, err) && !pbd_is_supervised();
    for (int waited = 0; pbd_is_supervised(); waited += POLL_MS) {
        if (waited > STOP_MS)
            return fail_to_end(err);
        pbd_sleep(1e-3 * POLL_MS);
    }
    return true;
}

bool pbd_stop(const char *url, pbd_error *err)
{
    pbd_path home;
    pid_t holder;
    if (pbd_chosen_url(url))
        return stop_by_request(url, err);
    if (!pbd_home(&home, err))
        return false;
    if (!pbd_lock_holder(&home, &holder))
        return pbd_fail(err, PBD_DENIED, "cannot stop the daemon in %s: %m", home.text);
    if (holder == PBD_UNKNOWN_HOLDER)
        return stop_out_of_sight(&home, err);
    return holder ? stop_by_signal(&home, holder, err) : pbd_owner_check_reach(&home, false, err);
}
