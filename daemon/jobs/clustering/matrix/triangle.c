/* In each turn every worker has one band, which is a run of the condensed vector. A row stays where
 * it was first put, and only gets shorter. */
#include "jobs/clustering/matrix/triangle.h"

#include "array/distances.h"
#include "base/memory.h"
#include "dist/dense/finite.h"
#include "dist/dense/forms.h"

#include <string.h>

enum { LEAST_BAND = 256, MOST_LAPS = 8 };

static int64_t bands_for(int64_t points, int workers)
{
    return 2L * workers * pbd_max(1, pbd_min(MOST_LAPS, points / (2L * workers * LEAST_BAND)));
}

static int64_t band_in_turn(const pbd_triangle_matrix *t, int worker, int64_t turn)
{
    return turn * t->workers + (turn % 2 ? t->workers - 1 - worker : worker);
}

static int64_t divide(pbd_triangle_matrix *t, char *memory)
{
    const int64_t number = sizeof(int32_t), most_rows = t->slots / t->workers + t->bands;
    int64_t used = 0;
    t->sizes = pbd_arena_take(memory, &used, t->slots * pbd_type_size(t->type));
    t->names = pbd_arena_take(memory, &used, t->slots * number);
    t->starts = pbd_arena_take(memory, &used, (t->bands + 1) * number);
    t->rows_before = pbd_arena_take(memory, &used, t->bands * number);
    t->rows = pbd_arena_take(memory, &used, most_rows * (int64_t)sizeof *t->rows);
    return used;
}

int64_t pbd_triangle_bytes(const pbd_dissimilarities *d, int workers)
{
    const int64_t points = d->points.length;
    pbd_triangle_matrix t = {
        .type = d->type, .workers = workers, .slots = points, .bands = bands_for(points, workers)};
    const int64_t each = divide(&t, NULL) + (points + 1) * (int64_t)sizeof(int32_t);
    return pbd_plus(pbd_times(pbd_pairs_count(&d->pairs), pbd_type_size(d->type)),
                    each * workers + pbd_dissimilarities_bytes(d, workers));
}

int64_t pbd_band_of(const pbd_triangle_matrix *t, int64_t slot)
{
    int64_t band = 0;
    for (int64_t left = t->bands; left > 1; left -= left / 2)
        band += t->starts[band + left / 2] <= slot ? left / 2 : 0;
    return band;
}

int64_t pbd_rows_below(const pbd_triangle_matrix *t, int worker, int64_t slot)
{
    const int64_t band = band_in_turn(t, worker, pbd_band_of(t, slot) / t->workers);
    return t->rows_before[band] + pbd_max(0, pbd_min(slot, t->starts[band + 1]) - t->starts[band]);
}

pbd_triangle_row *pbd_row_at(const pbd_triangle_matrix *t, int64_t slot)
{
    const int64_t band = pbd_band_of(t, slot);
    if (pbd_band_owner(t, band) != pbd_team_member(t->team))
        return NULL;
    return &t->rows[t->rows_before[band] + slot - t->starts[band]];
}

static void count_rows(pbd_triangle_matrix *t)
{
    for (int worker = 0; worker < t->workers; worker++)
        for (int64_t turn = 0, count = 0; turn < t->bands / t->workers; turn++) {
            const int64_t band = band_in_turn(t, worker, turn);
            t->rows_before[band] = (int32_t)count;
            count += t->starts[band + 1] - t->starts[band];
        }
    t->row_count = pbd_rows_below(t, pbd_team_member(t->team), t->slots);
}

static pbd_range run_of(const pbd_triangle_matrix *t, int worker, int64_t turn)
{
    const int32_t *start = &t->starts[band_in_turn(t, worker, turn)];
    return (pbd_range){pbd_pairs_before(t->slots, start[0]), pbd_pairs_before(t->slots, start[1])};
}

static bool lay_out(pbd_triangle_matrix *t, pbd_context *ctx)
{
    if (!(t->memory = pbd_buffer(divide(t, NULL), ctx->err)))
        return false;
    divide(t, t->memory);
    for (int64_t band = 0; band <= t->bands; band++)
        t->starts[band] = (int32_t)pbd_share(t->slots, t->bands, band);
    count_rows(t);
    int64_t cells = 0;
    for (int64_t turn = 0; turn < t->bands / t->workers; turn++) {
        const pbd_range run = run_of(t, pbd_team_member(t->team), turn);
        cells += run.end - run.begin;
    }
    char *next = t->cells = pbd_buffer(cells * pbd_type_size(t->type), ctx->err);
    bool ok = next != NULL;
    for (int32_t slot = 0; ok && slot < t->slots; ok = pbd_yield_at(slot++, ctx)) {
        pbd_distance_put(t->sizes, t->type, slot, 1);
        t->names[slot] = slot;
        pbd_triangle_row *row = pbd_row_at(t, slot);
        if (row) {
            *row = (pbd_triangle_row){next, .slot = slot};
            next = pbd_cell_at(t, row, t->slots);
        }
    }
    return ok;
}

static bool read_distances(const pbd_triangle_matrix *t, const pbd_dissimilarities *d,
                           pbd_context *ctx)
{
    const int64_t turns = t->bands / t->workers, all = pbd_pairs_before(t->slots, t->slots);
    const int me = pbd_team_member(t->team);
    char *to = t->cells;
    bool ok = true;
    for (int64_t turn = 0; ok && turn < turns; turn++) {
        pbd_range runs[t->workers];
        for (int worker = 0; worker < t->workers; worker++)
            runs[worker] = run_of(t, worker, turn);
        const int32_t *start = &t->starts[turn * t->workers];
        const pbd_phase outer =
            pbd_phase_enter_part(pbd_pairs_before(t->slots, start[0]),
                                 pbd_pairs_before(t->slots, start[t->workers]), all, ctx);
        ok = pbd_dissimilarities_read(d, runs, to, ctx);
        ctx->phase = outer;
        to += (runs[me].end - runs[me].begin) * pbd_type_size(t->type);
    }
    return ok;
}

static bool find_bounds(const pbd_triangle_matrix *t, const char *noun, pbd_context *ctx)
{
    for (pbd_triangle_row *row = t->rows; row < t->rows + t->row_count; row++) {
        const int64_t count = t->slots - row->slot - 1;
        if (!pbd_check_finite_row(row->cells, t->type, row->slot, count, &(double){0}, noun, ctx))
            return false;
        t->kernel->scan(row, t->sizes, t->slots, NULL);
        if (!pbd_yield_after(count, ctx))
            return false;
    }
    return true;
}

bool pbd_triangle_fill(pbd_triangle_matrix *t, const pbd_dissimilarities *d, pbd_context *ctx)
{
    pbd_team *team = d->task->team;
    *t = (pbd_triangle_matrix){team,
                               d->type,
                               pbd_recurrence_kernel_for(d->type, ctx->isa),
                               pbd_team_size(team),
                               d->points.length,
                               .bands = bands_for(d->points.length, pbd_team_size(team))};
    return lay_out(t, ctx) && read_distances(t, d, ctx) && find_bounds(t, d->noun, ctx);
}

void pbd_triangle_free(pbd_triangle_matrix *t)
{
    pbd_buffer_free(t->cells);
    pbd_buffer_free(t->memory);
}

/* `below` has, for each slot and for their end, how many are used before it. A bound that names a
 * slot which has gone then names the next, and so is still a bound. */
static bool compact_rows(pbd_triangle_matrix *t, const int32_t *below, pbd_context *ctx)
{
    pbd_triangle_row *kept = t->rows;
    for (int64_t i = 0; i < t->row_count; i++) {
        pbd_triangle_row row = t->rows[i];
        const int64_t first = row.slot + 1;
        if (below[first] == below[row.slot])
            continue;
        t->kernel->compact(row.cells, (char *)t->sizes + first * pbd_type_size(t->type),
                           t->slots - first);
        row.slot = below[row.slot];
        if (pbd_edge_before(row.bound, PBD_NO_EDGE))
            row.bound = (pbd_edge){row.bound.length, row.slot, below[row.bound.high]};
        *kept++ = row;
        if (!pbd_yield_after(t->slots - first, ctx))
            return false;
    }
    return true;
}

bool pbd_triangle_compact(pbd_triangle_matrix *t, pbd_context *ctx)
{
    int32_t *below = pbd_buffer((t->slots + 1) * (int64_t)sizeof *below, ctx->err);
    if (!below)
        return false;
    below[0] = 0;
    for (int64_t slot = 0; slot < t->slots; slot++)
        below[slot + 1] = below[slot] + (pbd_distance_at(t->sizes, t->type, slot) > 0);
    const bool ok = compact_rows(t, below, ctx);
    for (int64_t slot = 0; slot < t->slots; slot++) {
        t->names[below[slot]] = t->names[slot];
        pbd_distance_put(t->sizes, t->type, below[slot], pbd_distance_at(t->sizes, t->type, slot));
    }
    for (int64_t band = 0; band <= t->bands; band++)
        t->starts[band] = below[t->starts[band]];
    t->slots = below[t->slots];
    count_rows(t);
    pbd_buffer_free(below);
    return ok;
}
