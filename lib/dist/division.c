#include "dist/division.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <stdlib.h>

/* Features of pairs below which storing a result costs more than sharing its work saves. */
enum { WORTH_SHARING = 1 << 20 };

static pbd_manner manner_for(const pbd_division *d, bool matrix, int64_t stored, bool symmetric)
{
    const pbd_pairs pairs = d->problem.pairs;
    const bool held_by_all = d->cut.parts == d->workers;
    if (pbd_times(pbd_pairs_count(&pairs), d->problem.features) < WORTH_SHARING)
        return PBD_AS_HELD;
    if (symmetric && held_by_all)
        return PBD_MIRRORED;
    /* The values that wait to be stored then take at most half as much memory as Y. */
    bool few_rows = 2 * pairs.rows <= stored && pairs.rows < pairs.columns;
    if (matrix && few_rows && d->workers > 1 && (pairs.rows > 1 || !held_by_all))
        return PBD_BY_COLUMNS;
    return held_by_all ? PBD_AS_HELD : PBD_EVENLY;
}

pbd_division pbd_divide(const pbd_problem *problem, const pbd_array *result, int64_t stored,
                        bool symmetric, int workers)
{
    pbd_division d = {.problem = *problem,
                      .cut = pbd_cut_array(result, workers),
                      .width = result->content == PBD_TRIPLES ? 3 : 1,
                      .workers = workers};
    d.turned = result->content == PBD_VALUES && problem->pairs.columns == 1;
    if (d.turned)
        d.problem.pairs = (pbd_pairs){.rows = 1, .columns = problem->pairs.rows};
    d.manner = manner_for(&d, result->content == PBD_VALUES, stored, symmetric);
    d.rounds = d.manner == PBD_MIRRORED ? 1 + workers / 2 : 1;
    return d;
}

pbd_division pbd_divide_run(const pbd_problem *problem, const pbd_array *result, int64_t first,
                            int workers)
{
    pbd_division d = pbd_divide(problem, result, 0, false, workers);
    d.manner = PBD_AS_HELD;
    d.before = first * pbd_array_stride(result, 0);
    return d;
}

pbd_division pbd_divide_chapters(const pbd_problem *problem, const pbd_array *result, int workers)
{
    pbd_division d = pbd_divide(problem, result, 0, false, workers);
    d.by_chapters = true;
    if (problem->pairs.triangle && result->content == PBD_VALUES)
        d.manner = PBD_UNFOLDED;
    return d;
}

static pbd_range held_by(const pbd_division *d, int worker, int64_t unit)
{
    pbd_range elements = pbd_cut_range(&d->cut, worker);
    return (pbd_range){(d->before + elements.begin) / unit, (d->before + elements.end) / unit};
}

static pbd_range even_share(const pbd_division *d, int worker, int64_t count)
{
    return (pbd_range){pbd_share(count, d->workers, worker),
                       pbd_share(count, d->workers, worker + 1)};
}

static pbd_piece whole_piece(pbd_range rows, pbd_range columns, bool triangle)
{
    pbd_pairs pairs = {rows.end - rows.begin, columns.end - columns.begin, triangle};
    return (pbd_piece){{rows.begin, columns.begin}, pairs, {0, pbd_pairs_count(&pairs)}};
}

/* Two workers that lie opposite each other have the same pairs, and take half each. */
static pbd_piece mirrored_piece(const pbd_division *d, int round, int worker)
{
    const int other = (worker + round) % d->workers;
    pbd_range rows = held_by(d, worker, d->problem.pairs.columns);
    pbd_range columns = held_by(d, other, d->problem.pairs.columns);
    if (2 * round == d->workers && worker < other)
        rows.end = (rows.begin + rows.end) / 2;
    else if (2 * round == d->workers)
        columns.begin = (columns.begin + columns.end) / 2;
    return whole_piece(rows, columns, round == 0);
}

pbd_piece pbd_division_piece(const pbd_division *d, int round, int worker)
{
    const pbd_pairs pairs = d->problem.pairs;
    switch (d->manner) {
    case PBD_AS_HELD:
        return (pbd_piece){.pairs = pairs, .share = held_by(d, worker, d->width)};
    case PBD_EVENLY:
    case PBD_UNFOLDED:
        return (pbd_piece){.pairs = pairs, .share = even_share(d, worker, pbd_pairs_count(&pairs))};
    case PBD_BY_COLUMNS:
        return whole_piece((pbd_range){0, pairs.rows}, even_share(d, worker, pairs.columns), false);
    default:
        return mirrored_piece(d, round, worker);
    }
}

/* The first worker holds the most. */
pbd_pairs pbd_division_largest(const pbd_division *d, int round)
{
    pbd_pairs first = pbd_division_piece(d, 0, 0).pairs;
    first.triangle &= round == 0;
    return first;
}

bool pbd_division_schedule(const pbd_division *d, int round, int64_t budget, pbd_schedule *schedule,
                           pbd_error *err)
{
    if (d->manner == PBD_MIRRORED || d->manner == PBD_BY_COLUMNS) {
        pbd_problem largest = d->problem;
        largest.pairs = pbd_division_largest(d, round);
        *schedule = pbd_schedule_alike(&largest, d->workers, budget);
        return true;
    }
    pbd_range *shares = pbd_new(d->workers, sizeof *shares, err);
    if (!shares)
        return false;
    for (int worker = 0; worker < d->workers; worker++)
        shares[worker] = pbd_division_piece(d, round, worker).share;
    *schedule = pbd_schedule_make(&d->problem, shares, d->workers, budget);
    free(shares);
    return true;
}
