/* The memory of another process on this host, which the kernel copies for whoever may trace it. */
#pragma once

#include "base/error.h"

/* The process is the one that is meant only while it holds `witness` at `witness_address`: its id
 * may have passed to another, or mean another in this container. */
typedef struct {
    int pid;
    uint64_t witness_address, witness;
} pbd_foreign;

/* Both fail with PBD_DENIED. */
bool pbd_foreign_read(pbd_foreign process, uint64_t address, void *to, size_t size, pbd_error *err);
bool pbd_foreign_write(pbd_foreign process, uint64_t address, const void *from, size_t size,
                       pbd_error *err);
