/* The file that the workers write together: a temporary one inside data_dirs, which the first
 * worker renames at the end, or one that the client has lent. Each call here waits for the disk on
 * the thread of `disk`. */
#pragma once

#include "base/shared.h"
#include "jobs/api/job.h"
#include "jobs/files/pinned.h"
#include "jobs/files/reading.h"

/* How the other workers find the first one's temporary file. */
typedef struct {
    pbd_shared_file file, folder; /* on its host */
    char name[32];                /* on others; empty until one needs it */
} pbd_temporary_address;

typedef struct {
    const Pbd__Save *spec;
    pbd_team *team;
    pbd_reading disk;
    int fd; /* this worker's own, of the unfinished file */
    pbd_pinned_file folder;
    pbd_sink sink; /* on the first worker */
    pbd_temporary_address address;
} pbd_destination;

/* For a plan: what the request alone shows about the path. */
bool pbd_destination_check(const Pbd__Save *spec, pbd_error *err);

/* Collective. Close it even if this fails. */
bool pbd_destination_open(pbd_destination *file, const pbd_task *task, pbd_context *ctx);

/* Says which bytes this worker is about to write. It waits for the disk on the caller's thread. */
void pbd_destination_claim(const pbd_destination *file, pbd_range bytes);

/* Collective, once each worker has committed its part: the file appears under its name. */
bool pbd_destination_commit(pbd_destination *file, pbd_context *ctx);
void pbd_destination_close(pbd_destination *file, pbd_context *ctx);
