/* Each is made from system calls and /proc, in the same way on old and new systems. */
#include "base/system.h"

#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t pbd_unique_bits(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    /* Early in a boot the kernel has none to give. */
    return (uint64_t)(1e9 * pbd_seconds_of(CLOCK_REALTIME)) * 31 + (uint64_t)getpid();
}

pid_t pbd_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* opendir would allocate, which the child of a process with threads may not. */
void pbd_close_from(int lowest)
{
    close(lowest); /* so that there is a descriptor to list the others with */
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent64 entries[8];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            int fd = (int)strtol(entry->d_name, NULL, 10);
            if (*entry->d_name != '.' && fd >= lowest && fd != folder)
                close(fd);
            at += entry->d_reclen;
        }
    }
    close(folder);
}

bool pbd_process_has_ended(pid_t process)
{
    char path[32], text[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_listed = fd >= 0 && read(fd, text, sizeof text - 1) > 0;
    if (fd >= 0)
        close(fd);
    /* /proc may hide the processes of other users. */
    if (!is_listed)
        return kill(process, 0) != 0 && errno == ESRCH;
    /* The state follows the name, which may itself hold a bracket. The 17th field after it counts
     * threads, which hold the process's files until the last has ended. */
    const char *field = strrchr(text, ')');
    if (!field || (field[2] != 'Z' && field[2] != 'X'))
        return false;
    for (int i = 0; field && i <= 17; i++)
        field = strchr(field + 1, ' ');
    return !field || strtol(field, NULL, 10) <= 1;
}

/* The taker may free the semaphore before the wake, which uses only its address. */
void pbd_semaphore_post(pbd_semaphore *semaphore)
{
    semaphore->count++;
    syscall(SYS_futex, &semaphore->count, FUTEX_WAKE_PRIVATE, 1);
}

bool pbd_semaphore_take(pbd_semaphore *semaphore, double seconds)
{
    for (const double end = pbd_now() + seconds;;) {
        for (int count = semaphore->count; count > 0;)
            if (atomic_compare_exchange_weak(&semaphore->count, &count, count - 1))
                return true;
        const double left = end - pbd_now();
        if (left <= 0)
            return false;
        const struct timespec length = pbd_timespec(left);
        syscall(SYS_futex, &semaphore->count, FUTEX_WAIT_PRIVATE, 0, &length);
    }
}
