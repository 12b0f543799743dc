/* The bytes of an input, readable at any offset and from any thread. A pipe, gzip and recoded text
 * are first copied to a nameless file in $TMPDIR. */
#pragma once

#include "base/error.h"

/* Follows the progress of pbd_reader_open, and may stop it: if a call fails, so does the opening.
 * It is called from several threads, which is why it is not a pbd_context. */
typedef struct pbd_read_watcher {
    /* Is told how far the work has come, from 0 to 1. Threads report out of order, and 0 says
     * only that the work goes on. */
    bool (*advance)(struct pbd_read_watcher *self, double done, pbd_error *err);
    /* Optional: is asked for memory that grows with the file, and is held until it is closed. */
    bool (*claim)(struct pbd_read_watcher *self, int64_t bytes, pbd_error *err);
    /* Optional: opens each file in place of open(2), and may refuse it. -1 on failure. */
    int (*open)(struct pbd_read_watcher *self, const char *path, pbd_error *err);
} pbd_read_watcher;

typedef struct pbd_source {
    bool is_open;
    int fd;
    const char *memory; /* unless NULL, it holds the bytes in place of a file */
    /* Unless NULL, the bytes come from this member of a zip, which the source owns. */
    struct pbd_zip_member *zip_member;
    int64_t start, size;
    bool is_temporary;
    bool is_folder; /* it has no bytes, and only a decoder of folders can use it */
    /* Unless NULL, it is told where each read ends, as progress between `from` and `to`. */
    pbd_read_watcher *watcher;
    double from, to;
    /* From pbd_source_narrow. `held` is NULL, or has those bytes. */
    int64_t share_begin, share_size;
    char *held;
} pbd_source;

/* "-" is standard input. gzip may expand to `budget` bytes, where 0 is this machine's memory. The
 * watcher is optional. Close the source even if this fails. */
bool pbd_source_open(pbd_source *source, const char *path, int64_t budget,
                     pbd_read_watcher *watcher, pbd_error *err);

/* Opens only a regular file that is not gzip, and says whether it has. Close it in any case. */
bool pbd_source_open_plain(pbd_source *source, const char *path);

/* Reads all of `from`, and appends what it makes of it to `to`. */
typedef bool pbd_source_filter(const pbd_source *from, pbd_source *to, void *setting,
                               pbd_error *err);

/* Replaces the source with a temporary file that the filter fills. This counts as half of the
 * progress that is left. */
bool pbd_source_transform(pbd_source *source, pbd_source_filter *filter, void *setting,
                          pbd_error *err);

/* Fails if a packed file that expands to so many bytes is past the budget. */
bool pbd_check_expansion(double bytes, int64_t budget, pbd_error *err);

/* Makes it UTF-8 without a byte-order mark. A NULL encoding is UTF-8. */
bool pbd_source_as_text(pbd_source *source, const char *encoding, pbd_error *err);

/* Says that the work lies within these bytes, and so measures progress by them. If it `holds` them
 * in memory, which it claims, they are read from the file only once. */
bool pbd_source_narrow(pbd_source *source, int64_t begin, int64_t end, bool holds, pbd_error *err);

/* Frees the bytes that it holds, and returns their number. */
int64_t pbd_source_drop(pbd_source *source);

/* Exactly `size` bytes. */
bool pbd_source_read(const pbd_source *source, int64_t offset, void *bytes, int64_t size,
                     pbd_error *err);
void pbd_source_close(pbd_source *source);

/* For long work that reads nothing: fails if the watcher wants it to stop. */
bool pbd_source_advance(const pbd_source *source, pbd_error *err);

/* Asks the watcher for memory that is about to be allocated. */
bool pbd_source_claim(const pbd_source *source, int64_t bytes, pbd_error *err);

/* Adds to the temporary file of a filter. */
bool pbd_source_append(pbd_source *copy, const void *bytes, int64_t size, pbd_error *err);

/* Where temporary files lie, and the error for one that cannot be made there, from errno. */
const char *pbd_temporary_folder(void);
bool pbd_fail_to_copy(pbd_error *err);
