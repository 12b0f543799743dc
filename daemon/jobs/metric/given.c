/* A condensed vector of floats is read where it lies, and anything else is copied to one. Of a
 * matrix that takes the upper triangle, a strip of rows at a time, which is compared with the same
 * strip of columns. Of triples it takes the last column. */
#include "jobs/metric/given.h"

#include "array/distances.h"
#include "array/elements.h"
#include "array/labels.h"
#include "base/memory.h"
#include "dist/dense/forms.h"
#include "jobs/metric/integers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { STRIP_VALUES = 1 << 18 };

bool pbd_says_precomputed(const Pbd__Metric *metric)
{
    return metric && strcmp(metric->method, "precomputed") == 0;
}

bool pbd_is_given(const pbd_plan *plan, const Pbd__Metric *metric)
{
    return plan->input_count > 0 &&
           (plan->inputs[0]->content == PBD_CONDENSED || pbd_says_precomputed(metric));
}

static bool has_three_columns(const pbd_array *x)
{
    return x->ndim == 2 && x->dims[1].length == 3;
}

static bool find_points(pbd_dim *points, const pbd_array *x, pbd_error *err)
{
    if (x->content == PBD_CONDENSED) {
        *points = x->points[0];
        return true;
    }
    if (x->content == PBD_VALUES && x->ndim == 2 && x->dims[0].length == x->dims[1].length) {
        *points = x->dims[!x->dims[0].labels.text];
        return pbd_labels_match(x->dims[0], x->dims[1],
                                (pbd_operand_names){"a row of the distances", "its column"},
                                "point", err);
    }
    const bool is_list = x->content == PBD_TRIPLES ||
                         (x->content == PBD_VALUES && (x->ndim == 1 || has_three_columns(x)));
    const int64_t count = is_list ? (int64_t)sqrt(2 * (double)x->dims[0].length) + 1 : 0;
    *points = x->points[0].length == count ? x->points[0] : (pbd_dim){.length = count};
    return (is_list && pbd_pairs_count(&(pbd_pairs){count, count, true}) == x->dims[0].length) ||
           pbd_fail(err, PBD_INVALID,
                    "the distances of n points are a square matrix or a vector of n (n - 1) / 2, "
                    "and the shape of X is %s",
                    pbd_shape(x).text);
}

static int64_t strip_bytes(int64_t points)
{
    return pbd_max(points, pbd_min(STRIP_VALUES, pbd_times(points, points))) *
           (int64_t)sizeof(double);
}

bool pbd_given_plan(pbd_given *given, const pbd_plan *plan, const Pbd__Metric *metric,
                    bool by_columns, int others, pbd_error *err)
{
    const pbd_array *x = plan->inputs[0];
    const char *method = metric ? metric->method : "";
    *given = (pbd_given){0};
    if (plan->input_count > 1 + others || by_columns ||
        (*method && strcmp(method, "euclidean") != 0 && strcmp(method, "precomputed") != 0))
        return pbd_fail(err, PBD_INVALID,
                        "X holds distances, which are taken as they are: leave out any queries, "
                        "the method and its options, or give the points");
    if (plan->sparse_inputs[0].parts)
        return pbd_fail(err, PBD_INVALID,
                        "the distances are sparse, and an absent one could mean 0 or far apart: "
                        "give them as a dense array, or give the points");
    if (!find_points(&given->points, x, err))
        return false;
    const int64_t count = given->points.length;
    given->condensed = (pbd_array){x->type == PBD_F32 ? PBD_F32 : PBD_F64,
                                   PBD_ROW_MAJOR,
                                   1,
                                   {{.length = pbd_pairs_count(&(pbd_pairs){count, count, true})}},
                                   PBD_CONDENSED,
                                   {{.length = count}}};
    given->is_copied = x->ndim == 2 || x->type != given->condensed.type;
    given->scratch = given->is_copied * pbd_plus(pbd_array_bytes(&given->condensed),
                                                 3 * strip_bytes(count) * plan->workers);
    return true;
}

/* Some rows of a square matrix from the diagonal on, and the same of its transpose. */
typedef struct {
    const pbd_part *matrix, *triangle;
    pbd_team *team;
    pbd_range rows;
    char *fetched;
    double *halves[2];
} matrix_strip;

static bool fetch_half(const matrix_strip *s, int half)
{
    const pbd_array *array = &s->matrix->array;
    const int64_t n = array->dims[0].length, first = s->rows.begin;
    const int64_t height = s->rows.end - first, width = n - first;
    const bool lies_along = (array->order == PBD_ROW_MAJOR) != half;
    const pbd_region region = {first * n + first, lies_along ? width : height, n,
                               lies_along ? height : width};
    if (!pbd_redistribute(s->team, s->matrix, PBD_FETCH, height ? region : (pbd_region){0},
                          s->fetched))
        return false;
    pbd_convert(s->halves[half], PBD_F64, s->fetched, array->type, height * width);
    if (!lies_along && height) {
        memcpy(s->fetched, s->halves[half], (size_t)(height * width) * sizeof(double));
        pbd_transpose(s->halves[half], width, s->fetched, height, width, height, sizeof(double));
    }
    return true;
}

/* Both start on the diagonal. */
static bool check_row(const double *upper, const double *lower, int64_t row, int64_t count,
                      double allowed, pbd_error *err)
{
    if (!(fabs(*upper) <= allowed))
        return pbd_fail(err, PBD_INVALID,
                        "X is no matrix of distances: it has %g on the diagonal, in row %" PRId64
                        " (counting from 1), and not 0",
                        *upper, row + 1);
    for (int64_t i = 1; i < count; i++)
        if (fabs(upper[i] - lower[i]) > allowed || isnan(upper[i]) != isnan(lower[i]))
            return pbd_fail(err, PBD_INVALID,
                            "the distances are not symmetric: row %" PRId64
                            " has %.9g in column %" PRId64
                            " (counting from 1), and the reverse is %.9g",
                            row + 1, upper[i], row + i + 1, lower[i]);
    return true;
}

static void keep_row(const pbd_part *triangle, int64_t points, int64_t row, const double *upper)
{
    const int64_t start =
        pbd_pair_position(&(pbd_pairs){points, points, true}, (pbd_pair){row, row + 1});
    const int64_t begin = pbd_max(start, triangle->range.begin);
    const int64_t end = pbd_min(start + points - row - 1, triangle->range.end);
    const pbd_type type = triangle->array.type;
    if (begin < end)
        pbd_convert((char *)triangle->data + (begin - triangle->range.begin) * pbd_type_size(type),
                    type, upper + 1 + begin - start, PBD_F64, end - begin);
}

/* Collective: the tolerance is a part of the first row's greatest finite distance, which for a
 * metric is at least half of the greatest of all. */
static bool find_tolerance(matrix_strip *s, double *allowed)
{
    s->rows = (pbd_range){0, 1};
    if (!fetch_half(s, 0))
        return false;
    double greatest = 0;
    for (int64_t i = 0; i < s->matrix->array.dims[0].length; i++)
        greatest = isfinite(s->halves[0][i]) ? fmax(greatest, fabs(s->halves[0][i])) : greatest;
    *allowed = greatest * pbd_symmetry_tolerance(s->triangle->array.type);
    return true;
}

static bool condense(matrix_strip *s, pbd_context *ctx)
{
    const int64_t n = s->matrix->array.dims[0].length;
    const pbd_pairs pairs = {n, n, true};
    const pbd_range held = s->triangle->range;
    pbd_range left = {0};
    if (held.begin < held.end)
        left = (pbd_range){pbd_pair_at(&pairs, held.begin).row,
                           pbd_pair_at(&pairs, held.end - 1).row + 1};
    left.end += left.end == n - 1;
    double allowed;
    bool ok = find_tolerance(s, &allowed);
    for (int64_t more = 1; ok && more; ok = ok && pbd_team_max(s->team, &more, 1)) {
        const int64_t width = n - left.begin;
        s->rows = pbd_batch_at(left, 0, pbd_max(1, STRIP_VALUES / pbd_max(1, width)));
        ok = fetch_half(s, 0) && fetch_half(s, 1);
        for (int64_t row = s->rows.begin; ok && row < s->rows.end; row++) {
            const int64_t at = (row - s->rows.begin) * (width + 1);
            ok = check_row(s->halves[0] + at, s->halves[1] + at, row, n - row, allowed, ctx->err);
            if (row < n - 1)
                keep_row(s->triangle, n, row, s->halves[0] + at);
        }
        left.begin = s->rows.end;
        more = left.begin < left.end;
    }
    return ok;
}

/* Collective: these rows of a matrix of three columns, one after another in the first half. */
static bool fetch_triples(const matrix_strip *s)
{
    const pbd_array *array = &s->matrix->array;
    const int64_t first = s->rows.begin, count = s->rows.end - first;
    const bool by_rows = array->order == PBD_ROW_MAJOR;
    const pbd_region region = by_rows ? (pbd_region){3 * first, 3 * count, 3 * count, 1}
                                      : (pbd_region){first, count, array->dims[0].length, 3};
    if (!pbd_redistribute(s->team, s->matrix, PBD_FETCH, count ? region : (pbd_region){0},
                          s->fetched))
        return false;
    pbd_convert(s->halves[!by_rows], PBD_F64, s->fetched, array->type, 3 * count);
    if (!by_rows && count)
        pbd_transpose(s->halves[0], 3, s->halves[1], count, 3, count, sizeof(double));
    return true;
}

/* Collective. The three triples of three points are a square too, but start with the pair (1, 0).
 */
static bool are_triples(matrix_strip *s, bool *answer)
{
    const pbd_array *x = &s->matrix->array;
    *answer = has_three_columns(x);
    if (!*answer || x->dims[0].length != 3 || x->content == PBD_TRIPLES)
        return true;
    s->rows = (pbd_range){0, 1};
    const bool ok = fetch_triples(s);
    *answer = ok && s->halves[0][0] == 1 && s->halves[0][1] == 0 && !x->dims[0].labels.size;
    return ok;
}

static bool take_triples(matrix_strip *s, int64_t points, pbd_error *err)
{
    const pbd_part *triangle = s->triangle;
    const pbd_type type = triangle->array.type;
    const int64_t step = strip_bytes(points) / (3 * (int64_t)sizeof(double));
    pbd_range left = triangle->range;
    pbd_pair pair = {0};
    if (left.begin < left.end)
        pair = pbd_pair_at(&(pbd_pairs){points, points, true}, left.begin);
    bool ok = true;
    for (int64_t more = 1; ok && more; ok = ok && pbd_team_max(s->team, &more, 1)) {
        s->rows = pbd_batch_at(left, 0, step);
        ok = fetch_triples(s);
        const double *triple = s->halves[0];
        for (int64_t row = s->rows.begin; ok && row < s->rows.end; row++, triple += 3) {
            ok =
                (triple[0] == (double)pair.column && triple[1] == (double)pair.row) ||
                pbd_fail(err, PBD_INVALID,
                         "X is %s, which is no square of distances. Nor is it the triples of dist: "
                         "row %" PRId64 " (counting from 1) does not start with %" PRId64
                         " and %" PRId64,
                         pbd_shape(&s->matrix->array).text, row + 1, pair.column, pair.row);
            pbd_convert((char *)triangle->data +
                            (row - triangle->range.begin) * pbd_type_size(type),
                        type, triple + 2, PBD_F64, 1);
            if (++pair.column == points)
                pair = (pbd_pair){pair.row + 1, pair.row + 2};
        }
        left.begin = s->rows.end;
        more = left.begin < left.end;
    }
    return ok;
}

static bool copy_matrix(const pbd_given *given, const pbd_task *task, pbd_context *ctx)
{
    const int64_t bytes = strip_bytes(given->points.length);
    char *memory = pbd_buffer(3 * bytes, ctx->err);
    if (!memory)
        return false;
    matrix_strip strip = {task->inputs[0], &given->triangle, task->team, .fetched = memory,
                          .halves = {(double *)(memory + bytes), (double *)(memory + 2 * bytes)}};
    const int64_t points = given->points.length;
    bool is_list;
    const bool ok =
        points == 0 || (are_triples(&strip, &is_list) &&
                        (is_list ? take_triples(&strip, points, ctx->err) : condense(&strip, ctx)));
    pbd_buffer_free(memory);
    return ok;
}

static bool convert_vector(const pbd_part *to, const pbd_part *from, pbd_context *ctx)
{
    const int64_t count = from->range.end - from->range.begin;
    bool ok = true;
    for (int64_t at = 0; ok && at < count; at += STRIP_VALUES, ok = pbd_yield(ctx))
        pbd_convert((double *)to->data + at, PBD_F64,
                    (const char *)from->data + at * pbd_type_size(from->array.type),
                    from->array.type, pbd_min(STRIP_VALUES, count - at));
    return ok;
}

bool pbd_given_open(pbd_given *given, const pbd_task *task, pbd_context *ctx)
{
    const pbd_part *x = task->inputs[0];
    pbd_part *triangle = &given->triangle;
    *triangle = (pbd_part){given->condensed, x->cut, x->range, .data = x->data};
    if (!given->is_copied)
        return true;
    if (x->array.ndim == 2) {
        triangle->cut = pbd_cut_array(&given->condensed, pbd_team_size(task->team));
        triangle->range = pbd_cut_range(&triangle->cut, pbd_team_member(task->team));
    }
    const int64_t held = triangle->range.end - triangle->range.begin;
    triangle->data = pbd_buffer(held * pbd_type_size(given->condensed.type), ctx->err);
    const int64_t rows = x->array.dims[0].length;
    const pbd_points values = {x, rows, x->array.ndim == 2 ? x->array.dims[1].length : 1,
                               .point_major = x->array.order == PBD_ROW_MAJOR};
    return triangle->data && pbd_check_integers(&values, "X", ctx) &&
           (x->array.ndim == 2 ? copy_matrix(given, task, ctx) : convert_vector(triangle, x, ctx));
}

void pbd_given_close(pbd_given *given)
{
    if (given->is_copied)
        pbd_buffer_free(given->triangle.data);
    given->triangle.data = NULL;
}
