/* The pca job. It decomposes the Gram matrix of the shorter side of X. If that is the features, its
 * eigenvectors are the components. If it is the points, the features' projections on them are. The
 * coordinates are always the points' projections on the components. */
#include "algebra/terms.h"
#include "array/labels.h"
#include "base/memory.h"
#include "dist/dense/forms.h"
#include "jobs/metric/comparison.h"
#include "jobs/ordination/eigen/axis_names.h"
#include "jobs/ordination/pca/spectrum.h"
#include "pca/orthonormal.h"

#include <inttypes.h>

enum { COORDINATES, VARIANCES, COMPONENTS, CENTRE, SCALE, TOTAL, RESULTS };
enum { GIVEN_COMPONENTS = 1, GIVEN_CENTRE, GIVEN_SCALE, TRANSFORM_INPUTS };

enum {
    WORD = sizeof(double),
    LONGEST_IN_F64 = 128, /* side of an f32 matrix; little time would be saved on a shorter one */
    USUAL_PASSES = 40,    /* that the solver takes, and two more for each axis */
};
#define MOST_VALUES (1LL << 50) /* far past any memory, and no size overflows */

/* Roughly what each takes, in multiplications of f64 in a dense product. */
#define PAIR_COST 25.0       /* of two entries, in the Gram matrix */
#define ENTRY_PASS_COST 120. /* of an entry, in a pass with PBD_THIN vectors */
#define VALUE_PASS_COST 50.0 /* of a dense value, likewise */
#define CELL_PASS_COST 20.0  /* of a cell of the Gram matrix, likewise */

/* Shares of the progress. */
#define MEASURING 0.1
#define PROJECTING 0.1

/* A variance below this part of the greatest is only rounding. */
static const double negligible = 1e-14;

/* Arithmetic in f32 gives way to f64 where its rounding would swamp a variance, which is below this
 * part of the greatest; and where so small a unit would make ordinary values underflow. */
static const double least_share_in_f32 = 1e-5, least_unit_in_f32 = 0x1p-40;

typedef struct {
    const pbd_plan *plan;
    const Pbd__Pca *spec;
    pbd_type type;  /* of the coordinates and the components */
    bool needs_f64; /* for its arithmetic, as the values have shown */
    int64_t k;
    pbd_features features;
    pbd_centred matrix; /* by the lines that are decomposed, and at last by points */
    pbd_spectrum spectrum;
    const pbd_strategy *reading, *solving;
    double *components; /* unless they are the eigenvectors */
} analysis;

/* ---- Strategies */

static double cells_of(const analysis *a)
{
    return (double)a->matrix.count * (double)a->matrix.length;
}

static double stored_in(const analysis *a)
{
    return (double)a->plan->sparse_inputs[0].stored;
}

static double pass_cost(const analysis *a, bool by_entries)
{
    return by_entries ? ENTRY_PASS_COST * stored_in(a) : VALUE_PASS_COST * cells_of(a);
}

static double solving_cost(const analysis *a, bool by_entries, bool writes_gram)
{
    const double size = (double)a->matrix.length;
    const double passes =
        fmin(size / PBD_THIN, USUAL_PASSES + 2 * (double)a->spectrum.problem.wanted);
    if (!writes_gram)
        return passes * pass_cost(a, by_entries);
    const double pairs = by_entries ? PAIR_COST * pow(stored_in(a), 2) / (double)a->matrix.count
                                    : cells_of(a) * size * (a->matrix.type == PBD_F32 ? 0.5 : 1);
    return pairs / 2 + pass_cost(a, by_entries) + passes * CELL_PASS_COST * size * size;
}

static double least_cost(const analysis *a, bool by_entries)
{
    return fmin(solving_cost(a, by_entries, true), solving_cost(a, by_entries, false));
}

static pbd_fit entries_apply(const void *state)
{
    const analysis *a = state;
    if (!a->features.x.sparse || (a->spec->uncentred && a->plan->sparse_inputs[0].fill != 0))
        return PBD_CANNOT;
    return a->spec->transforms || least_cost(a, true) <= least_cost(a, false) ? PBD_SUITS : PBD_CAN;
}

static const pbd_strategy readings[] = {
    {"entries", .applies = entries_apply},
    {"dense_blocks", .applies = pbd_suits_any_work},
    {0},
};

/* Each worker holds half of the Gram matrix. That may take a quarter of the budget, so the choice
 * can follow the number of workers only where memory is short. */
static pbd_fit gram_applies(const void *state)
{
    const analysis *a = state;
    const bool by_entries = a->matrix.reading == &pbd_by_entries;
    if (a->matrix.length > PBD_MOST_GRAM)
        return PBD_CANNOT;
    const int64_t bytes = pbd_gram_words(a->matrix.length) * WORD * (a->plan->workers + 2);
    return bytes <= a->plan->memory / 4 &&
                   solving_cost(a, by_entries, true) <= solving_cost(a, by_entries, false)
               ? PBD_SUITS
               : PBD_CAN;
}

static const pbd_strategy solvings[] = {
    {"gram", .applies = gram_applies},
    {"implicit", .applies = pbd_suits_any_work},
    {0},
};

/* ---- Planning */

static const char *point_noun(const analysis *a)
{
    return a->spec->by_columns ? "column" : "row";
}

static const char *feature_noun(const analysis *a)
{
    return a->spec->by_columns ? "row" : "column";
}

static bool check_points(analysis *a, pbd_error *err)
{
    const int inputs = a->spec->transforms ? TRANSFORM_INPUTS : 1;
    if (a->plan->input_count != inputs)
        return pbd_fail(err, PBD_USAGE, "pca takes %s, and was given %d inputs",
                        inputs > 1 ? "X, the components, the centre and the scale" : "X alone",
                        a->plan->input_count);
    pbd_comparison comparison;
    if (!pbd_comparison_plan_besides(&comparison, a->plan, inputs - 1, "pca", NULL,
                                     a->spec->by_columns, err))
        return false;
    const pbd_point_set *set = comparison.sides;
    pbd_pca_input *x = &a->features.x;
    *x = (pbd_pca_input){set->points, set->feature_dim, set->features,
                         set->type,   set->point_major, set->sparse};
    /* An absent value that cannot be used is found in a dense copy, which gives its place. */
    x->sparse &= a->plan->inputs[0]->ndim == 2 &&
                 pbd_is_usable(pbd_real_of_word(a->plan->sparse_inputs[0].fill, x->type));
    a->type = comparison.type;
    if (x->features == 0 || x->points.length < (a->spec->transforms ? 1 : 2))
        return pbd_fail(err, PBD_INVALID, "pca needs a %s and %s %s%s, and the shape of X is %s",
                        feature_noun(a), a->spec->transforms ? "a" : "two", point_noun(a),
                        a->spec->transforms ? "" : "s", pbd_shape(a->plan->inputs[0]).text);
    return pbd_max(x->points.length, x->features) <= INT32_MAX ||
           pbd_fail(err, PBD_LIMIT, "pca takes up to %d rows and columns, and the shape of X is %s",
                    INT32_MAX, pbd_shape(a->plan->inputs[0]).text);
}

static const char *const given_names[] = {
    [GIVEN_COMPONENTS] = "the components", "the centre", "the scale"};

static bool check_given(analysis *a, pbd_error *err)
{
    const pbd_pca_input *x = &a->features.x;
    for (int input = GIVEN_COMPONENTS; input < TRANSFORM_INPUTS; input++) {
        const pbd_array *given = a->plan->inputs[input];
        const int last = input == GIVEN_COMPONENTS;
        if (a->plan->sparse_inputs[input].parts)
            return pbd_fail(err, PBD_INVALID, "%s must be dense", given_names[input]);
        if (given->ndim != last + 1 || given->dims[last].length != x->features)
            return pbd_fail(err, PBD_INVALID, "X has %" PRId64 " %ss, and the shape of %s is %s",
                            x->features, feature_noun(a), given_names[input],
                            pbd_shape(given).text);
        if (!pbd_labels_match(x->feature_dim, given->dims[last],
                              (pbd_operand_names){"X", given_names[input]}, feature_noun(a), err))
            return false;
    }
    a->k = a->plan->inputs[GIVEN_COMPONENTS]->dims[0].length;
    return true;
}

static bool check_k(analysis *a, pbd_error *err)
{
    const int64_t most = pbd_min(a->features.x.points.length, a->features.x.features);
    a->k = a->spec->axes_case ? a->spec->k : most;
    a->spectrum.problem.wanted = a->spec->all_variances ? most : a->k;
    return (a->k >= 1 && a->k <= most) ||
           pbd_fail(err, a->k < 1 ? PBD_USAGE : PBD_INVALID,
                    "k must be from 1 to %" PRId64 ", since the shape of X is %s, and is %" PRId64,
                    most, pbd_shape(a->plan->inputs[0]).text, a->k);
}

static void take_lines(analysis *a, bool by_features)
{
    const pbd_pca_input *x = &a->features.x;
    const int64_t lengths[] = {x->points.length, x->features};
    const bool is_long =
        (a->spec->transforms ? x->features : pbd_min(lengths[0], lengths[1])) > LONGEST_IN_F64;
    a->matrix =
        (pbd_centred){a->matrix.reading,     &a->features,
                      by_features,           lengths[by_features],
                      lengths[!by_features], .type = is_long && !a->needs_f64 ? a->type : PBD_F64};
}

static void widen(analysis *a)
{
    a->needs_f64 = true;
    a->matrix.type = a->spectrum.problem.type = PBD_F64;
}

static bool lay_out(analysis *a, const pbd_plan *plan, pbd_error *err)
{
    *a = (analysis){plan, plan->spec->pca, .features.by_columns = plan->spec->pca->by_columns};
    if (!check_points(a, err) || !(a->spec->transforms ? check_given : check_k)(a, err))
        return false;
    const pbd_pca_input *x = &a->features.x;
    if (pbd_times(a->k, pbd_max(x->features, x->points.length)) > MOST_VALUES)
        return pbd_fail(err, PBD_LIMIT, "%" PRId64 " axes are too many for the shape %s", a->k,
                        pbd_shape(plan->inputs[0]).text);
    take_lines(a, !a->spec->transforms && x->features >= x->points.length + PBD_THIN);
    a->reading = pbd_strategy_choose(readings, plan, a);
    a->matrix.reading = a->reading == readings ? &pbd_by_entries : &pbd_by_blocks;
    a->solving = pbd_strategy_choose(solvings, plan, a);
    a->spectrum.matrix = &a->matrix;
    a->spectrum.writes_gram = a->solving == solvings;
    a->spectrum.pass_cost = pass_cost(a, a->reading == readings) / PBD_THIN;
    a->spectrum.problem.type = a->matrix.type;
    return true;
}

static int64_t padded_k(const analysis *a)
{
    return pbd_round_up(a->k, PBD_THIN);
}

static int64_t divide(analysis *a, char *memory)
{
    pbd_eigenproblem *problem = &a->spectrum.problem;
    const bool has_own = a->spec->transforms || a->matrix.by_features;
    int64_t used = 0;
    pbd_features_in_arena(&a->features, memory, &used);
    problem->values = pbd_arena_take(memory, &used, problem->wanted * WORD);
    problem->vectors = pbd_arena_take(memory, &used, problem->wanted * a->matrix.length * WORD);
    a->components =
        pbd_arena_take(memory, &used, has_own * a->features.x.features * padded_k(a) * WORD);
    return used;
}

static void describe_results(const analysis *a, pbd_plan *plan)
{
    const pbd_pca_input *x = &a->features.x;
    const bool has_coordinates = a->spec->transforms || !a->spec->no_coordinates;
    pbd_array *results = plan->results;
    results[COORDINATES] = (pbd_array){a->type, PBD_ROW_MAJOR, 2,
                                       .dims = {x->points, {.length = has_coordinates * a->k}}};
    plan->result_count = a->spec->transforms ? 1 : RESULTS;
    if (a->spec->transforms)
        return;
    results[VARIANCES] =
        (pbd_array){PBD_F64, PBD_ROW_MAJOR, 1, .dims = {{.length = a->spectrum.problem.wanted}}};
    results[COMPONENTS] =
        (pbd_array){a->type, PBD_ROW_MAJOR, 2, .dims = {{.length = a->k}, x->feature_dim}};
    results[CENTRE] = results[SCALE] =
        (pbd_array){PBD_F64, PBD_ROW_MAJOR, 1, .dims = {x->feature_dim}};
    results[TOTAL] = (pbd_array){.type = PBD_F64};
}

static bool plan_pca(pbd_plan *plan, pbd_error *err)
{
    analysis a;
    int64_t solver = 0;
    if (!lay_out(&a, plan, err) ||
        (!a.spec->transforms && !pbd_spectrum_plan(&a.spectrum, plan->workers, &solver, err)))
        return false;
    describe_results(&a, plan);
    widen(&a); /* the run may come to that */
    const int64_t features = a.features.x.features, held = divide(&a, NULL);
    const pbd_pca_reading *reading = a.matrix.reading;
    int64_t passing = reading->bytes(&a.matrix, a.k, !a.spec->transforms);
    if (a.spec->transforms || a.matrix.by_features) /* a copy of the components is on its way */
        solver = pbd_max(solver,
                         pbd_times(features * a.k * WORD, a.spec->transforms ? plan->workers : 1));
    if (a.matrix.by_features) {
        passing += pbd_orthonormal_bytes(features, padded_k(&a));
        take_lines(&a, false);
        passing = pbd_max(passing, reading->bytes(&a.matrix, a.k, false));
    }
    plan->scratch = pbd_plus(solver, pbd_times(held + passing, plan->workers));
    plan->takes_sparse = a.features.x.sparse;
    return pbd_name_axes(plan, "PC", err);
}

/* ---- Running */

/* Collective: every worker gets all of a given input, as f64 in the input's order. */
static bool read_given(const pbd_task *task, int input, double *to, pbd_context *ctx)
{
    const pbd_part *part = task->inputs[input];
    const int64_t count = pbd_array_count(&part->array);
    void *given = pbd_buffer(count * pbd_type_size(part->array.type), ctx->err);
    bool ok = given && pbd_redistribute(task->team, part, PBD_FETCH,
                                        pbd_region_of((pbd_range){0, count}), given);
    for (int64_t i = 0; ok && i < count; i++)
        ok = pbd_is_usable(to[i] = pbd_element(given, part->array.type, i))
                 ? pbd_yield_at(i, ctx)
                 : pbd_fail(ctx->err, PBD_INVALID, "there is %s in %s", pbd_unusable_name(to[i]),
                            given_names[input]);
    pbd_buffer_free(given);
    return ok;
}

/* Collective, once the features have their weights. */
static bool open_matrix(analysis *a, pbd_context *ctx)
{
    if (a->features.unit < least_unit_in_f32)
        widen(a);
    return a->matrix.reading->open(&a->matrix, ctx);
}

static bool adopt_axes(analysis *a, pbd_view *components, pbd_context *ctx)
{
    pbd_features *f = &a->features;
    const pbd_array *given = a->plan->inputs[GIVEN_COMPONENTS];
    *components =
        (pbd_view){a->components, PBD_F64, pbd_array_stride(given, 1), pbd_array_stride(given, 0)};
    return read_given(f->task, GIVEN_COMPONENTS, a->components, ctx) &&
           read_given(f->task, GIVEN_CENTRE, f->centres, ctx) &&
           read_given(f->task, GIVEN_SCALE, f->scales, ctx) && pbd_features_adopt(f, ctx) &&
           open_matrix(a, ctx);
}

/* The first axes, whose variances are so far above rounding that their components are orthogonal.
 */
static int64_t count_sound(const analysis *a)
{
    const pbd_eigenproblem *problem = &a->spectrum.problem;
    const double least = fmax(0, problem->values[0]) * (problem->type == PBD_F32 ? 1e-1 : 1e-4);
    int64_t count = 0;
    while (count < a->k && problem->values[count] > least)
        count++;
    return count;
}

/* Turns eigenvectors that have a place for each point into components, and the lines into points.
 * Projections on axes of little variance are mostly rounding, so they are made orthonormal. */
static bool project_features(analysis *a, pbd_view *axes, pbd_context *ctx)
{
    pbd_team *team = a->features.task->team;
    const pbd_pca_reading *reading = a->matrix.reading;
    const int64_t features = a->matrix.count, k = a->k, step = padded_k(a);
    pbd_part part;
    bool ok = pbd_points_allocate(team, features, k, PBD_F64, &part, ctx->err) &&
              reading->project(&a->matrix, *axes, 1, &part, ctx) &&
              pbd_redistribute(team, &part, PBD_FETCH, pbd_region_of((pbd_range){0, features * k}),
                               a->components);
    pbd_buffer_free(part.data);
    for (int64_t at = features * step - 1; ok && at >= 0; ok = pbd_yield_at(at--, ctx))
        a->components[at] = at % step < k ? a->components[at / step * k + at % step] : 0;
    *axes = (pbd_view){a->components, PBD_F64, step, 1};
    reading->close(&a->matrix, ctx);
    take_lines(a, false);
    return ok && pbd_make_orthonormal(a->components, features, step, count_sound(a), ctx) &&
           (a->spec->no_coordinates || reading->open(&a->matrix, ctx));
}

static bool keep_results(const analysis *a, pbd_view components, pbd_context *ctx)
{
    const pbd_features *f = &a->features;
    const pbd_eigenproblem *problem = &a->spectrum.problem;
    const double freedom = (double)f->x.points.length - 1, least = negligible * problem->values[0];
    for (double *value = problem->values; value < problem->values + problem->wanted; value++)
        *value = *value > least && *value > 0 ? *value / freedom / f->unit / f->unit : 0;
    const double total = f->squares / freedom / f->unit / f->unit;
    pbd_part *const *results = f->task->results;
    bool ok = pbd_keep_own_part(results[VARIANCES], problem->values, ctx) &&
              pbd_keep_own_part(results[CENTRE], f->centres, ctx) &&
              pbd_keep_own_part(results[SCALE], f->scales, ctx) &&
              pbd_keep_own_part(results[TOTAL], &total, ctx);
    const pbd_range own = results[COMPONENTS]->range;
    for (int64_t i = own.begin; ok && i < own.end; ok = pbd_yield_at(i++, ctx)) {
        const pbd_view at = pbd_view_from(components, i % f->x.features, i / f->x.features);
        pbd_distance_put(results[COMPONENTS]->data, a->type, i - own.begin,
                         *(const double *)at.data);
    }
    return ok;
}

/* In the Gram matrix of the points, the rounding of a great feature falls on all others. Centring
 * takes the last variance whatever the values are. */
static bool is_swamped(const analysis *a)
{
    const pbd_eigenproblem *problem = &a->spectrum.problem;
    const int64_t last = pbd_min(a->k, a->matrix.length - 1) - 1;
    return problem->type == PBD_F32 && a->matrix.by_features &&
           problem->values[last] < least_share_in_f32 * problem->values[0];
}

static bool find_axes(analysis *a, pbd_view *components, pbd_context *ctx)
{
    const pbd_eigenproblem *problem = &a->spectrum.problem;
    pbd_strategy_note(a->features.task, a->solving->name);
    bool ok = pbd_features_measure(&a->features, !a->spec->uncentred, a->spec->scale, ctx) &&
              open_matrix(a, ctx);
    const pbd_phase outer = pbd_phase_enter(MEASURING, 1 - 2 * PROJECTING, ctx);
    ok = ok && pbd_spectrum_find(&a->spectrum, ctx);
    if (ok && is_swamped(a)) {
        widen(a);
        pbd_phase_enter(1, 1, ctx);
        ok = pbd_spectrum_find(&a->spectrum, ctx);
    }
    ctx->phase = outer;
    pbd_phase_enter(1 - 2 * PROJECTING, 1 - PROJECTING, ctx);
    *components = (pbd_view){problem->vectors, PBD_F64, problem->wanted, 1};
    ok = ok && (!a->matrix.by_features || project_features(a, components, ctx)) &&
         keep_results(a, *components, ctx);
    ctx->phase = outer;
    pbd_phase_enter(1 - PROJECTING, 1, ctx);
    return ok;
}

static bool run_pca(pbd_task *task, pbd_context *ctx)
{
    analysis a;
    if (!lay_out(&a, task->plan, ctx->err))
        return false;
    a.features.task = task;
    if (a.features.x.sparse)
        pbd_strategy_note(task, a.reading->name);
    char *memory = pbd_buffer(divide(&a, NULL), ctx->err);
    divide(&a, memory);
    const pbd_part *coordinates = task->results[COORDINATES];
    pbd_view components;
    const bool ok =
        memory && (a.spec->transforms ? adopt_axes : find_axes)(&a, &components, ctx) &&
        (pbd_array_count(&coordinates->array) == 0 ||
         a.matrix.reading->project(&a.matrix, components, 1 / a.features.unit, coordinates, ctx));
    a.matrix.reading->close(&a.matrix, ctx);
    pbd_buffer_free(memory);
    return ok;
}

const pbd_job_kind pbd_job_pca = {
    .name = "pca", .kind = PBD__JOB__KIND_PCA, .plan = plan_pca, .run = run_pca};
