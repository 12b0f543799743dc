/* An input as a file takes it: its elements or its entries in order, a batch at a time. */
#pragma once

#include "jobs/api/job.h"
#include "jobs/files/reading.h"
#include "sparse/lines.h"

typedef struct {
    pbd_team *team;
    pbd_array array; /* with its labels, in the order of the file */
    bool is_transposed;
    pbd_write_options options;
    pbd_file_division division;
    pbd_range share;       /* the positions that this worker encodes */
    const pbd_part *dense; /* NULL if it has `lines` instead */
    pbd_lines lines;
} pbd_save_content;

/* Whether the file lists the entries of the first input, in place of all its elements. */
bool pbd_save_lists_entries(const pbd_plan *plan, const pbd_format *format);

/* The memory for the batches of an input, on one worker. */
int64_t pbd_save_batch_bytes(const pbd_plan *plan, const pbd_format *format, int input);

/* Collective. Close it even if this fails. */
bool pbd_save_content_open(pbd_save_content *content, const pbd_task *task,
                           const pbd_format *format, int input, pbd_context *ctx);
void pbd_save_content_close(pbd_save_content *content, pbd_context *ctx);

/* Collective: gives this worker's share to its writer, on the thread of `disk`. A worker without a
 * writer only serves the others. */
bool pbd_save_content_write(const pbd_save_content *content, pbd_writer *writer, pbd_reading *disk,
                            pbd_context *ctx);
