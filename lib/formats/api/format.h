/* What a file format supplies: a decoder and an encoder, which work on the reader and the writer
 * below. A new format is a pbd_format named pbd_format_NAME, and one row in formats/formats.c. */
#pragma once

#include "array/cut.h"
#include "formats/api/coo.h"
#include "formats/api/options.h"

struct pbd_reader {
    const pbd_format *format;
    char *name;
    pbd_source source;
    int64_t whole_size; /* of the source, which a decoder may shorten */
    pbd_read_options options;
    pbd_array array;
    int64_t position; /* elements delivered */
    char summary[256];
    pbd_coo coo;
    bool is_sparse;     /* the file itself lists entries */
    bool is_compressed; /* as compressed lines, and not in `coo` */
    int64_t entries;    /* of those lines together */
    bool is_logical;    /* see pbd_reader_is_logical */
    bool rounds;        /* as in pbd_read_options */
    bool is_unpacked;   /* opening has gone through all of the file */
    /* NULL, or those with which it shares the text. It then has only the elements of `share`, the
     * labels of their rows, or some of the entries; but the shape and the keys are of the whole. */
    pbd_read_peers *peers;
    pbd_range share;
    void *state; /* the format's own */
};

struct pbd_writer {
    const pbd_format *format;
    char *name;
    pbd_sink sink;
    const pbd_array *array;
    int64_t position; /* of the next element */
    /* The positions that it writes: all, unless it writes a part. The part that starts at 0 also
     * writes what comes before the elements. */
    int64_t first, end;
    bool is_sparse; /* it takes entries instead */
    /* Where the format cannot hold the bools that come, `array` is this one, of numbers. */
    pbd_array numbers;
    void *state; /* the format's own */
};

/* Messages leave out the file's name. `close` is called even if `open` failed. */
typedef struct pbd_decoder {
    /* Fills `array` and `summary`. */
    bool (*open)(pbd_reader *reader, const pbd_read_options *options, pbd_error *err);
    /* Any range of the elements, so that each of several processes can read its own. A decoder
     * that has filled `coo` needs none. */
    bool (*read)(pbd_reader *reader, int64_t first, int64_t count, void *elements, pbd_error *err);
    /* In place of `read`, for a sparse matrix that the file keeps as compressed lines: rows if the
     * array is row-major, and otherwise columns. `open` then sets `is_sparse` and `is_compressed`.
     * The first gives where each of `count` lines starts among the entries; the line after the last
     * starts at their end. The second gives any range of the entries. Within a line they may come
     * in any order, and repeat. The caller checks the starts and indices. */
    bool (*read_starts)(pbd_reader *reader, int64_t first, int64_t count, int64_t *starts,
                        pbd_error *err);
    bool (*read_entries)(pbd_reader *reader, int64_t first, int64_t count, int64_t *indices,
                         void *values, pbd_error *err);
    /* Optional: whether `open` can divide this text among peers, as api/shares.h does. */
    bool (*divides)(const pbd_source *source, const pbd_read_options *options);
    /* Where a file does not say which columns it has: see pbd_readers_align. */
    bool (*align)(pbd_reader *const *readers, int count, pbd_error *err);
    /* Optional: adds to an error of `open` or `read` the options that would read the file. */
    void (*advise)(const pbd_source *source, const pbd_read_options *options, pbd_error *err);
    void (*close)(void *state);
} pbd_decoder;

typedef struct pbd_encoder {
    bool (*open)(pbd_writer *writer, const pbd_write_options *options, pbd_error *err);
    bool (*write)(pbd_writer *writer, const void *elements, int64_t count, pbd_error *err);
    /* Optional: after the last element. */
    bool (*finish)(pbd_writer *writer, pbd_error *err);
    /* In a sparse format, by ascending key. */
    bool (*write_entries)(pbd_writer *writer, const int64_t *keys, const void *values,
                          int64_t count, pbd_error *err);
    void (*close)(void *state);
    bool drops_labels; /* so they need not be sent to the workers */
    /* The file is its parts end to end, so each of several processes can write its own. The parts
     * of a sparse matrix are whole lines. */
    bool divides;
    /* Optional: where a part that starts at this position lies, if the shape alone decides that. */
    int64_t (*offset_of)(const pbd_array *array, int64_t position);
    /* Optional: how many elements the first part needs. */
    int64_t (*first_part)(const pbd_array *array);
} pbd_encoder;

/* Puts the file's name before the message. */
bool pbd_fail_in(const char *name, pbd_error *err);

/* Fails unless so many elements remain after `position`. */
bool pbd_check_remaining(const pbd_array *array, int64_t position, int64_t count, pbd_error *err);
