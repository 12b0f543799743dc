/* Runs mpirun until the ranks stop in good order. After a failure it starts them again, with
 * exponential backoff if they did not get as far as serving. */
#include "supervisor/supervisor.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/system.h"
#include "host/home.h"
#include "host/lease.h"
#include "host/log.h"
#include "host/scoreboard.h"
#include "supervisor/mpirun.h"
#include "supervisor/ownership.h"
#include "supervisor/watch.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_PAUSE_MS = 5000 };

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

/* What outlives mpirun has become a child of this process. Ranks die with their parent, but an ssh
 * to a host that is cut off may take long, and is collected later. */
static void reap(void)
{
    for (double end = pbd_now() + 1; pbd_now() < end;) {
        pid_t ended = waitpid(-1, NULL, WNOHANG);
        if (ended < 0)
            return;
        if (ended == 0)
            pbd_sleep(1e-3);
    }
}

/* Ranks that are killed leave their socket and Open MPI's files. */
static void clear_up(const pbd_path *scratch)
{
    pbd_lease_confirm();
    unlink(pbd_home_file(PBD_SOCKET_FILE).text);
    nftw(scratch->text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Whether the ranks ran until they were told to stop. */
static bool run_ranks(pbd_watch *watch, const pbd_settings *settings, int output, pbd_error *err)
{
    pbd_path scratch = pbd_home_file("mpi");
    clear_up(&scratch);
    pbd_scoreboard()->front = 0;
    if (mkdir(scratch.text, 0700) != 0)
        return pbd_fail(err, PBD_SYSTEM, "cannot create %s: %m", scratch.text);
    const char *lease = pbd_ownership_lease_to_ranks(err);
    pid_t mpirun =
        lease ? pbd_mpirun_start(pbd_daemon_home(), &scratch, settings, lease, output, err) : -1;
    if (mpirun < 0)
        return false;
    int status = pbd_watch_run(watch, mpirun);
    reap();
    clear_up(&scratch);
    pbd_watch_pause(watch, 0);
    if (status == 0)
        return pbd_scoreboard()->front ||
               pbd_fail(err, PBD_SYSTEM, "the ranks ended before they served");
    return pbd_fail(err, PBD_SYSTEM, "the ranks failed: mpirun %s %d",
                    WIFEXITED(status) ? "ended with status" : "was killed by signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

/* Ranks that have never served have a fault that trying again will not cure. */
static bool keep_running(pbd_watch *watch, const pbd_settings *settings, int output, pbd_error *err)
{
    pbd_scoreboard_words *board = pbd_scoreboard();
    board->restarts = board->port = 0;
    pbd_scoreboard_set_mark();
    for (int pause_ms = 0;
         !watch->stopping && !run_ranks(watch, settings, output, err) && !watch->stopping;
         board->restarts++) {
        if (!board->front && board->restarts == 0)
            return false;
        pbd_log("%s; starting them again", err->message);
        pause_ms = board->front ? 0 : (int)pbd_min(2 * pause_ms + 100, LONGEST_PAUSE_MS);
        pbd_watch_pause(watch, pause_ms);
    }
    return true;
}

static bool supervise(const pbd_settings *settings, int lock, pbd_error *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int ends[2];
    if (!pbd_scoreboard_open(err))
        return false;
    if (pipe2(ends, O_CLOEXEC) != 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0)
        return pbd_fail(err, PBD_SYSTEM, "cannot make a pipe: %m");
    pbd_watch watch = {.signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC),
                       .output = ends[0],
                       .lock = lock,
                       .hang_seconds = (int)settings->hang_seconds};
    bool ok = keep_running(&watch, settings, ends[1], err);
    pbd_lease_confirm();
    unlink(pbd_home_file(PBD_URL_FILE).text);
    return ok;
}

bool pbd_supervisor_run(const pbd_settings *settings, pbd_error *err)
{
    /* What the starter left open, such as its own listening sockets, is not the daemon's. */
    pbd_close_from(STDERR_FILENO + 1);
    int lock;
    if (!pbd_ownership_take(&lock, err))
        return false;
    bool ok = supervise(settings, lock, err);
    pbd_ownership_release();
    return ok;
}
