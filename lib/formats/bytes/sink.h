/* Where output goes. A regular file is replaced whole or not at all, through any symbolic links and
 * with its permissions kept, even if the power fails. Devices, pipes and open descriptors are
 * written in place. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* What writers have sent to a pipe, a device or a descriptor, which cannot be taken back. A writer
 * that starts the same output over sends only the rest, and fails if the beginning differs. The
 * output is held open until the process ends. Zeroed: nothing. */
typedef struct pbd_written {
    int64_t size;
    uint32_t checksum;
    bool is_held;
} pbd_written;

typedef struct {
    bool is_open, is_terminal;
    bool is_durable; /* committing waits for the disk, as it must where a file is replaced */
    bool is_part;    /* of a file that another sink commits */
    int fd;
    int64_t size, flushed; /* bytes taken, and those on their way to the disk */
    int64_t offset;        /* of a part; those two count from the start of the file */
    struct pbd_gzip *gzip;
    char target[PATH_MAX];         /* empty when writing in place */
    char temporary[PATH_MAX + 32]; /* the name of the unfinished file, while it has one */
    pbd_written *written; /* by all sinks of this output; NULL unless it is written in place */
    pbd_written repeated; /* the part of that which this sink has been given */
} pbd_sink;

/* Fails if the path cannot be opened. A pipe is not tried, as its reader would see it close. */
bool pbd_sink_check(const char *path, pbd_error *err);

/* Takes a sink that is zeroed but for `is_durable`. A NULL path is standard output. Close it even
 * if this fails. */
bool pbd_sink_open(pbd_sink *sink, const char *path, bool gzip, pbd_written *written,
                   pbd_error *err);

/* The same for a regular file in a folder that the caller holds open. No symbolic link is followed,
 * and committing waits for the disk. */
bool pbd_sink_open_in(pbd_sink *sink, int folder, const char *name, pbd_error *err);

/* Gives the unfinished file its `temporary` name now, so that other hosts can open it. */
bool pbd_sink_name_temporary(pbd_sink *sink, pbd_error *err);

/* For the bytes from `offset` on, of an unfinished file that several processes write. Each has
 * opened it for itself. If `fd` is -1, the bytes are only counted. */
bool pbd_sink_open_part(pbd_sink *sink, int fd, int64_t offset, bool gzip, pbd_error *err);

/* Where in the file the bytes so far end. With gzip, that is known once they are committed. */
int64_t pbd_sink_end(const pbd_sink *sink);

bool pbd_sink_check_room(const pbd_sink *sink, int64_t bytes, pbd_error *err);

/* Preallocates room for so many more bytes, which is faster than growing the file bit by bit. */
void pbd_sink_expect(const pbd_sink *sink, int64_t bytes);
bool pbd_sink_write(pbd_sink *sink, const void *bytes, size_t size, pbd_error *err);

/* Seeks to `offset` bytes from where the output began, and writes there. Not for gzip. */
bool pbd_sink_write_at(pbd_sink *sink, int64_t offset, const void *bytes, size_t size,
                       pbd_error *err);
bool pbd_sink_commit(pbd_sink *sink, pbd_error *err);
void pbd_sink_close(pbd_sink *sink);

/* write(2) until all is written. Sets errno on failure. */
bool pbd_write_all(int fd, const void *bytes, size_t size);
