/* The job `predict` predicts the times of collectives, and measures them if asked to. The workers
 * take the cases round-robin, but all take part in each measurement. */
#include "predict/predict.h"
#include "base/memory.h"
#include "base/size.h"
#include "cluster/routes.h"
#include "cluster/stopwatch.h"
#include "jobs/api/job.h"
#include "jobs/predict/cases.h"
#include "proto/frame.h"
#include "proto/models.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const double patience = 0.5;

/* A run that is timed cannot be paused, so other jobs wait for it. */
static const double longest_run = 5;

typedef struct {
    double bytes, root, tree, seconds, measured, error, open_mpi;
} case_row;

typedef struct {
    double rank, parent, bytes, start, end, critical;
} rank_row;

static char case_columns[] = "bytes\0root\0tree\0seconds\0measured\0error\0open_mpi";
static char rank_columns[] = "rank\0parent\0bytes\0start\0end\0critical";

static pbd_array table(int64_t rows, size_t row_size, pbd_labels columns)
{
    return (pbd_array){PBD_F64, PBD_ROW_MAJOR, 2,
                       .dims = {{.length = rows}, {(int64_t)(row_size / sizeof(double)), columns}}};
}

static bool plan_measuring(pbd_plan *plan, const pbd_cases *cases, pbd_error *err)
{
    int64_t bytes = pbd_collective_bytes(&cases->common);
    if (cases->links.ranks != plan->workers)
        return pbd_fail(err, PBD_INVALID,
                        "measuring needs a worker for each rank: the model has %d ranks, and the "
                        "daemon %d workers",
                        cases->links.ranks, plan->workers);
    if (bytes > PBD_MOST_TIMED_BYTES)
        return pbd_fail(err, PBD_LIMIT, "a measured collective moves at most %s, and this one %s",
                        pbd_size(PBD_MOST_TIMED_BYTES).text, pbd_size(bytes).text);
    plan->scratch += PBD_TIMING_BUFFERS * bytes * plan->workers;
    return true;
}

static bool plan_predict(pbd_plan *plan, pbd_error *err)
{
    const Pbd__Predict *spec = plan->spec->predict;
    const Pbd__Model *model = spec->model ? spec->model : pbd_routes_model(err);
    pbd_cases cases;
    if (!model || !pbd_cases_read(&cases, spec, model, err))
        return false;
    if (plan->input_count > 0)
        return pbd_fail(err, PBD_USAGE, "predict takes no inputs");
    if (spec->explain && cases.count > 1)
        return pbd_fail(err, PBD_USAGE,
                        "a tree is shown for one size, root and tree, and there are %" PRId64
                        " cases",
                        cases.count);
    int64_t ranks = cases.links.ranks;
    plan->everyone = spec->measure || cases.count > 1;
    plan->result_count = spec->explain ? 2 : 1;
    plan->results[0] =
        table(cases.count, sizeof(case_row), (pbd_labels){case_columns, sizeof case_columns});
    plan->results[1] =
        table(ranks, sizeof(rank_row), (pbd_labels){rank_columns, sizeof rank_columns});
    int64_t each = pbd_predict_memory(&cases.links) + (int64_t)pbd__predict__get_packed_size(spec);
    plan->scratch = each * (plan->everyone ? plan->workers : 1) +
                    cases.count * (int64_t)sizeof(case_row) +
                    spec->explain * ranks * (int64_t)(sizeof(rank_row) + sizeof(pbd_message_times));
    return !spec->measure || plan_measuring(plan, &cases, err);
}

typedef struct {
    pbd_task *task;
    pbd_cases cases;
    pbd_tree tree;   /* of the last case */
    double open_mpi; /* for its size and root */
} case_sweep;

static bool predict(case_sweep *self, pbd_tree_kind kind, const pbd_collective *collective,
                    double *seconds, pbd_context *ctx)
{
    const pbd_links *links = &self->cases.links;
    if (kind == PBD_TREE_BEST)
        return pbd_tree_best(&self->tree, collective, links, seconds, ctx);
    return (kind == PBD_TREE_GIVEN ? pbd_tree_from_parents(&self->tree, self->cases.spec->parents,
                                                           collective, ctx->err)
                                   : pbd_tree_build(&self->tree, kind, collective, links, ctx)) &&
           pbd_predict_tree(&self->tree, collective, links, seconds, NULL, ctx);
}

static bool run_case(case_sweep *self, int64_t index, case_row *row, pbd_context *ctx)
{
    pbd_team *team = self->task->team;
    pbd_collective collective = pbd_cases_collective(&self->cases, index);
    int64_t tree = index % self->cases.tree_count;
    int64_t bytes = collective.counts ? pbd_collective_bytes(&collective) : collective.bytes;
    *row = (case_row){(double)bytes, collective.root, .measured = NAN, NAN, NAN};
    if (!pbd_yield_with(0, ctx) ||
        !predict(self, self->cases.trees[tree], &collective, &row->seconds, ctx))
        return false;
    if (!isfinite(row->seconds))
        return pbd_fail(ctx->err, PBD_INVALID,
                        "the model's numbers are so large that the time overflows");
    /* Among other trees, `best` keeps its name, so that its rows can be told from theirs. */
    row->tree = self->cases.tree_count > 1 ? self->cases.trees[tree] : self->tree.kind;
    if (!self->cases.spec->measure)
        return true;
    if (row->seconds > longest_run)
        return pbd_fail(
            ctx->err, PBD_LIMIT,
            "a measured run takes at most %g s, and %.3g s are predicted for the %s tree",
            longest_run, row->seconds, pbd_tree_names[self->tree.kind]);
    pbd_relay ours = {&collective, .tree = &self->tree}, theirs = {.collective = &collective};
    if (!pbd_stopwatch(team, ours, patience, &row->measured, ctx) ||
        (tree == 0 && !pbd_stopwatch(team, theirs, patience, &self->open_mpi, ctx)))
        return false;
    row->open_mpi = self->open_mpi;
    row->error = row->measured > 0 ? (row->seconds - row->measured) / row->measured : 0;
    return true;
}

/* Stores the rows `first`, `first + step` and so on of a result. */
static bool store(const case_sweep *self, int result, void *rows, int64_t first, int64_t step,
                  int64_t count)
{
    pbd_part *part = self->task->results[result];
    int64_t columns = part->array.dims[1].length;
    pbd_region region = {first * columns, columns, step * columns, count};
    return pbd_redistribute(self->task->team, part, PBD_STORE, count ? region : (pbd_region){0},
                            rows);
}

static bool run_cases(case_sweep *self, pbd_context *ctx)
{
    int size = pbd_team_size(self->task->team), me = pbd_team_member(self->task->team);
    int64_t count = 0;
    case_row *rows = pbd_new(self->cases.count / size + 1, sizeof *rows, ctx->err), unused;
    bool ok = rows != NULL;
    for (int64_t index = 0; ok && index < self->cases.count; index++) {
        bool mine = index % size == me;
        const pbd_phase outer = pbd_phase_enter_part(index, index + 1, self->cases.count, ctx);
        if (mine || self->cases.spec->measure)
            ok = run_case(self, index, mine ? &rows[count++] : &unused, ctx);
        ctx->phase = outer;
    }
    ok = ok && store(self, 0, rows, me, size, count);
    free(rows);
    return ok;
}

static bool explain(const case_sweep *self, pbd_context *ctx)
{
    int count = pbd_team_member(self->task->team) == 0 ? self->tree.ranks : 0;
    pbd_collective collective = pbd_cases_collective(&self->cases, 0);
    pbd_message_times *timeline = pbd_new(count, sizeof *timeline, ctx->err);
    rank_row *rows = pbd_new(count, sizeof *rows, ctx->err);
    double seconds;
    bool ok = timeline && rows &&
              (count == 0 || pbd_predict_tree(&self->tree, &collective, &self->cases.links,
                                              &seconds, timeline, ctx));
    for (int place = 0; ok && place < count; place++) {
        const pbd_tree_node *nodes = self->tree.nodes, *node = &nodes[place];
        rows[place] = (rank_row){node->rank,          place ? nodes[node->parent].rank : -1,
                                 (double)node->bytes, timeline[place].start,
                                 timeline[place].end, timeline[place].critical};
    }
    ok = ok && store(self, 1, rows, 0, 1, count);
    free(timeline);
    free(rows);
    return ok;
}

static bool run_predict(pbd_task *task, pbd_context *ctx)
{
    const Pbd__Predict *spec = task->plan->spec->predict;
    /* A calibration may replace the daemon's model between two steps of this job. */
    Pbd__Model *copy = spec->model ? NULL : pbd_model_copy(pbd_routes_model(ctx->err), ctx->err);
    const Pbd__Model *model = spec->model ? spec->model : copy;
    case_sweep self = {.task = task};
    bool ok = model && pbd_cases_read(&self.cases, spec, model, ctx->err) &&
              pbd_tree_new(&self.tree, self.cases.links.ranks, ctx->err) && run_cases(&self, ctx) &&
              (!spec->explain || explain(&self, ctx));
    pbd_tree_free(&self.tree);
    pbd_message_free(copy);
    return ok;
}

const pbd_job_kind pbd_job_predict = {"predict", PBD__JOB__KIND_PREDICT, .plan = plan_predict,
                                      .run = run_predict};
