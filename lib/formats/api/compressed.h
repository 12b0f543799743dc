/* Reading a sparse matrix that a file keeps as compressed lines, and checking what the file says.
 */
#pragma once

#include "array/cut.h"
#include "formats/api/options.h"

/* Some lines of the matrix. A key is the number of its line, from the first of these, times the
 * length of a line, plus its index in the line. */
typedef struct {
    pbd_range lines;
    int64_t *starts; /* among the file's entries: of each line, and the end of the last */
    void *keys, *values;
    int64_t key_size;
    bool has_repeats;
} pbd_file_lines;

/* The dimension that numbers the lines. */
static inline int pbd_compressed_dim(const pbd_array *matrix)
{
    return matrix->order == PBD_COLUMN_MAJOR;
}

/* Fills `starts`, which then tell how much room the keys and values need. */
bool pbd_compressed_starts(pbd_reader *reader, pbd_file_lines *some, pbd_error *err);

/* Fills the keys, which do not descend, and the values. The watcher is optional. */
bool pbd_compressed_entries(pbd_reader *reader, pbd_file_lines *some, pbd_read_watcher *watcher,
                            pbd_error *err);

/* Puts all entries in the reader's `coo`. */
bool pbd_compressed_list(pbd_reader *reader, pbd_error *err);
