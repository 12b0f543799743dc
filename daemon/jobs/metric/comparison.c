/* Planning a comparison: checking the shapes and labels of the inputs, choosing how sparse points
 * are compared, and estimating memory and cost. It reads no elements. */
#include "jobs/metric/comparison.h"

#include "array/labels.h"
#include "jobs/metric/source.h"
#include "jobs/metric/statistics.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { BITS_A_FEATURE = 8 }; /* that the tile loop counts in the time of one feature */

static pbd_point_set operand_of(const pbd_array *array, pbd_sparsity sparsity, bool by_columns)
{
    pbd_dim dims[2] = {array->dims[0], array->ndim == 2 ? array->dims[1] : (pbd_dim){.length = 1}};
    int64_t stored = sparsity.parts ? sparsity.stored : pbd_array_count(array);
    return (pbd_point_set){dims[by_columns],
                           dims[!by_columns],
                           dims[!by_columns].length,
                           array->type,
                           .point_major = (array->order == PBD_ROW_MAJOR) != by_columns,
                           .sparse = sparsity.parts > 0,
                           .stored = pbd_ceil_div(stored, pbd_max(1, dims[by_columns].length))};
}

static double cost_by_entries(const pbd_comparison *c)
{
    const pbd_point_set *x = &c->sides[0], *y = &c->sides[1];
    return pbd_sparse_entry_cost(&c->metric) * (double)x->stored * (double)y->stored /
           (double)pbd_max(1, x->features);
}

static pbd_fit inverted_index_applies(const void *state)
{
    const pbd_comparison *c = state;
    if (!c->zero_filled || isinf(pbd_sparse_entry_cost(&c->metric)) || c->sides[0].features == 0)
        return PBD_CANNOT;
    return cost_by_entries(c) < (double)c->sides[0].features ? PBD_SUITS : PBD_CAN;
}

const pbd_strategy pbd_sparse_strategies[] = {
    {"inverted_index", .applies = inverted_index_applies},
    {"dense_blocks", .applies = pbd_suits_any_work},
    {0},
};

double pbd_comparison_cost(const pbd_comparison *c)
{
    const double features = (double)pbd_prepared_features(&c->metric, c->sides[0].features);
    if (c->by_entries)
        return cost_by_entries(c);
    return pbd_metric_counts_bits(&c->metric) && !c->metric.parameter ? features / BITS_A_FEATURE
                                                                      : features;
}

/* Distances taken for coordinates would give numbers that mean nothing. */
static bool check_content(const pbd_array *input, const char *job, int side, pbd_error *err)
{
    static const char *const held[] = {[PBD_CONDENSED] = "condensed distances",
                                       [PBD_TRIPLES] = "triples of distances",
                                       [PBD_NEIGHBOURS] = "a table of neighbours",
                                       [PBD_TREE] = "a tree",
                                       [PBD_CLUSTERS] = "clusters"};
    return input->content == PBD_VALUES ||
           pbd_fail(err, PBD_INVALID,
                    "%s takes points, and %c holds %s: give the points that those were measured "
                    "from",
                    job, "XY"[side], held[input->content]);
}

static bool find_operands(pbd_comparison *c, const pbd_plan *plan, const char *job, pbd_error *err)
{
    if (c->operand_count < 1 || c->operand_count > 2)
        return pbd_fail(err, PBD_USAGE, "%s takes X, or X and Y, and was given %d inputs", job,
                        c->operand_count);
    for (int side = 0; side < 2; side++) {
        const int64_t number = pbd_min(side, c->operand_count - 1);
        const pbd_array *input = plan->inputs[number];
        if (!check_content(input, job, side, err))
            return false;
        if (input->ndim < 1 || input->ndim > 2)
            return pbd_fail(err, PBD_INVALID,
                            "%s needs a matrix or a vector, and the shape of %c is %s", job,
                            "XY"[side], pbd_shape(input).text);
        c->sides[side] = operand_of(input, plan->sparse_inputs[number], c->by_columns);
        int64_t entries = pbd_times(plan->sparse_inputs[number].stored, sizeof(pbd_entry));
        if (side == number)
            c->input_bytes =
                pbd_plus(c->input_bytes, c->sides[side].sparse ? entries : pbd_array_bytes(input));
    }
    const char *noun = c->by_columns ? "rows" : "columns";
    if (c->sides[0].features != c->sides[1].features) {
        const bool has_vector = plan->inputs[0]->ndim == 1 || plan->inputs[1]->ndim == 1;
        return pbd_fail(err, PBD_INVALID,
                        "X and Y need the same number of %s: X has %" PRId64 " and Y has %" PRId64
                        "%s",
                        noun, c->sides[0].features, c->sides[1].features,
                        has_vector ? ". A vector holds one number for each point, so give a single "
                                     "point as a matrix"
                                   : "");
    }
    if (c->metric.features && c->sides[0].features != c->metric.features)
        return pbd_fail(err, PBD_INVALID, "this method needs %d %s, and X has %" PRId64,
                        c->metric.features, noun, c->sides[0].features);
    c->zero_filled = (c->sides[0].sparse || c->sides[1].sparse) &&
                     plan->sparse_inputs[0].fill == 0 &&
                     plan->sparse_inputs[c->operand_count - 1].fill == 0;
    c->gives_entries = c->by_entries =
        pbd_strategy_choose(pbd_sparse_strategies, plan, c) == &pbd_sparse_strategies[0];
    if (!c->by_entries && c->sides[0].features > PBD_MOST_FEATURES)
        return pbd_fail(err, PBD_LIMIT, "%s takes up to %d %s, and X has %" PRId64, job,
                        PBD_MOST_FEATURES, noun, c->sides[0].features);
    return pbd_labels_match(c->sides[0].feature_dim, c->sides[1].feature_dim,
                            (pbd_operand_names){"X", "Y"}, pbd_feature_noun(c), err);
}

static bool check_parameter(const pbd_comparison *c, const pbd_array *given, pbd_error *err)
{
    const int64_t features = c->sides[0].features;
    const bool square = c->metric.parameter == PBD_INVERSE_COVARIANCE;
    const int64_t rows = given->ndim > 0 ? given->dims[0].length : 1;
    if (given->ndim <= 2 && pbd_array_count(given) == (square ? features * features : features) &&
        (rows == features || (rows == 1 && !square)))
        return true;
    return pbd_fail(
        err, PBD_INVALID,
        "the %s must have %s for each %s: X has %" PRId64 " %ss, and the shape given is %s",
        pbd_parameter_names[c->metric.parameter], square ? "a row and a column" : "one value",
        pbd_feature_noun(c), features, pbd_feature_noun(c), pbd_shape(given).text);
}

/* The labels of each dimension of the parameter must agree with those of the features of X and of
 * Y, and with those of its other dimension. */
static bool check_parameter_labels(const pbd_comparison *c, const pbd_array *given, pbd_error *err)
{
    const char *name = pbd_parameter_nouns[c->metric.parameter];
    for (int side = 0; side < c->operand_count; side++)
        for (int d = 0; d < given->ndim; d++)
            if (!pbd_labels_match(c->sides[side].feature_dim, given->dims[d],
                                  (pbd_operand_names){side ? "Y" : "X", name}, pbd_feature_noun(c),
                                  err))
                return false;
    return given->ndim < 2 ||
           pbd_labels_match(given->dims[0], given->dims[1],
                            (pbd_operand_names){"a row of the inverse covariance", "its column"},
                            "index", err);
}

static bool check_enough_points(const pbd_comparison *c, pbd_error *err)
{
    const int64_t points = c->point_count;
    if (c->metric.parameter != PBD_INVERSE_COVARIANCE || points > c->sides[0].features)
        return true;
    return pbd_fail(err, PBD_INVALID,
                    "the covariance is singular: %" PRId64 " %ss need at least %" PRId64
                    " points, and there are %" PRId64,
                    c->sides[0].features, pbd_feature_noun(c), c->sides[0].features + 1, points);
}

bool pbd_comparison_plan(pbd_comparison *c, const pbd_plan *plan, const char *job,
                         const Pbd__Metric *spec, bool by_columns, pbd_error *err)
{
    return pbd_comparison_plan_besides(c, plan, 0, job, spec, by_columns, err);
}

bool pbd_comparison_plan_besides(pbd_comparison *c, const pbd_plan *plan, int others,
                                 const char *job, const Pbd__Metric *spec, bool by_columns,
                                 pbd_error *err)
{
    static const Pbd__Metric usual = PBD__METRIC__INIT;
    spec = spec ? spec : &usual;
    const bool given = spec->parameter != PBD__METRIC__PARAMETER__NONE;
    *c = (pbd_comparison){.operand_count = plan->input_count - others - given,
                          .by_columns = by_columns,
                          .has_parameter = given};
    if (!pbd_metric_find(&c->metric, *spec->method ? spec->method : "euclidean",
                         spec->power_case == PBD__METRIC__POWER_P ? spec->p : 2, spec->scipy,
                         (pbd_parameter)spec->parameter, err) ||
        !find_operands(c, plan, job, err))
        return false;
    bool narrow = c->sides[0].type == PBD_F32 && c->sides[1].type == PBD_F32 && !spec->scipy;
    c->type = narrow ? PBD_F32 : PBD_F64;
    c->point_count =
        pbd_plus(c->sides[0].points.length, c->operand_count == 2 ? c->sides[1].points.length : 0);
    if ((c->sides[0].sparse || c->sides[1].sparse) && c->metric.preparation == PBD_RANKED) {
        c->ranks_entries = true;
        c->metric.preparation = PBD_CENTRED;
    }
    if (c->by_entries)
        return true;
    c->scratch =
        pbd_plus(pbd_point_source_bytes(c, plan->workers), pbd_statistics_bytes(c, plan->workers));
    const pbd_array *last = plan->inputs[plan->input_count - 1];
    return given ? check_parameter(c, last, err) && check_parameter_labels(c, last, err)
                 : check_enough_points(c, err);
}

bool pbd_comparison_table_type(const pbd_comparison *c, pbd_type *type, pbd_error *err)
{
    const int64_t points = pbd_max(c->sides[0].points.length, c->sides[1].points.length);
    *type = points <= 1 << FLT_MANT_DIG ? c->type : PBD_F64;
    return points <= 1LL << DBL_MANT_DIG ||
           pbd_fail(err, PBD_LIMIT,
                    "a table holds its indices in f64, which is exact for up to 2^53 points, and "
                    "there are %" PRId64 ": take fewer at a time",
                    points);
}

void pbd_comparison_want_entries(pbd_comparison *c)
{
    c->gives_entries |= c->zero_filled && c->metric.preparation == PBD_AS_GIVEN;
}

pbd_problem pbd_comparison_problem(const pbd_comparison *c, pbd_pairs pairs, pbd_type result)
{
    pbd_type type = c->by_entries ? PBD_F64 : pbd_metric_arithmetic(&c->metric, result);
    int64_t size = c->metric.preparation != PBD_AS_GIVEN
                       ? pbd_type_size(type)
                       : pbd_max(pbd_type_size(c->sides[0].type), pbd_type_size(c->sides[1].type));
    return (pbd_problem){pairs, pbd_prepared_features(&c->metric, c->sides[0].features), type,
                         c->gives_entries ? (int64_t)sizeof(double) : size, c->by_entries};
}
