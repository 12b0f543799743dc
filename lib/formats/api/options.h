/* What a format and its callers share: its description, and the options to read and write. */
#pragma once

#include "formats/bytes/sink.h"
#include "formats/bytes/source.h"

typedef struct {
    const char *name, *extension;
    const char *summary;               /* for help */
    const struct pbd_decoder *decoder; /* NULL if it is only written */
    const struct pbd_encoder *encoder;
    /* A file is of this format if it starts with `magic`, or else as `recognises` says. Where its
     * content cannot tell, its extension does. */
    const char *magic;
    bool (*recognises)(const char *start, int64_t size);
    bool is_known_by_name;
    char sep;         /* of a table, which has room for labels */
    bool is_text;     /* indices in it count from 1 */
    bool has_columns; /* --columns applies */
    bool is_raw;      /* opening costs nothing, so each worker may read its own part */
    bool takes_rows;  /* it is written row-major */
    bool is_sparse;   /* it is written as entries, and not as elements */
    bool is_archive;  /* it holds several arrays, and its encoder is opened for each */
    bool is_tree;     /* it holds a PBD_TREE, and nothing else */
} pbd_format;

/* What a text file may leave open. A zeroed struct lets the file decide. */
typedef enum { PBD_DETECT, PBD_YES, PBD_NO } pbd_choice;

typedef struct {
    const char *name;      /* what the user calls the file, if that is not its path */
    pbd_choice header;     /* the first row names the columns */
    pbd_choice labels;     /* the first column names the rows */
    pbd_choice empty_rows; /* a row of empty cells is one of missing values, and not blank */
    pbd_choice quotes;     /* double quotes enclose cells */
    const char *comment;   /* what comment lines start with; "none" if there are none */
    bool rounds;           /* an integer that a float type cannot hold is rounded */
    bool distances;      /* a table holds distances, and so may be a triangle or a list of pairs */
    const char *member;  /* the array to read from an archive */
    const char *columns; /* the columns to read: names, numbers from 1 and ranges, as "a,3-5" */
    const char *rows;    /* the rows of a table to read, from 1, as "2-100" */
    const char *label_column; /* the name or number of the column that names the rows */
    const char *na;           /* more texts for a missing value, as "?,-999" */
    char sep;                 /* ' ' stands for runs of blanks */
    char decimal;             /* '.' or ',' */
    const char *encoding;     /* an iconv name; NULL is UTF-8 */
    bool are_fixed;           /* the user cannot change these options, and so gets no advice */
    bool has_type;            /* deliver `type` in place of the file's own */
    pbd_type type;
    int64_t skip;   /* lines to pass over at the top */
    int64_t budget; /* bytes that gzip or zip may expand to; 0 is this machine's memory */
    pbd_read_watcher *watcher; /* optional */
} pbd_read_options;

/* The processes that read one text together, as each of them sees the others. */
typedef struct pbd_read_peers {
    int index, count;
    int64_t room; /* bytes of the text that this one may hold in memory */
    /* Collective: `all` receives `size` bytes from each, in order. */
    bool (*gather)(struct pbd_read_peers *self, const void *mine, void *all, size_t size,
                   pbd_error *err);
} pbd_read_peers;

typedef struct pbd_reader pbd_reader;

typedef struct {
    pbd_written *written; /* optional */
    bool lower;           /* for a table alone: the triangle that R prints for a dist */
    bool diag, upper;     /* with these parts filled in */
    const char *member;   /* its name in an archive; NULL for NumPy's arr_0, which stays alone */
    bool sparse;          /* an archive is to take entries, as SciPy's */
    bool has_missing;     /* some bools are NA: only a table holds those, and others get f64 */
    int64_t entries;      /* that a sparse format will be given */
} pbd_write_options;

typedef struct pbd_writer pbd_writer;
