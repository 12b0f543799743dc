/* Reads each thread's state, and the system call in which it sleeps, from /proc. */
#include "host/activity.h"

#include "base/arithmetic.h"
#include "base/system.h"
#include "host/lease.h"
#include "proto/address.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first ones exist on every architecture, and the others on the older ones. */
static const long idle_calls[] = {
    SYS_futex,         SYS_ppoll,           SYS_pselect6,   SYS_epoll_pwait,
    SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_accept,     SYS_accept4,
#ifdef SYS_poll
    SYS_poll,          SYS_select,          SYS_epoll_wait, SYS_pause,
#endif
};

enum { FILE_START = 128 };

/* `text` is empty, and stays so if the thread has ended meanwhile. */
static void read_about(pid_t process, const char *thread, const char *what, char text[FILE_START])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%.16s/%s", process, thread, what);
    pbd_read_start(path, text, FILE_START - 1);
}

static pbd_activity activity_of(pid_t process, const char *thread)
{
    char stat[FILE_START] = "", call[FILE_START] = "";
    /* "ID (NAME) STATE ...", where the name may hold parentheses. */
    read_about(process, thread, "stat", stat);
    const char *name_end = strrchr(stat, ')');
    if (!name_end || strstr(stat, " (nng:") || strstr(stat, " (" PBD_LEASE_THREAD ")"))
        return PBD_IDLE;
    char state = name_end[2];
    if (state != 'S')
        return state == 'R' ? PBD_RUNS : state == 'D' ? PBD_BLOCKED : PBD_IDLE;
    /* A wait for a FUSE or network file system is a sleep like any other, so the call must tell. */
    read_about(process, thread, "syscall", call);
    char *end;
    long number = strtol(call, &end, 10);
    /* A sleep that a stop has interrupted goes on under a number of its own. */
    bool idle = end == call || number == SYS_restart_syscall;
    for (size_t i = 0; i < PBD_COUNT(idle_calls); i++)
        idle |= number == idle_calls[i];
    return idle ? PBD_IDLE : PBD_BLOCKED;
}

pbd_activity pbd_process_activity(pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    pbd_activity most = PBD_IDLE;
    DIR *tasks = opendir(path);
    if (!tasks)
        return most;
    for (const struct dirent *thread; (thread = readdir(tasks));)
        if (*thread->d_name != '.' && strtol(thread->d_name, NULL, 10) != pbd_thread_id())
            most = (pbd_activity)pbd_max(most, activity_of(process, thread->d_name));
    closedir(tasks);
    return most;
}
