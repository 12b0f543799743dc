/* pbdd is the supervisor, and under mpirun each of the ranks. */
#include "cluster/cluster.h"
#include "front/front.h"
#include "host/heartbeat.h"
#include "host/home.h"
#include "host/lease.h"
#include "host/log.h"
#include "host/resources.h"
#include "host/scoreboard.h"
#include "jobs/api/job.h"
#include "proto/owner.h"
#include "supervisor/supervisor.h"
#include "worker/worker.h"

#include <argp.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((visibility("default"))) const char *argp_program_version = "pbdd " PBD_VERSION;

#ifdef __SANITIZE_ADDRESS__
/* The ranks inherit supervisor/preload/confine.c, which is then loaded before the sanitizer. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
#endif

enum { WORKERS, MEMORY, HOSTFILE, CONFIG, DETACH, RANK, LEASE, RELEASE, OPTIONS, FIRST_KEY = 256 };

static const struct argp_option options[] = {
    [WORKERS] = {"workers", FIRST_KEY + WORKERS, "N", 0, "How many workers (default: one a core)",
                 0},
    [MEMORY] = {"memory", FIRST_KEY + MEMORY, "SIZE", 0, "Memory for all data and jobs, such as 8G",
                0},
    [HOSTFILE] = {"hostfile", FIRST_KEY + HOSTFILE, "FILE", 0,
                  "Open MPI's list of the workers' hosts", 0},
    [CONFIG] = {"config", FIRST_KEY + CONFIG, "FILE", 0,
                "Settings (default: $PBD_HOME/config.json)", 0},
    [DETACH] = {"detach", FIRST_KEY + DETACH, NULL, 0,
                "Run in the background, unless one is running; return when it serves", 0},
    [RANK] = {"rank", FIRST_KEY + RANK, "JSON", OPTION_HIDDEN, NULL, 0},
    [LEASE] = {"lease", FIRST_KEY + LEASE, "NAME", OPTION_HIDDEN, NULL, 0},
    [RELEASE] = {"release", FIRST_KEY + RELEASE, "VERSION", OPTION_HIDDEN, NULL, 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) // NOLINT: argp's type
{
    if (key < FIRST_KEY || key >= FIRST_KEY + OPTIONS)
        return ARGP_ERR_UNKNOWN;
    ((const char **)state->input)[key - FIRST_KEY] = text ? text : "";
    return 0;
}

/* A worker that does not see the home has no file there, and the front end is about to say so. */
static bool hold_lease(const char *name, pbd_error *err)
{
    if (!name ||
        pbd_cluster_about(pbd_cluster_rank())->home_mark != pbd_cluster_about(PBD_FRONT)->home_mark)
        return true;
    pbd_path file = pbd_owner_path(pbd_daemon_home(), name);
    return pbd_lease_hold(&file, false, err);
}

/* The processes of a daemon share structs, so all must be of the supervisor's release. One whose
 * own program was replaced can never start ranks again, and is stopped to make way for a new one.
 */
static void require_release(const char *supervisors)
{
    if (supervisors && strcmp(supervisors, PBD_VERSION) == 0)
        return;
    pbd_path home;
    pid_t supervisor = 0;
    /* A supervisor that stops may end mpirun before that has passed the message on. */
    if (pbd_home(&home, &(pbd_error){0}) && pbd_lock_holder(&home, &supervisor) && supervisor > 0)
        dup2(open(pbd_path_in(&home, PBD_LOG_FILE).text, O_WRONLY | O_APPEND), STDERR_FILENO);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    pbd_log("pbdd on %s is pbd %s, and the daemon was started as %s: install the same release on "
            "all hosts, and run \"pbdctl stop\" and then \"pbdctl start\"",
            host, PBD_VERSION, supervisors ? supervisors : "an older one");
    if (supervisor > 0)
        kill(supervisor, SIGTERM);
    exit(1);
}

static bool be_rank(pbd_settings *settings, const char *const *given, pbd_error *err)
{
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Threads get no heaps of their own, since a trim leaves the free end of those resident. */
    mallopt(M_ARENA_MAX, 1);
    require_release(given[RELEASE]);
    if (!pbd_settings_parse(settings, given[RANK], err) ||
        !pbd_heartbeat_start(settings->hang_seconds, err))
        return false;
    pbd_rank self = {.host_memory = pbd_host_memory(), .home_mark = pbd_scoreboard_read().mark};
    if (!pbd_isa_choose(&self.isa, err))
        return false;
    pbd_job_settings = settings;
    pbd_cluster_join(self);
    if (!hold_lease(given[LEASE], err))
        return false;
    /* A front end that cannot serve ends with status 0 all the same, or mpirun would bury the
     * reason under a report of its own. The supervisor sees that it never served. */
    if (pbd_cluster_rank() != PBD_FRONT)
        pbd_worker_serve();
    else if (!pbd_front_serve(settings, err))
        fprintf(stderr, "%s\n", err->message);
    pbd_cluster_leave();
    return true;
}

static bool gather_settings(pbd_settings *settings, const char *const *given, pbd_error *err)
{
    pbd_path usual = pbd_home_file(PBD_CONFIG_FILE);
    const char *file = given[CONFIG] ? given[CONFIG] : usual.text;
    if ((given[CONFIG] || access(file, F_OK) == 0) && !pbd_settings_read(settings, file, err))
        return false;
    for (int option = 0; option < CONFIG; option++)
        if (given[option] && !pbd_settings_set(settings, options[option].name, given[option], err))
            return false;
    return true;
}

static bool be_supervisor(pbd_settings *settings, const char *const *given, pbd_error *err)
{
    /* Whatever started this may have ignored SIGCHLD. */
    signal(SIGCHLD, SIG_DFL);
    umask(077);
    pbd_path home;
    pbd_isa isa;
    return pbd_isa_choose(&isa, err) && pbd_home(&home, err) &&
           gather_settings(settings, given, err) && pbd_home_create(&home, err) &&
           (given[DETACH] ? pbd_supervisor_detach : pbd_supervisor_run)(settings, err);
}

int main(int argc, char **argv)
{
    static const struct argp parser = {.options = options,
                                       .parser = parse_option,
                                       .doc = "Runs pbd's daemon. Its state is in $PBD_HOME."};
    const char *given[OPTIONS] = {0};
    argp_err_exit_status = 2;
    argp_parse(&parser, argc, argv, 0, NULL, given);
    pbd_host_raise_file_limit();
    pbd_settings settings = PBD_DEFAULT_SETTINGS;
    pbd_error err;
    bool ok = given[RANK] ? be_rank(&settings, given, &err) : be_supervisor(&settings, given, &err);
    pbd_settings_free(&settings);
    if (ok)
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return err.code == PBD_USAGE ? 2 : 1;
}
