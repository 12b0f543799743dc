/* A band belongs to the worker whose share of the condensed vector it starts in. */
#include "jobs/ordination/triangle/bands.h"

#include "array/distances.h"
#include "base/memory.h"
#include "dist/dense/finite.h"
#include "spectral/thin.h"

#include <float.h>
#include <math.h>

enum { SUM_BITS = 61 };

/* The first row of the first band that starts at this position or later. */
static int64_t band_from(const pbd_pairs *pairs, int64_t position)
{
    if (position == pbd_pairs_count(pairs))
        return pairs->rows;
    const pbd_pair pair = pbd_pair_at(pairs, position);
    return pbd_min(pairs->rows,
                   pbd_round_up(pair.row + (pair.column > pair.row + 1), PBD_BAND_ROWS));
}

/* A worker's rows, and the first of them that it does not hold already. */
static pbd_range rows_of(const pbd_dissimilarities *d, int workers, int worker,
                         int64_t *first_copied)
{
    const pbd_range share =
        d->is_given ? pbd_cut_range(&d->given.triangle.cut, worker)
                    : pbd_even_part((pbd_range){0, pbd_pairs_count(&d->pairs)}, workers, worker);
    const pbd_range rows = {band_from(&d->pairs, share.begin), band_from(&d->pairs, share.end)};
    *first_copied = rows.begin;
    if (d->is_given && rows.begin < rows.end)
        *first_copied = pbd_pairs_before(d->points.length, rows.end) <= share.end
                            ? rows.end
                            : (rows.end - 1) / PBD_BAND_ROWS * PBD_BAND_ROWS;
    return rows;
}

int64_t pbd_bands_bytes(const pbd_dissimilarities *d, int workers)
{
    const int64_t all = pbd_pairs_count(&d->pairs);
    const int64_t last_bands = pbd_times(d->points.length, PBD_BAND_ROWS * (workers - 1L));
    return pbd_plus(pbd_times(d->is_given ? pbd_min(all, last_bands) : all, pbd_type_size(d->type)),
                    pbd_dissimilarities_bytes(d, workers));
}

const void *pbd_bands_row(const pbd_bands *b, int64_t row)
{
    const bool is_copied = row >= b->first_copied;
    const int64_t before = pbd_pairs_before(b->points, is_copied ? b->first_copied : b->rows.begin);
    return (is_copied ? b->copied : b->held) +
           (pbd_pairs_before(b->points, row) - before) * pbd_type_size(b->type);
}

/* Collective. */
static bool find_scale(pbd_bands *b, const char *noun, pbd_context *ctx)
{
    double greatest = 0;
    for (int64_t row = b->rows.begin; row < b->rows.end; row++) {
        const int64_t count = b->points - row - 1;
        if (!pbd_check_finite_row(pbd_bands_row(b, row), b->type, row, count, &greatest, noun,
                                  ctx) ||
            !pbd_yield_after(count, ctx))
            return false;
    }
    int64_t exponent = greatest >= DBL_MIN ? ilogb(greatest) + 1 : DBL_MIN_EXP;
    const bool ok = pbd_team_max(b->team, &exponent, 1);
    b->scale = ldexp(1, (int)-exponent);
    return ok;
}

bool pbd_bands_open(pbd_bands *b, const pbd_dissimilarities *d, pbd_context *ctx)
{
    *b = (pbd_bands){d->task->team, d->type, .points = d->points.length};
    const int workers = pbd_team_size(b->team), me = pbd_team_member(b->team);
    const int64_t size = pbd_type_size(d->type);
    pbd_range runs[workers];
    for (int worker = 0; worker < workers; worker++) {
        int64_t first_copied;
        const pbd_range rows = rows_of(d, workers, worker, &first_copied);
        runs[worker] = (pbd_range){pbd_pairs_before(b->points, first_copied),
                                   pbd_pairs_before(b->points, rows.end)};
    }
    b->rows = rows_of(d, workers, me, &b->first_copied);
    if (b->rows.begin < b->first_copied)
        b->held =
            (const char *)d->given.triangle.data +
            (pbd_pairs_before(b->points, b->rows.begin) - d->given.triangle.range.begin) * size;
    const int64_t copied =
        pbd_pairs_before(b->points, b->rows.end) - pbd_pairs_before(b->points, b->first_copied);
    b->copied = pbd_buffer(copied * size, ctx->err);
    return b->copied && pbd_dissimilarities_read(d, runs, b->copied, ctx) &&
           find_scale(b, d->noun, ctx);
}

void pbd_bands_close(pbd_bands *b)
{
    pbd_buffer_free(b->copied);
}

bool pbd_bands_multiply(const pbd_bands *b, const double *vectors, double *product, int64_t *spare,
                        pbd_context *ctx)
{
    /* No sum is greater than the root of the number of points. */
    const double factor = ldexp(1, SUM_BITS - ilogb(sqrt((double)b->points)));
    const int64_t count = b->points * PBD_THIN;
    bool ok = pbd_fill_yielding(spare, count, sizeof *spare, 0, ctx);
    for (int64_t first = b->rows.begin; ok && first < b->rows.end; first += PBD_BAND_ROWS) {
        const pbd_squared_rows band = {pbd_bands_row(b, first), b->type, b->scale, b->points,
                                       pbd_batch_at(b->rows, first - b->rows.begin, PBD_BAND_ROWS)};
        ok = pbd_squared_rows_add(band, vectors, product, ctx);
        pbd_add_as_integers(spare + first * PBD_THIN, product + first * PBD_THIN,
                            count - first * PBD_THIN, factor, ctx->isa);
    }
    ok = ok && pbd_team_sum(b->team, spare, count);
    for (int64_t i = 0; ok && i < count; i++)
        product[i] = (double)spare[i] * (1 / factor);
    return ok;
}
