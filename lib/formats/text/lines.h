/* The fast path for text: whole lines in memory are split into cells, and their numbers are parsed
 * in bulk by vector code. */
#pragma once

#include "formats/text/numbers.h"
#include "formats/text/records.h"
#include "formats/text/text.h"

/* A chunk of a file, which one thread takes, is the lines that start within so many bytes. */
enum { PBD_TEXT_CHUNK = 64 << 10 };

/* Start it zeroed. Each read reuses its memory. */
typedef struct {
    char *text; /* a newline follows it, if it does not end in one */
    int64_t offset, size;
    int64_t most;     /* the greatest size so far; what long lines add to it is claimed */
    int64_t overhang; /* the most that a line has run past its chunk */
    pbd_text room, delimiters, cells;
    pbd_text parsed; /* for a caller that has no other place for the numbers */
} pbd_text_lines;

bool pbd_lines_read(pbd_text_lines *lines, const pbd_source *source, char newline, int64_t begin,
                    int64_t end, pbd_error *err);

/* Reads the lines that start in chunk `index`, if any, counted from the line at `first`. */
bool pbd_lines_of_chunk(pbd_text_lines *lines, const pbd_source *source, char newline,
                        int64_t first, int64_t index, pbd_error *err);

/* Takes a pbd_text_lines, which may be the workspace of a parallel loop. */
void pbd_lines_free(void *workspace);

/* A scanner of the lines in memory, which needs no freeing. */
pbd_scanner pbd_lines_scan(const pbd_text_lines *lines, const pbd_dialect *dialect,
                           int64_t first_line);

/* Lines that are one row each. Cell (row, column) gets the number row * row_step + places[column],
 * unless that place is negative. */
typedef struct {
    const pbd_dialect *dialect;
    int64_t rows, width, row_step;
    const int32_t *places;
} pbd_cell_grid;

/* These two say only whether all is well. Reading record by record finds the cause and place. */
bool pbd_lines_split(pbd_text_lines *lines, const pbd_cell_grid *grid);
bool pbd_lines_parse(const pbd_text_lines *lines, const pbd_dialect *dialect, int64_t first_cell,
                     int64_t count, pbd_type type, void *elements);
