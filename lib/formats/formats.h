/* Reading and writing arrays in files of any format. Both directions stream, so memory does not
 * grow with the file. */
#pragma once

#include "formats/api/compressed.h"
#include "formats/api/coo.h"
#include "formats/api/options.h"

/* The table of formats, which ends in NULL. */
extern const pbd_format *const pbd_formats[];

/* The one that an output's extension names: CSV for none, and for a NULL path. */
const pbd_format *pbd_format_of_output(const char *path, pbd_error *err);

/* "-" is standard input. Every error names the file, and the place in it. The texts of the options
 * must outlive the reader. */
pbd_reader *pbd_reader_open(const char *path, const pbd_read_options *options, pbd_error *err);

/* Whether the file is text that several processes can divide, and long enough to gain by it. */
bool pbd_reader_divides(const char *path, const pbd_read_options *options);

/* Collective: opens such a file, or with NULL peers any. The array is the whole one, except that it
 * has the labels of only this reader's rows. */
pbd_reader *pbd_reader_open_among(const char *path, const pbd_read_options *options,
                                  pbd_read_peers *peers, pbd_error *err);

/* The elements of a dense array that this reader can give: all, unless it has peers. */
pbd_range pbd_reader_share(const pbd_reader *reader);

/* Frees any text that it holds to save reading it again, and returns its size. */
int64_t pbd_reader_drop_text(pbd_reader *reader);

/* Whether the file leaves open which columns it has, as LIBSVM does. */
bool pbd_reader_needs_aligning(const pbd_reader *reader);

/* Gives such files the same first column and the same width, before any is read. */
bool pbd_readers_align(pbd_reader *const *readers, int count, pbd_error *err);

/* Type, order, shape and labels are known from the start. */
const pbd_array *pbd_reader_array(const pbd_reader *reader);

/* The next `count` elements, in the array's order. */
bool pbd_reader_read(pbd_reader *reader, void *elements, int64_t count, pbd_error *err);

/* Makes element `position` the next, so that each of several processes can read its own. */
void pbd_reader_seek(pbd_reader *reader, int64_t position);

/* Optional: says that only this range of elements will be read. For a sparse file it sorts those
 * entries, with metered memory and yield points. Reading then needs no context, and so may be left
 * to another thread. */
bool pbd_reader_narrow(pbd_reader *reader, int64_t first, int64_t end, pbd_context *ctx);

bool pbd_reader_is_sparse(const pbd_reader *reader);

/* The bytes of the array's elements, or of a sparse one's values. */
int64_t pbd_reader_value_bytes(const pbd_reader *reader);

/* For a sparse file that has parts: as pbd_compressed_starts and pbd_compressed_entries. */
bool pbd_reader_read_starts(pbd_reader *reader, pbd_file_lines *some, pbd_error *err);
bool pbd_reader_read_lines(pbd_reader *reader, pbd_file_lines *some, pbd_read_watcher *watcher,
                           pbd_error *err);

/* Such a file lists its entries in memory only after this. Any other sparse one does at once. */
bool pbd_reader_list(pbd_reader *reader, pbd_error *err);

/* Those entries, or with peers this reader's share of them. NULL for a dense file. */
const pbd_coo *pbd_reader_coo(const pbd_reader *reader);
const pbd_format *pbd_reader_format(const pbd_reader *reader);

/* Whether the file holds bools, whatever type they are read as. Of text, its first rows tell. */
bool pbd_reader_is_logical(const pbd_reader *reader);

/* Whether another process should open the file for itself to read a part of the array. */
bool pbd_reader_has_parts(const pbd_reader *reader);

/* The bytes that the file has, once gzip is undone. */
int64_t pbd_reader_size(const pbd_reader *reader);

/* The descriptor of a file that any process can open at no cost and read a part of; or -1. */
int pbd_reader_raw_file(const pbd_reader *reader);

/* How the file was understood, for people: "tab-separated text, with a header and row labels". */
const char *pbd_reader_summary(const pbd_reader *reader);
void pbd_reader_close(pbd_reader *reader);

/* Fails if a writer could not open the path. It changes nothing. */
bool pbd_writer_check_path(const char *path, pbd_error *err);

/* `array` must outlive the writer. */
pbd_writer *pbd_writer_open(const char *path, const pbd_array *array,
                            const pbd_write_options *options, pbd_error *err);

/* A part of a file that several processes write, each through its own descriptor. */
typedef struct {
    int fd;             /* of the unfinished file; -1 to learn only the part's size */
    int64_t offset;     /* in bytes */
    int64_t first, end; /* positions in the array. Only the first part starts at 0 */
    bool is_durable;    /* committing waits for the disk */
} pbd_file_part;

/* How the file of an array is divided. */
typedef struct {
    bool divides;   /* if not, the first part is all */
    bool is_placed; /* pbd_writer_offset knows the offsets, so no part need be measured */
    bool holds_labels;
    int64_t first_part; /* at least so many elements */
} pbd_file_division;

pbd_file_division pbd_writer_division(const pbd_format *format, const char *name,
                                      const pbd_array *array);
int64_t pbd_writer_offset(const pbd_format *format, const pbd_array *array,
                          const pbd_write_options *options, int64_t position);

/* `name` is for messages, and its extension gives the format. Committing a part only completes it,
 * and pbd_writer_end then tells the offset after it. */
pbd_writer *pbd_writer_open_part(const char *name, const pbd_file_part *part,
                                 const pbd_array *array, const pbd_write_options *options,
                                 pbd_error *err);
int64_t pbd_writer_end(const pbd_writer *writer);

/* Fails if the array cannot fit on the file's disk. */
bool pbd_writer_check_room(const pbd_writer *writer, pbd_error *err);

/* The next `count` elements, in the array's order. A closed pipe raises SIGPIPE. */
bool pbd_writer_write(pbd_writer *writer, const void *elements, int64_t count, pbd_error *err);

/* In an archive, follows an array that is whole with another. */
bool pbd_writer_next(pbd_writer *writer, const pbd_array *array, const pbd_write_options *options,
                     pbd_error *err);

/* For a sparse format, in place of elements: more keys, ascending, with their values. All other
 * elements are 0. */
bool pbd_writer_write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                              int64_t count, pbd_error *err);

/* The file appears, whole, at pbd_writer_commit. Closing without it leaves what was there. */
bool pbd_writer_commit(pbd_writer *writer, pbd_error *err);
void pbd_writer_close(pbd_writer *writer);
