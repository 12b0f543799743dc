/* Services of Linux for which glibc 2.28 has no call, or Linux 4.18 no single one. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Bits that differ between calls and processes. They are not for secrets. */
uint64_t pbd_unique_bits(void);

pid_t pbd_thread_id(void);

/* Closes every descriptor from `lowest` up. It may be called between fork and exec. */
void pbd_close_from(int lowest);

/* Whether the process is gone, or is a zombie. */
bool pbd_process_has_ended(pid_t process);

/* A semaphore whose waits do not depend on the time of day. It begins as zero. */
typedef struct {
    atomic_int count;
} pbd_semaphore;

void pbd_semaphore_post(pbd_semaphore *semaphore);

/* Takes one post, if there is one within `seconds`. */
bool pbd_semaphore_take(pbd_semaphore *semaphore, double seconds);
