/* A file that the workers of a job have open together. It outlives one run of the job. */
#pragma once

#include "jobs/api/job.h"
#include "jobs/files/reading.h"

/* Who reads what. */
typedef enum {
    PBD_READ_BY_FIRST, /* the first worker reads it all, as it must with gzip */
    PBD_READ_BY_SHARE, /* each reads a range of the text, wherever those rows belong */
    PBD_READ_BY_PART,  /* each reads its own part of the result */
} pbd_read_way;

typedef struct {
    pbd_reading reading;
    pbd_read_peers peers;
    pbd_team *team; /* of the present run */
    uint64_t token; /* tells it from any other job's */
    Pbd__Load *spec;
    char name[PATH_MAX];
    pbd_read_options options;
    pbd_read_way way;
    pbd_reader *reader; /* NULL on a worker that has not opened it */
} pbd_team_file;

/* Checks the request's options for reading. Their texts are borrowed. */
bool pbd_load_read_options(const Pbd__Load *spec, pbd_read_options *options, pbd_error *err);

/* Collective. The first worker has a reader afterwards, and so have all if they read by share. */
pbd_team_file *pbd_team_file_open(pbd_task *task, pbd_context *ctx);

/* Gives this worker a reader, if it has none. */
bool pbd_team_file_join(pbd_team_file *file, pbd_context *ctx);

/* The first leaves the file for the job's next run. The second is collective, and takes it back; or
 * opens it again, if any worker has had to drop it. */
void pbd_team_file_park(pbd_team_file *file, pbd_task *task);
pbd_team_file *pbd_team_file_resume(pbd_task *task, pbd_context *ctx);

/* Takes a pbd_team_file, or NULL. */
void pbd_team_file_close(void *file);

/* The error for a file that two workers, or two runs, see differently. */
bool pbd_team_file_differs(const pbd_team_file *file, pbd_error *err);
