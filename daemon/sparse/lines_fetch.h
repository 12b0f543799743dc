/* Getting lines of a sparse matrix that other workers own. */
#pragma once

#include "sparse/lines.h"

/* Collective. The keys of `entries` are the numbers of some lines, ascending. They are replaced by
 * the entries of those lines in order, whose keys are line * length + index. */
bool pbd_lines_fetch(pbd_team *team, const pbd_lines *lines, pbd_entries *entries,
                     pbd_context *ctx);

/* Collective: some places of any lines as dense values, line after line. The ranges may be empty.
 */
bool pbd_lines_fetch_dense(pbd_team *team, const pbd_lines *lines, pbd_range numbers,
                           pbd_range places, void *buffer, pbd_context *ctx);

/* This worker's own lines, and a range of others. */
typedef struct {
    const pbd_lines *own;
    pbd_range others;
    int64_t bytes; /* of `starts`, which also holds the rest */
    int64_t *starts, *keys;
    char *values;
} pbd_extended_lines;

/* Collective. The range may be empty or backwards. Close the lines also after a failure. */
bool pbd_lines_extend(pbd_extended_lines *lines, pbd_team *team, const pbd_lines *own,
                      pbd_range others, pbd_context *ctx);
void pbd_extended_lines_close(pbd_extended_lines *lines, pbd_context *ctx);

pbd_sparse_line pbd_extended_line(const pbd_extended_lines *lines, int64_t number);
