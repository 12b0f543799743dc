/* One command line serves Open MPI 4 and 5, whose libraries can take each other's place without
 * pbd being built again. Where they differ, it sets variables: each ignores those of the other. */
#include "supervisor/mpirun.h"

#include "base/arithmetic.h"
#include "base/system.h"
#include "host/log.h"
#include "host/resources.h"
#include "supervisor/environment.h"
#include "supervisor/hostfile.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The command is built in the child, which is about to become mpirun, so nothing is freed. */
static const char *words[64];
static size_t word_count;

__attribute__((sentinel)) static void add(const char *word, ...)
{
    va_list more;
    va_start(more, word);
    for (; word && word_count < PBD_COUNT(words) - 1; word = va_arg(more, const char *))
        words[word_count++] = word;
    va_end(more);
}

__attribute__((format(printf, 1, 2))) static const char *text(const char *format, ...)
{
    char *made;
    va_list args;
    va_start(args, format);
    if (vasprintf(&made, format, args) < 0)
        abort();
    va_end(args);
    return made;
}

/* As a default: an OMPI_MCA_ variable of the operator's wins. */
static void prefer(const char *parameter, const char *value)
{
    setenv(text("OMPI_MCA_%s", parameter), value, false);
}

typedef struct {
    pbd_path program, mpirun;
    const char *lease;
    pbd_rank_placement placed;
    int confine, scratch, output; /* descriptors in the supervisor */
} launch;

/* Stands in for a path that may be too long, or have characters that Open MPI splits lists on. */
static const char *through_supervisor(int fd)
{
    return text("/proc/%d/fd/%d", getppid(), fd);
}

/* No port is opened by the ranks, and no time is spent looking for networks or for ssh. */
static void confine_to_this_host(const launch *plan)
{
    static const char *const about_networks[] = {
        "OMPI_MCA_oob_tcp_if_include", "OMPI_MCA_oob_tcp_if_exclude", "PRTE_MCA_oob_tcp_if_include",
        "PRTE_MCA_oob_tcp_if_exclude", "PRTE_MCA_prte_if_include",    "PRTE_MCA_prte_if_exclude"};
    for (size_t i = 0; i < PBD_COUNT(about_networks); i++)
        unsetenv(about_networks[i]);
    add("--mca", "pml", "ob1", "--mca", "btl", "self,vader", NULL);
    setenv("OMPI_MCA_plm", "isolated", true);
    setenv("PRTE_MCA_plm", "ssh", true); /* the nearest in PRRTE, and it starts without ssh */
    setenv("OMPI_MCA_oob_tcp_disable_ipv6_family", "1", true);
    /* Inside a batch job, mpirun would spread the ranks over its nodes. */
    setenv("OMPI_MCA_ras", "^slurm,gridengine,tm,pbs,lsf", true);
    unsetenv("PRTE_MCA_ras");
    prefer("coll", "self,basic,tuned,libnbc");
    prefer("orte_tmpdir_base", through_supervisor(plan->scratch));
    setenv("PRTE_MCA_prte_silence_shared_fs", "1", false); /* the home may be on NFS */
    setenv("PMIX_MCA_gds", "hash", false);
    setenv("HWLOC_COMPONENTS", "-pci,-linuxio,-opencl,-gl,-x86", false);
    /* The preload lasts into prterun, which Open MPI 5's mpirun executes. */
    setenv("LD_PRELOAD", through_supervisor(plan->confine), true);
}

static void spread_over_hosts(const launch *plan)
{
    add("--map-by", "seq", "--hostfile", text("%s/hosts", through_supervisor(plan->scratch)), NULL);
    add("-x", "PBD_HOME", "-x", "OPENBLAS_NUM_THREADS", NULL);
    if (getenv("PBD_ISA"))
        add("-x", "PBD_ISA", NULL);
}

static void become_mpirun(const pbd_path *home, const pbd_settings *settings, const launch *plan)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A terminal's Ctrl-C is for the supervisor, which turns it into an orderly stop. */
    setsid();
    dup2(plan->output, STDOUT_FILENO);
    dup2(plan->output, STDERR_FILENO);
    pbd_close_from(STDERR_FILENO + 1);
    pbd_environment_leave_job();
    setenv("PBD_HOME", home->text, true);
    add(plan->mpirun.text, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--stdin",
        "none", "-n", text("%d", (int)plan->placed.workers + 1), NULL);
    /* Each worker has one core, and OpenBLAS would start a thread for every core as it is loaded.
     */
    setenv("OPENBLAS_NUM_THREADS", "1", true);
    /* A rank talks to the launcher of its own host alone. PRRTE would listen on the network. */
    if (!getenv("PMIX_MCA_ptl_base_if_exclude"))
        setenv("PMIX_MCA_ptl_base_if_include", "lo", false);
    /* Open MPI 4's usual way of packing host names refuses those with an underscore. */
    prefer("regx", "naive");
    prefer("odls_base_sigkill_timeout", "0");
    prefer("mpi_yield_when_idle", "1");
    /* An agreement then takes half the hops of a reduce and a broadcast. */
    prefer("coll_libnbc_iallreduce_algorithm", "recursive_doubling");
    /* Copying through shared memory is the faster way. Open MPI 4 and 5 each have a name for it. */
    prefer("btl_vader_single_copy_mechanism", "none");
    prefer("smsc", "^cma,knem,xpmem");
    /* Eight times the defaults: ranks that share a core take turns after every few fragments. */
    prefer("btl_vader_max_send_size", "262144");
    prefer("btl_vader_segment_size", "33554432");
    /* These segments vanish with their last process, and need no room in /dev/shm. */
    prefer("shmem", "sysv");
    (plan->placed.elsewhere ? spread_over_hosts : confine_to_this_host)(plan);
    pbd_environment_translate();
    add(plan->program.text, "--lease", plan->lease, "--release", PBD_VERSION, "--rank",
        settings->json ? cJSON_PrintUnformatted(settings->json) : "{}", NULL);
    execv(words[0], (char *const *)words);
    pbd_log("cannot run %s: %m", words[0]);
    _exit(127);
}

static bool place(const pbd_path *scratch, const pbd_settings *settings, pbd_rank_placement *placed,
                  pbd_error *err)
{
    *placed =
        (pbd_rank_placement){.workers = settings->workers ? settings->workers : pbd_host_cores()};
    return !settings->hostfile ||
           pbd_hostfile_expand(settings, pbd_path_in(scratch, "hosts").text, placed, err);
}

/* That of the library that pbdd loads. pip puts it in the same folder as pbdd. */
static pbd_path find_mpirun(const pbd_path *programs)
{
#ifdef PBD_MPIRUN_IS_BESIDE
    return pbd_path_in(programs, "mpirun");
#else
    (void)programs;
    return (pbd_path){PBD_MPIRUN};
#endif
}

pid_t pbd_mpirun_start(const pbd_path *home, const pbd_path *scratch, const pbd_settings *settings,
                       const char *lease, int output, pbd_error *err)
{
    static launch plan = {.confine = -1, .scratch = -1};
    close(plan.confine);
    close(plan.scratch);
    plan = (launch){.confine = -1, .scratch = -1, .lease = lease, .output = output};
    if (!place(scratch, settings, &plan.placed, err))
        return -1;
    (void)!readlink("/proc/self/exe", plan.program.text, sizeof plan.program.text - 1);
    /* After an upgrade, the ranks start again from the new file. */
    char *deleted = strstr(plan.program.text, " (deleted)");
    if (deleted)
        *deleted = '\0';
    pbd_path directory = plan.program;
    dirname(directory.text);
    plan.mpirun = find_mpirun(&directory);
    pbd_path library = pbd_path_in(&directory, "../lib/pbd/confine.so");
    if ((plan.confine = open(library.text, O_RDONLY | O_CLOEXEC)) < 0) {
        pbd_error_set(err, PBD_SYSTEM, "pbd is not installed whole: %s: %m", library.text);
        return -1;
    }
    plan.scratch = open(scratch->text, O_RDONLY | O_CLOEXEC);
    pid_t child = plan.scratch >= 0 && chdir("/") == 0 ? fork() : -1;
    if (child == 0)
        become_mpirun(home, settings, &plan);
    if (child < 0)
        pbd_error_set(err, PBD_SYSTEM, "cannot start mpirun: %m");
    return child;
}
