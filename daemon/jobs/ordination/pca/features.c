/* Three passes over X, where it lies, find the features' extremes, their means and their squares
 * about those. The extremes bound the terms of the other two. */
#include "jobs/ordination/pca/features.h"

#include "algebra/terms.h"
#include "base/memory.h"
#include "jobs/metric/integers.h"
#include "pca/moments.h"

#include <inttypes.h>

#define GREATEST_VALUE 1e150 /* whose square is finite */
#define LEAST_SIZE 0x1p-960  /* whose reciprocal is finite, with room to spare */

enum { ENTRIES_AT_ONCE = 1024 };

bool pbd_is_usable(double value)
{
    return fabs(value) <= GREATEST_VALUE;
}

const char *pbd_unusable_name(double value)
{
    return isnan(value)   ? "a missing value (NaN)"
           : isinf(value) ? "an infinite value"
                          : "a value beyond 1e150";
}

void pbd_features_in_arena(pbd_features *f, char *memory, int64_t *used)
{
    const int64_t bytes = f->x.features * (int64_t)sizeof(double);
    double **arrays[] = {&f->centres, &f->scales, &f->weights, &f->least, &f->greatest, &f->roots};
    for (size_t i = 0; i < PBD_COUNT(arrays); i++)
        *arrays[i] = pbd_arena_take(memory, used, bytes);
    f->words = pbd_arena_take(memory, used, 2 * bytes);
    f->stored = pbd_arena_take(memory, used, f->x.sparse * bytes);
}

pbd_points pbd_features_points(const pbd_features *f, bool transposed)
{
    const int64_t lengths[] = {f->x.points.length, f->x.features};
    return (pbd_points){f->task->inputs[0], lengths[transposed], lengths[!transposed],
                        .point_major = f->x.point_major != transposed,
                        .sparse = f->x.sparse ? f->task->vectors[0] : NULL};
}

bool pbd_features_lines(const pbd_features *f, bool transposed, pbd_lines *lines, pbd_context *ctx)
{
    return pbd_lines_open(lines, f->task->team, f->task->plan->inputs[0], f->task->vectors[0],
                          transposed != f->by_columns, ctx);
}

/* A pass over this worker's lines of X, which are its points or its features. */
typedef struct survey {
    pbd_features *f;
    bool by_features;
    pbd_lines lines; /* if X is sparse */
    pbd_feature_moments moments;
    /* Gets some runs from place `start` of line `line` on. A sparse one has the `places`. */
    bool (*visit)(const struct survey *s, pbd_value_runs runs, int64_t line, int64_t start,
                  const int64_t *places, pbd_context *ctx);
} survey;

static bool visit_entries(const survey *s, pbd_context *ctx)
{
    const pbd_type type = s->f->x.type;
    int64_t places[ENTRIES_AT_ONCE];
    for (int64_t k = 0; k < s->lines.listed; k++) {
        const pbd_sparse_line line = pbd_line_at(&s->lines, k);
        for (int64_t at = 0; at < line.count; at += ENTRIES_AT_ONCE) {
            const pbd_value_runs runs = {(const char *)line.values + at * pbd_type_size(type), type,
                                         pbd_min(ENTRIES_AT_ONCE, line.count - at), .runs = 1};
            pbd_line_indices(&line, at, runs.count, places);
            if (!s->visit(s, runs, line.number, 0, places, ctx) ||
                !pbd_yield_after(runs.count, ctx))
                return false;
        }
    }
    return true;
}

static bool visit_all(const survey *s, pbd_context *ctx)
{
    if (s->f->x.sparse)
        return visit_entries(s, ctx);
    const pbd_part *part = s->f->task->inputs[0];
    const int64_t length = s->by_features ? s->f->x.points.length : s->f->x.features;
    for (int64_t at = part->range.begin; at < part->range.end;) {
        const int64_t most = pbd_min(PBD_YIELD_EVERY, part->range.end - at), start = at % length;
        const int64_t count = pbd_min(most, length - start);
        const pbd_value_runs runs = {
            (const char *)part->data + (at - part->range.begin) * pbd_type_size(part->array.type),
            part->array.type, count, .runs = count == length ? most / length : 1};
        if (!s->visit(s, runs, at / length, start, NULL, ctx) || !pbd_yield(ctx))
            return false;
        at += runs.count * runs.runs;
    }
    return true;
}

static bool add_moments(const survey *s, pbd_value_runs runs, int64_t line, int64_t start,
                        const int64_t *places, pbd_context *ctx)
{
    runs.of_one_feature = s->by_features;
    runs.first = s->by_features ? line : start;
    runs.features = places;
    pbd_moments_add(&s->moments, &runs, ctx->isa);
    if (places && s->moments.moment == PBD_EXTREMES)
        for (int64_t i = 0; i < runs.count; i++)
            s->f->stored[s->by_features ? line : places[i]]++;
    return true;
}

static bool refuse_unusable(const survey *s, pbd_value_runs runs, int64_t line, int64_t start,
                            const int64_t *places, pbd_context *ctx)
{
    for (int64_t i = 0; i < runs.count * runs.runs; i++) {
        const double value = pbd_element(runs.values, runs.type, i);
        if (pbd_is_usable(value))
            continue;
        const int64_t place[] = {line + i / runs.count,
                                 places ? places[i] : start + i % runs.count};
        const bool is_column = s->by_features != s->f->by_columns;
        return pbd_fail(ctx->err, PBD_INVALID,
                        "X has %s in row %" PRId64 ", column %" PRId64
                        ": pca cannot use that, so remove or replace it",
                        pbd_unusable_name(value), place[is_column] + 1, place[!is_column] + 1);
    }
    return true;
}

static bool run_pass(survey *s, pbd_moment moment, pbd_context *ctx)
{
    pbd_features *f = s->f;
    s->moments =
        (pbd_feature_moments){moment, {f->words, f->words + f->x.features}, f->centres, f->weights};
    s->visit = add_moments;
    return pbd_fill_yielding(f->words, 2 * f->x.features, sizeof *f->words,
                             moment == PBD_EXTREMES ? (uint64_t)INT64_MIN : 0, ctx) &&
           visit_all(s, ctx);
}

static int64_t absent_from(const pbd_features *f, int64_t feature)
{
    return f->x.sparse ? f->x.points.length - f->stored[feature] : 0;
}

static bool check_integers(const pbd_features *f, pbd_context *ctx)
{
    pbd_points points = pbd_features_points(f, false);
    const bool ok =
        pbd_points_open(f->task->team, &points, ctx) && pbd_check_integers(&points, "X", ctx);
    pbd_points_close(&points, ctx);
    return ok;
}

static bool find_extremes(survey *s, pbd_context *ctx)
{
    pbd_features *f = s->f;
    pbd_team *team = f->task->team;
    const int64_t count = f->x.features, counted = f->x.sparse * count;
    bool ok = pbd_fill_yielding(f->stored, counted, sizeof *f->stored, 0, ctx) &&
              run_pass(s, PBD_EXTREMES, ctx) &&
              pbd_team_greatest(f->task->team, f->words, 2 * f->x.features) &&
              pbd_team_sum(team, f->stored, counted);
    bool usable = true, small = true;
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx)) {
        const int64_t fill = pbd_rank_of(f->fill), high = f->words[i], low = ~f->words[count + i];
        f->greatest[i] = pbd_value_ranked(absent_from(f, i) ? pbd_max(high, fill) : high);
        f->least[i] = pbd_value_ranked(absent_from(f, i) ? pbd_min(low, fill) : low);
        usable &= pbd_is_usable(f->least[i]) && pbd_is_usable(f->greatest[i]);
        small &= f->least[i] > -0x1p53 && f->greatest[i] < 0x1p53;
    }
    s->visit = refuse_unusable;
    return ok && (usable || visit_all(s, ctx)) &&
           (small || f->x.type != PBD_I64 || check_integers(f, ctx)) && pbd_team_agree(team);
}

/* A power of 2 that brings a size to between 1/2 and 1. */
static double normaliser_of(double size)
{
    return ldexp(0.5, -ilogb(fmax(size, LEAST_SIZE)));
}

static double reach_of(const pbd_features *f, int64_t feature)
{
    return fmax(f->greatest[feature] - f->centres[feature],
                f->centres[feature] - f->least[feature]);
}

/* Adds each feature's mean offset from its centre to that, or finds the root of its squares. */
static bool find_sums(survey *s, pbd_moment moment, pbd_context *ctx)
{
    pbd_features *f = s->f;
    const int64_t count = f->x.features;
    bool ok = true;
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        f->weights[i] = normaliser_of(reach_of(f, i));
    ok = ok && run_pass(s, moment, ctx) && pbd_team_sum(f->task->team, f->words, 2 * count);
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx)) {
        const double absent = (double)absent_from(f, i);
        const double offset = absent > 0 ? (f->fill - f->centres[i]) * f->weights[i] : 0;
        const double sum = pbd_sum_of_limbs(f->words[i], f->words[count + i]);
        if (moment == PBD_SUM)
            f->centres[i] += (sum + absent * offset) / (double)f->x.points.length / f->weights[i];
        else
            f->roots[i] = sqrt(sum + absent * offset * offset) / f->weights[i];
    }
    return ok;
}

/* The squares of a feature that is too small to normalise are lost, so its reach stands in. */
static double deviation_of(const pbd_features *f, int64_t feature)
{
    const double reach = reach_of(f, feature);
    return reach < LEAST_SIZE ? reach : f->roots[feature] / sqrt((double)f->x.points.length - 1);
}

static bool find_weights(pbd_features *f, pbd_context *ctx)
{
    double most = 0;
    bool ok = true;
    for (int64_t i = 0; ok && i < f->x.features; ok = pbd_yield_at(i++, ctx)) {
        const bool counts = f->scales[i] != 0 && reach_of(f, i) > 0;
        if (counts && fabs(f->scales[i]) < LEAST_SIZE)
            return pbd_fail(
                ctx->err, PBD_INVALID,
                "the scale of %s %" PRId64
                " is too small to divide by: multiply its values by a constant, or remove it",
                f->by_columns ? "row" : "column", i + 1);
        f->weights[i] = counts ? 1 / f->scales[i] : 0;
        most = fmax(most, reach_of(f, i) * fabs(f->weights[i]));
    }
    f->unit = most > 0 && isfinite(most) ? normaliser_of(most) : 1;
    for (int64_t i = 0; ok && i < f->x.features; ok = pbd_yield_at(i++, ctx))
        f->weights[i] *= f->unit;
    return ok;
}

static bool open_survey(survey *s, pbd_features *f, pbd_context *ctx)
{
    *s = (survey){f, .by_features = !f->x.point_major && f->x.features > 1};
    if (!f->x.sparse)
        return true;
    const pbd_plan *plan = f->task->plan;
    f->fill = pbd_real_of_word(plan->sparse_inputs[0].fill, plan->inputs[0]->type);
    s->by_features = !f->x.point_major;
    return pbd_features_lines(f, s->by_features, &s->lines, ctx);
}

bool pbd_features_measure(pbd_features *f, bool centres, bool scales, pbd_context *ctx)
{
    const int64_t count = f->x.features;
    survey s;
    bool ok = open_survey(&s, f, ctx) && find_extremes(&s, ctx);
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        f->centres[i] = centres ? fmin(fmax(0, f->least[i]), f->greatest[i]) : 0;
    ok = ok && (!centres || find_sums(&s, PBD_SUM, ctx)) && find_sums(&s, PBD_SQUARES, ctx);
    pbd_lines_close(&s.lines, ctx);
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx))
        f->scales[i] = scales ? deviation_of(f, i) : 1;
    ok = ok && find_weights(f, ctx);
    f->squares = f->most_squares = 0;
    for (int64_t i = 0; ok && i < count; ok = pbd_yield_at(i++, ctx)) {
        const double root = f->roots[i] * f->weights[i];
        f->squares += root * root;
        f->most_squares = fmax(f->most_squares, root * root);
    }
    return ok;
}

bool pbd_features_adopt(pbd_features *f, pbd_context *ctx)
{
    survey s;
    const bool ok = open_survey(&s, f, ctx) && find_extremes(&s, ctx) && find_weights(f, ctx);
    pbd_lines_close(&s.lines, ctx);
    return ok;
}
