/* The pcoa job. Its operator is Gower's matrix, which is -1/2 times the squared distances, centred
 * by rows and by columns. The vectors are centred in its place, so the triangle is only read. */
#include "base/memory.h"
#include "dist/dense/forms.h"
#include "jobs/ordination/eigen/axis_names.h"
#include "jobs/ordination/eigen/team_eigen.h"
#include "jobs/ordination/triangle/bands.h"

#include <inttypes.h>
#include <math.h>

enum { COORDINATES, EIGENVALUES, TOTAL, RESULTS };
enum { MOST_POINTS = 1 << 28, USUAL_PRODUCTS = 30 };

/* An eigenvalue below this part of the greatest is only rounding, and its axis has no extent. */
static const double negligible = 1e-14;

typedef struct {
    pbd_dissimilarities distances;
    pbd_bands bands;
    pbd_eigenproblem problem;
    double *centred, *product;
    int64_t *spare;
} ordination;

static int64_t divide(ordination *o, char *memory)
{
    const int64_t column = o->distances.points.length * (int64_t)sizeof(double);
    int64_t used = 0;
    o->problem.values = pbd_arena_take(memory, &used, o->problem.wanted * (int64_t)sizeof(double));
    o->problem.vectors = pbd_arena_take(memory, &used, o->problem.wanted * column);
    o->centred = pbd_arena_take(memory, &used, PBD_THIN * column);
    o->product = pbd_arena_take(memory, &used, PBD_THIN * column);
    o->spare = pbd_arena_take(memory, &used, PBD_THIN * column);
    return used;
}

static void centre(const double *from, double *to, int64_t points, double factor)
{
    double means[PBD_THIN] = {0};
    for (int64_t i = 0; i < points * PBD_THIN; i += PBD_THIN)
        for (int c = 0; c < PBD_THIN; c++)
            means[c] += from[i + c];
    for (int c = 0; c < PBD_THIN; c++)
        means[c] /= (double)points;
    for (int64_t i = 0; i < points * PBD_THIN; i += PBD_THIN)
        for (int c = 0; c < PBD_THIN; c++)
            to[i + c] = (from[i + c] - means[c]) * factor;
}

static bool multiply(void *self, const double *vectors, double *product, pbd_context *ctx)
{
    const ordination *o = self;
    centre(vectors, o->centred, o->bands.points, 1);
    const bool ok = pbd_bands_multiply(&o->bands, o->centred, product, o->spare, ctx);
    centre(product, product, o->bands.points, -0.5);
    return ok;
}

static bool lay_out(ordination *o, const pbd_plan *plan, pbd_error *err)
{
    const Pbd__Pcoa *spec = plan->spec->pcoa;
    pbd_dissimilarities *d = &o->distances;
    if (!pbd_dissimilarities_plan(d, plan, "pcoa", spec->metric, spec->by_columns, 0, err))
        return false;
    const int64_t points = d->points.length;
    o->problem = (pbd_eigenproblem){
        {o, multiply, points, .cost = (double)points * (double)points}, spec->k, .type = d->type};
    if (points > MOST_POINTS)
        return pbd_fail(err, PBD_LIMIT, "pcoa takes up to %d %ss, and X has %" PRId64, MOST_POINTS,
                        d->noun, points);
    return (spec->k >= 1 && spec->k <= points) ||
           pbd_fail(err, spec->k < 1 ? PBD_USAGE : PBD_INVALID,
                    "k must be from 1 to the number of %ss, which is %" PRId64 ", and is %" PRId64,
                    d->noun, points, spec->k);
}

static bool plan_pcoa(pbd_plan *plan, pbd_error *err)
{
    ordination o;
    const pbd_dissimilarities *d = &o.distances;
    int64_t solver;
    if (!lay_out(&o, plan, err) ||
        !pbd_team_eigen_plan(d->points.length, o.problem.wanted, plan->workers, &solver, err))
        return false;
    const pbd_dim axes = {.length = o.problem.wanted};
    plan->results[COORDINATES] = (pbd_array){d->type, PBD_ROW_MAJOR, 2, .dims = {d->points, axes}};
    plan->results[EIGENVALUES] = (pbd_array){PBD_F64, PBD_ROW_MAJOR, 1, .dims = {axes}};
    plan->results[TOTAL] = (pbd_array){.type = PBD_F64};
    plan->result_count = RESULTS;
    plan->scratch = pbd_plus(solver, pbd_times(divide(&o, NULL), plan->workers));
    pbd_dissimilarities_declare(d, pbd_bands_bytes(d, plan->workers), plan);
    return pbd_name_axes(plan, "PCo", err);
}

/* Collective: the trace of Gower's matrix, which is the sum of all squares over twice the points.
 */
static bool find_total(const ordination *o, double *total, pbd_context *ctx)
{
    const int64_t points = o->bands.points, count = points * PBD_THIN;
    const double each = ldexp(1, -1 - ilogb(sqrt((double)points)));
    for (int64_t i = 0; i < count; i++) {
        o->centred[i] = each;
        o->product[i] = 0;
    }
    const bool ok = pbd_bands_multiply(&o->bands, o->centred, o->product, o->spare, ctx);
    *total = 0;
    for (int64_t i = 0; i < count; i += PBD_THIN)
        *total += o->product[i];
    *total /= 2 * each * (double)points;
    return ok;
}

static bool keep_results(const ordination *o, double total, const pbd_task *task, pbd_context *ctx)
{
    const double *values = o->problem.values, scale = o->bands.scale;
    const pbd_part *part = task->results[COORDINATES];
    bool ok = true;
    for (int64_t i = part->range.begin; ok && i < part->range.end; ok = pbd_yield_at(i++, ctx)) {
        const double value = values[i % o->problem.wanted];
        pbd_distance_put(
            part->data, part->array.type, i - part->range.begin,
            value > negligible * values[0] ? o->problem.vectors[i] * sqrt(value) / scale : 0);
    }
    for (int result = EIGENVALUES; result <= TOTAL; result++) {
        part = task->results[result];
        for (int64_t i = part->range.begin; i < part->range.end; i++)
            ((double *)part->data)[i - part->range.begin] =
                (result == TOTAL ? total : values[i]) / scale / scale;
    }
    return ok;
}

static bool run_pcoa(pbd_task *task, pbd_context *ctx)
{
    ordination o = {0};
    pbd_dissimilarities *d = &o.distances;
    if (!lay_out(&o, task->plan, ctx->err))
        return false;
    char *memory = pbd_buffer(divide(&o, NULL), ctx->err);
    divide(&o, memory);
    bool ok = memory && pbd_dissimilarities_open(d, task, ctx);
    const double cost = d->is_given ? 0 : pbd_comparison_cost(&d->comparison);
    const double measuring = cost / (cost + USUAL_PRODUCTS * 2 * PBD_THIN);
    const pbd_phase outer = pbd_phase_enter(0, measuring, ctx);
    double total;
    ok = ok && pbd_bands_open(&o.bands, d, ctx) && find_total(&o, &total, ctx);
    ctx->phase = outer;
    pbd_phase_enter(measuring, 1, ctx);
    ok = ok && pbd_team_eigen_solve(task->team, &o.problem, ctx) &&
         keep_results(&o, total, task, ctx);
    pbd_bands_close(&o.bands);
    pbd_dissimilarities_close(d, ctx);
    pbd_buffer_free(memory);
    return ok;
}

const pbd_job_kind pbd_job_pcoa = {
    .name = "pcoa", .kind = PBD__JOB__KIND_PCOA, .plan = plan_pcoa, .run = run_pcoa};
