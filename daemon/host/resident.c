/* Measures this process's memory by /proc/self/statm, mallinfo and mincore. */
#include "host/resident.h"

#include "base/arithmetic.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
static const bool measurable = false;
#else
static const bool measurable = true;
#endif

/* The file begins with three numbers of pages: mapped, resident, and resident but not private. */
int64_t pbd_resident_bytes(void)
{
    static int fd = -1;
    char text[128] = "", *next;
    if (fd < 0)
        fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (!measurable || pread(fd, text, sizeof text - 1, 0) <= 0)
        return 0;
    (void)strtoll(text, &next, 10);
    int64_t resident = strtoll(next, &next, 10);
    return (resident - strtoll(next, NULL, 10)) * getpagesize();
}

/* The heap ends at the program break, and is looked at from there downwards. */
int64_t pbd_resident_gaps(void)
{
    enum { AT_A_TIME = 4096 };
    if (!measurable)
        return 0;
#if __GLIBC_PREREQ(2, 33)
    const struct mallinfo2 heap = mallinfo2();
    const size_t total = heap.arena, used = heap.uordblks;
#else
    /* These counts wrap at 4 GiB, which can only make the gaps seem smaller. */
    const struct mallinfo heap = mallinfo();
    const size_t total = (unsigned)heap.arena, used = (unsigned)heap.uordblks;
#endif
    const int64_t page = getpagesize();
    char *end = sbrk(0);
    end -= (uintptr_t)end % (uintptr_t)page;
    int64_t resident = 0;
    for (int64_t left = (int64_t)total / page, count = AT_A_TIME; left > 0 && count > 0;) {
        unsigned char pages[AT_A_TIME];
        count = pbd_min(count, left);
        /* Other threads' arenas are in the total, so the heap may begin sooner than that says. */
        if (mincore(end - count * page, (size_t)(count * page), pages) != 0) {
            count /= 2;
            continue;
        }
        for (int64_t i = 0; i < count; i++)
            resident += pages[i] & 1;
        end -= count * page;
        left -= count;
    }
    return pbd_max(0, resident * page - (int64_t)used);
}
