/* Converting between a pair and its position, in a rectangle or a triangle. */
#include "dist/pairs.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

static int64_t pairs_among(int64_t points)
{
    return points % 2 ? pbd_times(points, points / 2) : pbd_times(points / 2, points - 1);
}

/* A triangle with its diagonal is numbered as the strict one of one more point. */
static int64_t strict_points(const pbd_pairs *pairs)
{
    return pbd_plus(pairs->rows, pairs->triangle == PBD_TRIANGLE_WITH_DIAGONAL);
}

int64_t pbd_pairs_count(const pbd_pairs *pairs)
{
    return pairs->triangle ? pairs_among(strict_points(pairs))
                           : pbd_times(pairs->rows, pairs->columns);
}

int64_t pbd_pair_position(const pbd_pairs *pairs, pbd_pair pair)
{
    if (!pairs->triangle)
        return pair.row * pairs->columns + pair.column;
    return pairs_among(strict_points(pairs)) - pairs_among(strict_points(pairs) - pair.row) +
           (pair.column - pbd_first_column(pairs->triangle, pair.row));
}

pbd_pair pbd_pair_at(const pbd_pairs *pairs, int64_t position)
{
    assert(position >= 0 && position < pbd_pairs_count(pairs));
    if (!pairs->triangle)
        return (pbd_pair){position / pairs->columns, position % pairs->columns};
    /* Count from the end, where the triangle is small and the root exact enough. The pair's row is
     * the first of the fewest last points that have `left` pairs among them. */
    int64_t left = pairs_among(strict_points(pairs)) - position;
    int64_t points = (int64_t)sqrt(2 * (double)left);
    while (pairs_among(points) < left)
        points++;
    int64_t row = strict_points(pairs) - points;
    return (pbd_pair){row, pbd_first_column(pairs->triangle, row) + pairs_among(points) - left};
}

bool pbd_refuse_distance(pbd_pair pair, double distance, const char *noun, pbd_context *ctx)
{
    if (ctx->stopped)
        return false;
    pbd_error_set(ctx->err, PBD_INVALID,
                  "the distance between %ss %" PRId64 " and %" PRId64 " (counting from 1) is ",
                  noun, pbd_min(pair.row, pair.column) + 1, pbd_max(pair.row, pair.column) + 1);
    if (isnan(distance))
        pbd_error_append(ctx->err,
                         "NaN: usually one or both are empty samples, which are all zeros, or NaN "
                         "once divided by their sums. Look in the data for %ss whose sum is 0 or "
                         "NaN, and leave them out. Missing values can also cause it, as can a "
                         "constant %s under a correlation",
                         noun, noun);
    else
        pbd_error_append(ctx->err, "infinite: leave one of them out, or mend its values");
    ctx->stopped = true;
    return false;
}
