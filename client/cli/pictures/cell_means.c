/* The distances are added to their cells as they arrive, so pbdctl never holds them. */
#include "pictures/cell_means.h"

#include "array/elements.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double sum, count;
} cell_total;

typedef struct {
    pbd_type type;
    int64_t points, side;
    int64_t *bands; /* the row and column of each point */
    cell_total *totals;
    int64_t first, second; /* the points of the next pair */
} cell_grid;

static void add_pairs(cell_grid *grid, const double *values, int64_t count)
{
    for (int64_t at = 0; at < count; at++) {
        const double value = values[at];
        cell_total *total =
            &grid->totals[grid->bands[grid->first] * grid->side + grid->bands[grid->second]];
        if (isfinite(value))
            *total = (cell_total){total->sum + value, total->count + 1};
        if (++grid->second == grid->points)
            grid->second = ++grid->first + 1;
    }
}

static bool take_pairs(void *self, void *elements, int64_t count, pbd_error *err)
{
    enum { BATCH = 1024 };
    (void)err;
    cell_grid *grid = self;
    double values[BATCH];
    for (int64_t at = 0; at < count; at += BATCH) {
        const char *batch = (const char *)elements + at * pbd_type_size(grid->type);
        add_pairs(grid, values,
                  pbd_convert(values, PBD_F64, batch, grid->type, pbd_min(BATCH, count - at)));
    }
    return true;
}

/* Each pair was added on one side of the diagonal, and stands on both. */
static void take_means(const cell_grid *grid, double *means)
{
    const int64_t side = grid->side;
    for (int64_t row = 0; row < side; row++)
        for (int64_t column = 0; column < side; column++) {
            const cell_total a = grid->totals[row * side + column];
            const cell_total b = grid->totals[column * side + row];
            means[row * side + column] =
                a.count + b.count > 0 ? (a.sum + b.sum) / (a.count + b.count) : NAN;
        }
}

double *pbd_cell_means(const pbd_dataset *distances, const int64_t *order, int64_t side,
                       pbd_error *err)
{
    const int64_t n = distances->array.points[0].length;
    cell_grid grid = {distances->array.type,
                      n,
                      side,
                      pbd_new(n, sizeof *grid.bands, err),
                      pbd_new(side * side, sizeof *grid.totals, err),
                      .second = 1};
    const bool ok = grid.bands && grid.totals;
    for (int64_t place = 0; ok && place < n; place++) {
        const int64_t band = grid.bands[order ? order[place] : place] = place * side / n;
        /* Its distance of 0 from itself stands only once. */
        grid.totals[band * side + band].count += 0.5;
    }
    double *means = ok && pbd_get_stream(distances, NULL, take_pairs, &grid, err)
                        ? pbd_new(side * side, sizeof *means, err)
                        : NULL;
    if (means)
        take_means(&grid, means);
    free(grid.bands);
    free(grid.totals);
    return means;
}
