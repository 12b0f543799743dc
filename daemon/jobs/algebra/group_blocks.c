/* Sums by few groups, where the workers hold whole rows. Each block of rows gives partial sums
 * (partial_sums.h). It is added up by the worker on which it begins, which fetches the rest. */
#include "base/memory.h"
#include "jobs/algebra/group_sums.h"
#include "jobs/algebra/partial_sums.h"
#include "sparse/lines_fetch.h"

enum {
    SUM = sizeof(double),
    SMALLEST_BLOCK = 1 << 15, /* values */
    /* A block has so many values for each of its sums, and fewer only if that gives few blocks. */
    VALUES_FOR_EACH = 32,
    FEWEST_BLOCKS = 8,
};

static int64_t block_length(const pbd_group_job *job)
{
    const int64_t values = job->sparse ? job->stored : job->rows * job->columns;
    const int64_t each = values / (job->groups * job->columns);
    const int64_t blocks = pbd_max(each / VALUES_FOR_EACH, pbd_min(FEWEST_BLOCKS, each));
    return pbd_ceil_div(job->rows, pbd_max(1, pbd_min(blocks, values / SMALLEST_BLOCK)));
}

int64_t pbd_group_blocks_bytes(const void *state)
{
    const pbd_group_job *job = state;
    const int workers = job->plan->workers;
    const int64_t length = block_length(job), fetched = pbd_min(job->rows, length * workers);
    const int64_t row = job->sparse ? 0 : job->columns * pbd_type_size(job->how.type);
    return pbd_plus(pbd_partial_sums_bytes(job->groups * job->columns * SUM,
                                           pbd_ceil_div(job->rows, length), workers),
                    fetched * row + job->rows * PBD_GROUP_BYTES);
}

typedef struct {
    const pbd_group_job *job;
    pbd_range own, taken; /* the rows that lie here, and those of this worker's blocks */
    int64_t *groups;      /* of the latter */
    const char *held;     /* dense rows */
    char *fetched;
    pbd_lines lines;
    pbd_extended_lines extended;
} block_rows;

static bool fetch_the_rest(block_rows *b, const pbd_task *task, pbd_context *ctx)
{
    if (b->job->sparse)
        return pbd_lines_extend(&b->extended, task->team, &b->lines,
                                (pbd_range){b->own.end, b->taken.end}, ctx);
    const pbd_range rest = {b->own.end * b->job->columns,
                            pbd_max(b->own.end, b->taken.end) * b->job->columns};
    b->fetched = pbd_buffer((rest.end - rest.begin) * pbd_type_size(b->job->how.type), ctx->err);
    return b->fetched && pbd_redistribute(task->team, task->inputs[PBD_SUMMED], PBD_FETCH,
                                          pbd_region_of(rest), b->fetched);
}

/* `values` starts with row `first`. */
static bool add_dense(const block_rows *b, const char *values, int64_t first, pbd_range some,
                      void *sums, pbd_context *ctx)
{
    const int64_t width = b->job->columns, size = pbd_type_size(b->job->how.type);
    if (some.begin >= some.end)
        return true;
    const pbd_grouped_rows rows = {values + (some.begin - first) * width * size,
                                   some.end - some.begin, width, width,
                                   .groups = b->groups + (some.begin - b->taken.begin)};
    return pbd_add_by_group(&b->job->how, rows, sums, width, ctx);
}

static bool add_block(block_rows *b, pbd_range rows, double *sums, pbd_context *ctx)
{
    const pbd_group_job *job = b->job;
    bool ok = pbd_fill_yielding(sums, job->groups * job->columns, SUM, 0, ctx);
    if (!job->sparse)
        return ok &&
               add_dense(b, b->held, b->own.begin,
                         (pbd_range){rows.begin, pbd_min(rows.end, b->own.end)}, sums, ctx) &&
               add_dense(b, b->fetched, b->own.end, (pbd_range){b->own.end, rows.end}, sums, ctx);
    for (int64_t row = rows.begin; ok && row < rows.end; row++)
        ok = pbd_add_line_by_group(&job->how, pbd_extended_line(&b->extended, row), NULL,
                                   sums + b->groups[row - b->taken.begin] * job->columns, ctx);
    return ok;
}

bool pbd_group_blocks(void *state, pbd_task *task, pbd_context *ctx)
{
    const pbd_group_job *job = state;
    const pbd_part *x = task->inputs[PBD_SUMMED], *result = task->results[0];
    const int64_t length = block_length(job);
    block_rows b = {
        job, {x->range.begin / job->columns, x->range.end / job->columns}, .held = x->data};
    bool ok = !job->sparse ||
              pbd_lines_open(&b.lines, task->team, &x->array, task->vectors[PBD_SUMMED], 0, ctx);
    b.own = job->sparse ? b.lines.own : b.own;
    pbd_partial_sums sums = {job->how.sum_type, job->groups * job->columns,
                             .blocks = pbd_blocks_begun_in(b.own, length)};
    b.taken = pbd_rows_of_blocks(sums.blocks, length, job->rows);
    ok = ok && (b.groups = pbd_fetch_groups(task, b.taken, ctx)) != NULL &&
         fetch_the_rest(&b, task, ctx) && pbd_partial_sums_open(&sums, ctx->err);
    for (int64_t done = 0, all = b.taken.end - b.taken.begin; ok && done < all; done += length)
        ok =
            add_block(&b, pbd_batch_at(b.taken, done, length), pbd_partial_sums_next(&sums), ctx) &&
            pbd_partial_sums_push(&sums, ctx) && pbd_yield_with((double)done / (double)all, ctx);
    ok = ok && pbd_partial_sums_total(task->team, &sums, result->range, result->data, ctx);
    pbd_partial_sums_close(&sums);
    pbd_extended_lines_close(&b.extended, ctx);
    pbd_lines_close(&b.lines, ctx);
    pbd_buffer_free(b.fetched);
    pbd_buffer_free(b.groups);
    return ok;
}
