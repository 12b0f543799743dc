/* Only the front end has labels. Its finding is each point's row of the data, or -1, and then the
 * points' labels, which serve messages. With no finding, rows go by place. */
#include "jobs/ordination/permanova/model.h"

#include "array/elements.h"
#include "array/labels.h"
#include "array/repeats.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_PERMUTATIONS = 999, MOST_POINTS = 1 << 28 };

static const char how_to_omit[] = "leave such samples out with --omit-missing, which is "
                                  "omit_missing=True in Python and na.action = na.omit in R";

static void forget(void *state)
{
    pbd_permanova_model *model = state;
    free(model->variables);
    free(model->rows.labels.text);
    free(model);
}

static bool read_variables(pbd_permanova_model *model, const pbd_plan *plan, pbd_error *err)
{
    const Pbd__Permanova *spec = plan->spec->permanova;
    const pbd_array *data = plan->inputs[PBD_PERMANOVA_DATA];
    if (!(model->variables =
              pbd_new((int64_t)spec->n_variables + 1, sizeof(pbd_data_variable), err)))
        return false;
    int64_t columns = 0;
    for (size_t i = 0; i < spec->n_variables; i++) {
        const Pbd__Permanova__Variable *v = spec->variables[i];
        if (v->columns < 0 || (v->is_factor && v->columns > 1))
            return pbd_fail(err, PBD_USAGE, "\"%s\" cannot have %" PRId64 " columns", v->name,
                            v->columns);
        model->variables[i] =
            (pbd_data_variable){v->name, v->is_factor, columns, pbd_max(1, v->columns)};
        columns = pbd_plus(columns, model->variables[i].columns);
    }
    if (data->ndim != 2 || data->dims[1].length != columns || data->dims[0].length > MOST_POINTS)
        return pbd_fail(err, PBD_INVALID,
                        "the data must be a matrix of up to %d rows and %" PRId64
                        " columns, and its shape is %s",
                        MOST_POINTS, columns, pbd_shape(data).text);
    pbd_data_variables all = {.all = model->variables, .count = (int64_t)spec->n_variables};
    if (*spec->strata &&
        !(model->strata = pbd_data_variable_find(&all, spec->strata, strlen(spec->strata), err)))
        return pbd_fail_at(err, "the strata");
    all.strata = model->strata;
    return pbd_model_formula_parse(&model->formula, spec->terms, &all, err);
}

/* Returns their size, and writes them unless `to` is NULL. */
static size_t label_tests(pbd_permanova_model *model, char *to)
{
    static const char overall[] = "Model";
    const pbd_model_formula *f = &model->formula;
    model->tests.length = model->kind == PBD_OVERALL;
    if (model->kind == PBD_OVERALL) {
        if (to)
            memcpy(to, overall, sizeof overall);
        return sizeof overall;
    }
    size_t size = 0;
    for (int term = 0; term < f->term_count; term++)
        if (model->kind == PBD_BY_TERMS || pbd_model_term_is_marginal(f, term)) {
            size += pbd_model_term_label(f, term, to ? to + size : NULL);
            model->tests.length++;
        }
    return size;
}

static bool label_rows(pbd_permanova_model *model, pbd_error *err)
{
    static const char last[] = "Residual\0Total";
    const size_t size = label_tests(model, NULL);
    if (size > PBD_MIB)
        return pbd_fail(err, PBD_LIMIT, "the names of the terms take over 1 MiB");
    char *text = pbd_new((int64_t)(size + sizeof last), 1, err);
    if (!text)
        return false;
    memcpy(text + label_tests(model, text), last, sizeof last);
    model->tests.labels = (pbd_labels){text, size};
    model->rows = (pbd_dim){model->tests.length + 2, {text, size + sizeof last}};
    return true;
}

static bool count_permutations(pbd_permanova_model *model, const pbd_plan *plan, pbd_error *err)
{
    const Pbd__Permanova *spec = plan->spec->permanova;
    model->permutations = spec->how_case == PBD__PERMANOVA__HOW_PERMUTATIONS ? spec->permutations
                                                                             : USUAL_PERMUTATIONS;
    if (pbd_permanova_is_given(spec)) {
        const pbd_array *given = plan->inputs[PBD_PERMANOVA_GIVEN];
        if (model->strata)
            return pbd_fail(err, PBD_USAGE, "strata do not go with given permutations");
        if (given->ndim != 2)
            return pbd_fail(err, PBD_INVALID,
                            "given permutations are the rows of a matrix, and their shape is %s",
                            pbd_shape(given).text);
        model->permutations = given->dims[0].length;
    }
    return (model->permutations >= 0 && model->permutations <= INT32_MAX) ||
           pbd_fail(err, PBD_USAGE, "the permutations must number from 0 to %d, and not %" PRId64,
                    INT32_MAX, model->permutations);
}

static const char *label_at(const char *labels, int64_t index)
{
    for (; index > 0; index--)
        labels += strlen(labels) + 1;
    return labels;
}

static bool check_repeats(pbd_dim rows, const pbd_dissimilarities *d, pbd_error *err)
{
    const char *repeat;
    return pbd_labels_find_repeat(d->points, rows, &repeat, err) &&
           (!repeat || pbd_fail(err, PBD_INVALID, "X has several %ss with the label \"%.80s\"",
                                d->noun, repeat)) &&
           pbd_labels_find_repeat(rows, d->points, &repeat, err) &&
           (!repeat || pbd_fail(err, PBD_INVALID,
                                "the data has several rows with the label \"%.80s\"", repeat));
}

static bool check_matches(const pbd_plan *plan, const pbd_dissimilarities *d, const int64_t *row_of,
                          pbd_error *err)
{
    const pbd_dim rows = plan->inputs[PBD_PERMANOVA_DATA]->dims[0];
    int64_t lacking = 0, first = 0;
    for (int64_t point = 0; point < d->points.length; point++)
        if (row_of[point] < 0 && lacking++ == 0)
            first = point;
    if (lacking == d->points.length)
        return pbd_fail(err, PBD_INVALID,
                        "the %ss of X have labels such as \"%.80s\", and the data has none of them "
                        "but others such as \"%.80s\": mend them, or to match by place drop "
                        "them, as pbdctl does with --match place",
                        d->noun, d->points.labels.text, rows.labels.text);
    return !lacking || plan->spec->permanova->omit_missing ||
           pbd_fail(err, PBD_INVALID,
                    "the data has no row for %" PRId64 " of the %" PRId64
                    " %ss of X, of which the first is \"%.80s\": %s",
                    lacking, d->points.length, d->noun, label_at(d->points.labels.text, first),
                    how_to_omit);
}

static bool leave_finding(pbd_plan *plan, pbd_dim points, const int64_t *row_of, pbd_error *err)
{
    const size_t size = (size_t)points.length * sizeof(int32_t) + points.labels.size;
    int32_t *finding = pbd_new((int64_t)size, 1, err);
    if (!finding)
        return false;
    for (int32_t point = 0; point < points.length; point++)
        finding[point] = row_of ? (int32_t)row_of[point] : point;
    memcpy(finding + points.length, points.labels.text, points.labels.size);
    const bool ok = pbd_plan_found(plan, finding, size, err);
    free(finding);
    return ok;
}

static bool match_rows(pbd_plan *plan, const pbd_dissimilarities *d, pbd_error *err)
{
    const pbd_dim rows = plan->inputs[PBD_PERMANOVA_DATA]->dims[0], points = d->points;
    if (plan->finding.len)
        return true;
    const bool are_same = rows.labels.size && rows.labels.size == points.labels.size &&
                          memcmp(rows.labels.text, points.labels.text, rows.labels.size) == 0;
    if (!rows.labels.size || !points.labels.size || are_same) {
        if (rows.length != points.length)
            return pbd_fail(err, PBD_INVALID,
                            "X has %" PRId64 " %ss and the data has %" PRId64
                            " rows, which are matched by place unless both have labels",
                            points.length, d->noun, rows.length);
        const pbd_dim named = points.labels.size ? points : rows;
        return !named.labels.size || leave_finding(plan, named, NULL, err);
    }
    int64_t *row_of = pbd_new(points.length, sizeof *row_of, err);
    const bool ok = row_of && pbd_labels_find(rows, points, row_of, err) &&
                    check_repeats(rows, d, err) && check_matches(plan, d, row_of, err) &&
                    leave_finding(plan, points, row_of, err);
    free(row_of);
    return ok;
}

const pbd_permanova_model *pbd_permanova_model_plan(pbd_plan *plan, const pbd_dissimilarities *d,
                                                    pbd_error *err)
{
    pbd_permanova_model *model = pbd_new(1, sizeof *model, err);
    if (!model)
        return NULL;
    plan->state = model;
    plan->forget = forget;
    model->kind = (pbd_test_kind)plan->spec->permanova->test;
    const bool ok =
        (model->kind <= PBD_OVERALL ||
         pbd_fail(err, PBD_USAGE, "the test must be of terms, of margins or overall")) &&
        (d->points.length <= MOST_POINTS ||
         pbd_fail(err, PBD_LIMIT, "permanova takes up to %d %ss", MOST_POINTS, d->noun)) &&
        read_variables(model, plan, err) && label_rows(model, err) &&
        count_permutations(model, plan, err) && match_rows(plan, d, err);
    return ok ? model : NULL;
}

bool pbd_permanova_fetch(const pbd_task *task, int input, pbd_range rows, double *to, void *spare,
                         pbd_context *ctx)
{
    const pbd_part *part = task->inputs[input];
    const pbd_region region = pbd_region_along(&part->array, 0, rows);
    const int64_t count = region.runs * region.length, size = pbd_type_size(part->array.type);
    bool ok = pbd_redistribute(task->team, part, PBD_FETCH, region, spare);
    for (int64_t at = 0; ok && at < count; at += PBD_YIELD_EVERY) {
        const int64_t some = pbd_min(PBD_YIELD_EVERY, count - at);
        pbd_convert(to + at, PBD_F64, (const char *)spare + at * size, part->array.type, some);
        ok = pbd_yield_after(some, ctx);
    }
    return ok;
}

int64_t pbd_permanova_samples_bytes(const pbd_plan *plan, int64_t points)
{
    return pbd_plus(
        pbd_times(pbd_array_count(plan->inputs[PBD_PERMANOVA_DATA]), 2 * sizeof(double)),
        2 * points * (int64_t)sizeof(int32_t));
}

/* Lowers `is_complete` for a missing value, where those are left out. */
static bool check_values(const pbd_samples *s, int32_t point, const pbd_data_variable *variable,
                         const pbd_plan *plan, bool *is_complete, pbd_error *err)
{
    for (int64_t c = variable->first; c < variable->first + variable->columns; c++) {
        const double value = pbd_sample_value(s, point, c);
        *is_complete &= !isnan(value);
        if (isfinite(value) || (isnan(value) && plan->spec->permanova->omit_missing))
            continue;
        pbd_error_set(err, PBD_INVALID, "\"%.80s\" is %s in row %d of the data (counting from 1)",
                      variable->name, isnan(value) ? "missing" : "infinite", s->rows[point] + 1);
        if (plan->finding.len)
            pbd_error_append(
                err, ", for \"%.80s\"",
                label_at((const char *)plan->finding.data + s->points * sizeof(int32_t), point));
        if (isnan(value))
            pbd_error_append(err, ": %s", how_to_omit);
        return false;
    }
    return true;
}

static bool check_point(const pbd_samples *s, int32_t point, const pbd_plan *plan,
                        bool *is_complete, pbd_error *err)
{
    const pbd_permanova_model *model = plan->state;
    const pbd_model_formula *f = &model->formula;
    bool ok = !model->strata || check_values(s, point, model->strata, plan, is_complete, err);
    for (int i = 0; ok && i < f->predictor_count; i++)
        ok = !pbd_model_formula_uses(f, i) ||
             check_values(s, point, &f->predictors[i].variable, plan, is_complete, err);
    return ok;
}

bool pbd_permanova_samples(pbd_samples *s, const pbd_dissimilarities *d, char *memory,
                           pbd_context *ctx)
{
    const pbd_plan *plan = d->task->plan;
    const pbd_array *data = plan->inputs[PBD_PERMANOVA_DATA];
    double *values = (double *)memory, *spare = values + pbd_array_count(data);
    int32_t *rows = (int32_t *)(spare + pbd_array_count(data)), *members = rows + d->points.length;
    *s =
        (pbd_samples){d->points.length,         0, members, rows, values, pbd_array_stride(data, 0),
                      pbd_array_stride(data, 1)};
    if (plan->finding.len)
        memcpy(rows, plan->finding.data, (size_t)s->points * sizeof *rows);
    bool ok = pbd_permanova_fetch(d->task, PBD_PERMANOVA_DATA, (pbd_range){0, data->dims[0].length},
                                  values, spare, ctx);
    for (int32_t point = 0; ok && point < s->points; point++) {
        if (!plan->finding.len)
            rows[point] = point;
        bool is_complete = rows[point] >= 0;
        ok = (!is_complete || check_point(s, point, plan, &is_complete, ctx->err)) &&
             pbd_yield_after(data->dims[1].length, ctx);
        if (is_complete)
            members[s->count++] = point;
    }
    return ok &&
           (s->count >= 3 ||
            pbd_fail(ctx->err, PBD_INVALID,
                     "permanova needs 3 samples or more with all their data, and has %" PRId64,
                     s->count));
}
