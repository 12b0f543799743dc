/* One poll over the signals and the ranks' output. Heartbeats are filtered out of that output, and
 * the rest goes to the log. */
#include "supervisor/watch.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "host/activity.h"
#include "host/heartbeat.h"
#include "host/home.h"
#include "host/log.h"
#include "host/scoreboard.h"
#include "supervisor/notify.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_LOG = 8 * PBD_MIB, START_PATIENCE = 4, STOP_SECONDS = 5 };

/* Only if the log is the home's file: a terminal or systemd's journal looks after itself. */
static void rotate_log(void)
{
    pbd_path path = pbd_home_file(PBD_LOG_FILE);
    struct stat ours, named;
    if (fstat(STDERR_FILENO, &ours) != 0 || ours.st_size < LARGEST_LOG ||
        stat(path.text, &named) != 0 || named.st_ino != ours.st_ino || named.st_dev != ours.st_dev)
        return;
    rename(path.text, pbd_home_file(PBD_LOG_FILE ".1").text);
    int fresh = open(path.text, O_WRONLY | O_CREAT | O_APPEND, 0600);
    dup2(fresh, STDOUT_FILENO);
    dup2(fresh, STDERR_FILENO);
    close(fresh);
}

/* Notes the heartbeats in the ranks' output, and takes them out. Returns the size of the rest. */
static size_t take_heartbeats(pbd_watch *watch, char *text, size_t size)
{
    size_t kept = 0;
    for (const char *next = text; next < text + size; next++) {
        bool beat = *next == PBD_FRONT_BEAT || *next == PBD_WORKER_BEAT;
        bool line_end = watch->after_beat && (*next == '\r' || *next == '\n');
        watch->front_beat |= *next == PBD_FRONT_BEAT;
        watch->worker_beat |= *next == PBD_WORKER_BEAT;
        watch->after_beat = beat || (line_end && *next == '\r');
        if (!beat && !line_end)
            text[kept++] = *next;
    }
    return kept;
}

static void copy_output(pbd_watch *watch)
{
    char text[64 * PBD_KIB];
    for (ssize_t size; (size = read(watch->output, text, sizeof text)) > 0;) {
        size_t kept = take_heartbeats(watch, text, (size_t)size);
        if (kept > 0 && write(STDERR_FILENO, text, kept) > 0)
            rotate_log();
    }
}

/* Whether it was a signal to stop. */
static bool await_event(pbd_watch *watch, int milliseconds)
{
    struct pollfd sources[] = {{.fd = watch->signals, .events = POLLIN},
                               {.fd = watch->output, .events = POLLIN}};
    struct signalfd_siginfo signal;
    poll(sources, PBD_COUNT(sources), milliseconds);
    copy_output(watch);
    if (read(watch->signals, &signal, sizeof signal) <= 0 || signal.ssi_signo == SIGCHLD)
        return false;
    watch->forced = watch->stopping;
    watch->stopping = true;
    pbd_notify("STOPPING=1");
    return true;
}

void pbd_watch_pause(pbd_watch *watch, int milliseconds)
{
    copy_output(watch);
    for (double end = pbd_now() + 1e-3 * milliseconds; !watch->stopping && pbd_now() < end;)
        await_event(watch, milliseconds);
}

/* With its home deleted, nobody could reach the daemon or stop it. */
static bool home_was_deleted(pbd_watch *watch)
{
    struct stat lock;
    if (watch->stopping || fstat(watch->lock, &lock) != 0 || lock.st_nlink > 0)
        return false;
    return watch->stopping = true;
}

static int timeout_seconds(const pbd_watch *watch, bool serving)
{
    if (watch->stopping)
        return (int)pbd_min(watch->hang_seconds, STOP_SECONDS);
    return watch->hang_seconds * (serving ? 1 : START_PATIENCE);
}

/* Seconds without a sign of life. They are counted, not timed, so that a machine that was suspended
 * is not hung. */
typedef struct {
    int of_front, of_workers;
    unsigned turns, beats; /* at the last look */
} silence;

/* Once a second. Returns the longer silence. */
static int look(pbd_watch *watch, silence *so_far, bool mpirun_works)
{
    pbd_scoreboard_words *board = pbd_scoreboard();
    unsigned turns = board->turns, beats = board->beats;
    bool worker_works = watch->worker_beat && !watch->forced;
    bool any_works = worker_works || mpirun_works || (watch->front_beat && !watch->forced);
    bool turned = turns != so_far->turns;
    /* As the ranks start and end, the front end waits for the others without turning. */
    so_far->of_front = turned || any_works ? 0 : so_far->of_front + 1;
    /* A front end that is held up cannot hear the workers, which neither clears nor blames them. */
    so_far->of_workers = beats != so_far->beats || worker_works ? 0 : so_far->of_workers + turned;
    so_far->turns = turns;
    so_far->beats = beats;
    watch->front_beat = watch->worker_beat = false;
    if (any_works) {
        board->busy++;
        pbd_notify("EXTEND_TIMEOUT_USEC=%lld", 1000000LL * (watch->hang_seconds + 2));
    }
    return (int)pbd_max(so_far->of_front, so_far->of_workers);
}

int pbd_watch_run(pbd_watch *watch, pid_t mpirun)
{
    pbd_scoreboard_words *board = pbd_scoreboard();
    silence so_far = {.turns = board->turns, .beats = board->beats};
    int status;
    bool serving = false;
    for (double tick = pbd_now() + 1; waitpid(mpirun, &status, WNOHANG) == 0;) {
        bool signal = await_event(watch, serving ? 1000 : 20) || home_was_deleted(watch);
        if (!serving && (serving = board->front != 0))
            pbd_notify("READY=1");
        if (signal && serving)
            kill(board->front, SIGUSR1);
        else if (signal)
            kill(mpirun, SIGKILL);
        if (pbd_now() < tick)
            continue;
        tick = pbd_now() + 0.999;
        /* Before there are ranks, mpirun writes its own files in the home. */
        int missed = look(watch, &so_far, !serving && pbd_process_activity(mpirun) == PBD_BLOCKED);
        /* One look may fall between the last heartbeat and the news of the answer. */
        if (missed > timeout_seconds(watch, serving)) {
            pbd_log("a rank has not answered for %d s", missed);
            kill(mpirun, SIGKILL);
        }
    }
    return status;
}
