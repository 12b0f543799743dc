/* Fencing by a lease: a POSIX timer that signals the main thread, and a second thread that keeps
 * putting it off. */
#include "host/lease.h"

#include "base/clock.h"
#include "base/system.h"
#include "host/thread.h"
#include "proto/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RANK_LOOK_MS = 500, RETRY_MS = 100, MOST_RETRIES = 100 };

static pbd_path path;
static bool is_renewing;
static atomic_bool released;
static timer_t expiry;

/* What follows, down to on_expiry, makes only calls that are safe in a signal handler. */
static void give_up(void)
{
    static const char why[] = "the daemon ends: its home was taken over, removed or cut off\n";
    if (released)
        return;
    /* The ranks end with the supervisor, which speaks for all. */
    if (is_renewing)
        (void)!write(STDERR_FILENO, why, sizeof why - 1);
    _exit(EXIT_FAILURE);
}

/* Some file systems keep times in steps of two seconds, so each renewal moves by more than that.
 * It takes no room, and so works on a full disk. */
static void renew(void)
{
    static atomic_uint renewals;
    struct timespec times[2] = {{.tv_nsec = UTIME_NOW},
                                {.tv_sec = time(NULL) - 4 * (time_t)(renewals++ % 4)}};
    utimensat(AT_FDCWD, path.text, times, 0);
}

/* False if the file system gave no answer. */
static bool confirm(void)
{
    /* The lease counts from before the question. This clock runs while the host sleeps. */
    struct itimerspec end = {
        .it_value = pbd_timespec(pbd_seconds_of(CLOCK_BOOTTIME) + 1e-3 * PBD_LEASE_MS)};
    struct statx status;
    if (is_renewing)
        renew();
    /* Without the flag, NFS and FUSE would answer from their caches. */
    if (statx(AT_FDCWD, path.text, AT_STATX_FORCE_SYNC, STATX_MTIME, &status) == 0)
        return timer_settime(expiry, TIMER_ABSTIME, &end, NULL) == 0;
    if (errno == ENOENT || errno == ESTALE || errno == ENOTDIR)
        give_up();
    return false;
}

void pbd_lease_confirm(void)
{
    for (int retries = 0; !released && !confirm(); retries++) {
        if (retries == MOST_RETRIES)
            give_up();
        poll(NULL, 0, RETRY_MS);
    }
}

/* For a moment at most: until the thread has put the timer off again, or ended the process. */
static void await_thread(void)
{
    struct itimerspec left;
    for (int waited = 0; waited < PBD_PROBE_MS && !released; waited++, poll(NULL, 0, 1))
        if (timer_gettime(expiry, &left) != 0 || left.it_value.tv_sec || left.it_value.tv_nsec)
            return;
}

static void on_expiry(int number)
{
    (void)number;
    int before = errno;
    (is_renewing ? await_thread : pbd_lease_confirm)();
    errno = before;
}

static void keep_confirming(void)
{
    pthread_setname_np(pthread_self(), PBD_LEASE_THREAD);
    while (poll(NULL, 0, is_renewing ? PBD_RENEWAL_MS : RANK_LOOK_MS), !released)
        confirm();
}

bool pbd_lease_hold(const pbd_path *file, bool renews, pbd_error *err)
{
    path = *file;
    is_renewing = renews;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = pbd_thread_id();
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_expiry, .sa_flags = SA_RESTART}, NULL);
    if (timer_create(CLOCK_BOOTTIME, &event, &expiry) != 0)
        return pbd_fail(err, PBD_SYSTEM, "cannot create a timer: %m");
    if (!pbd_thread_start(keep_confirming, err))
        return false;
    sigset_t of_timer;
    sigemptyset(&of_timer);
    sigaddset(&of_timer, SIGRTMIN);
    pthread_sigmask(SIG_UNBLOCK, &of_timer, NULL);
    pbd_lease_confirm();
    return true;
}

void pbd_lease_release(void)
{
    released = true;
}
