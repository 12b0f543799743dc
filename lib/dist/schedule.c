#include "dist/schedule.h"

#include "dist/kernel.h"

#include <math.h>

enum {
    SHORTEST_SIDE = 64,
    /* A larger block saves little more fetching and packing, and leaves the caches. */
    BYTES_WORTH_A_POINT = 128 * PBD_KIB,
    SMALL_SCRATCH = 640 * PBD_KIB,
    LARGE_SCRATCH = 128 * PBD_MIB,
    /* A fetch should be worth its messages. */
    SMALL_FETCH = 256 * PBD_KIB,
    SLAB_BYTES = PBD_MIB,
    WIDEST_PANEL = PBD_LINE / sizeof(float),
};

static int64_t length(pbd_range range)
{
    return range.end - range.begin;
}

static int64_t tile_columns(const pbd_problem *problem)
{
    return PBD_TILE_PANELS * PBD_LINE / pbd_type_size(problem->type);
}

static pbd_block band_of(const pbd_pairs *pairs, int64_t begin, int64_t end)
{
    if (begin == end)
        return (pbd_block){0};
    pbd_block band = {.first = pbd_pair_at(pairs, begin), .last = pbd_pair_at(pairs, end - 1)};
    band.rows = (pbd_range){band.first.row, band.last.row + 1};
    band.columns = (pbd_range){pairs->triangle ? band.first.row : 0, pairs->columns};
    if (length(band.rows) == 1 && !pairs->triangle)
        band.columns = (pbd_range){band.first.column, band.last.column + 1};
    return band;
}

pbd_block pbd_share_block(const pbd_pairs *pairs, pbd_range share)
{
    return band_of(pairs, share.begin, share.end);
}

/* The column of a band that has `strip / strips` of the band's area to its left. */
static int64_t strip_start(const pbd_problem *problem, const pbd_block *band, int64_t strip,
                           int64_t strips)
{
    if (strip == strips)
        return band->columns.end;
    double height = (double)length(band->rows);
    double corner = problem->pairs.triangle ? height * height / 2 : 0;
    double area =
        (height * (double)length(band->columns) - corner) * (double)strip / (double)strips;
    int64_t offset = (int64_t)(area <= corner ? sqrt(2 * area) : (area + corner) / height);
    return band->columns.begin + offset - offset % tile_columns(problem);
}

pbd_block pbd_schedule_block(const pbd_problem *problem, const pbd_schedule *schedule,
                             pbd_range share, int64_t band, int64_t strip)
{
    pbd_block block =
        band_of(&problem->pairs, share.begin + pbd_share(length(share), schedule->bands, band),
                share.begin + pbd_share(length(share), schedule->bands, band + 1));
    block.columns = (pbd_range){strip_start(problem, &block, strip, schedule->strips),
                                strip_start(problem, &block, strip + 1, schedule->strips)};
    return block;
}

pbd_range pbd_schedule_batch(const pbd_schedule *schedule, int side, pbd_range points,
                             int64_t batch)
{
    int64_t step =
        pbd_round_up(pbd_ceil_div(length(points), schedule->batches[side]), WIDEST_PANEL);
    int64_t begin = pbd_min(points.begin + batch * step, points.end);
    return (pbd_range){begin, pbd_min(begin + step, points.end)};
}

/* What no block of a share exceeds. */
typedef struct {
    int64_t height, width, area;
} extent;

static extent extent_of(const pbd_problem *problem, const pbd_schedule *schedule, pbd_range share)
{
    if (length(share) == 0)
        return (extent){0};
    /* No band is taller than the last, but for a row that it enters late. */
    int64_t band_pairs = pbd_ceil_div(length(share), schedule->bands);
    pbd_block all = band_of(&problem->pairs, share.begin, share.end);
    pbd_block last = band_of(&problem->pairs, share.end - band_pairs, share.end);
    int64_t columns = length(all.columns), strip = pbd_ceil_div(columns, schedule->strips);
    extent most = {.height = pbd_min(length(last.rows) + 1, length(all.rows)),
                   .width = strip + tile_columns(problem) + 1,
                   .area = band_pairs / schedule->strips + 2 * strip};
    if (problem->pairs.triangle)
        most.width += pbd_min(most.height, (int64_t)sqrt(2 * (double)most.height * (double)strip));
    most.width = pbd_min(most.width, columns);
    return most;
}

static int64_t most_tiles(const pbd_problem *problem, extent most)
{
    int64_t wide = tile_columns(problem), tall = PBD_TILE_ROWS;
    int64_t down = pbd_ceil_div(most.height, tall), across = pbd_ceil_div(most.width, wide);
    /* Under a triangle, tiles overhang the diagonal and the strip's two edges, and the last row. */
    return pbd_min(pbd_times(down, across), most.area / (wide * tall) + 4 * down + across);
}

pbd_scratch pbd_schedule_scratch(const pbd_problem *problem, const pbd_schedule *schedule,
                                 pbd_range share)
{
    extent most = extent_of(problem, schedule, share);
    int64_t size = pbd_type_size(problem->type);
    int64_t points[2] = {pbd_rows_lead_columns(problem, schedule) ? 0 : most.height, most.width};
    int64_t panel_bytes = pbd_panel_bytes(pbd_min(problem->features, PBD_STRETCH), size);
    int64_t point_bytes = pbd_min(problem->features, schedule->slab) * problem->input_size;
    pbd_scratch scratch = {0};
    for (int side = 0; side < 2; side++) {
        scratch.fetched[side] =
            pbd_round_up(pbd_min(points[side], schedule->batch) * point_bytes, PBD_LINE);
        scratch.packed[side] = pbd_times(pbd_ceil_div(points[side], PBD_LINE / size), panel_bytes);
    }
    if (problem->features > PBD_STRETCH)
        scratch.tallies = pbd_times(most_tiles(problem, most), PBD_TALLY_BYTES);
    scratch.totals = problem->features > PBD_CHAPTER ? scratch.tallies : 0;
    return scratch;
}

int64_t pbd_scratch_bytes(const pbd_scratch *scratch)
{
    int64_t bytes = pbd_plus(scratch->tallies, scratch->totals);
    for (int side = 0; side < 2; side++)
        bytes = pbd_plus(bytes, pbd_plus(scratch->fetched[side], scratch->packed[side]));
    return bytes;
}

typedef struct {
    const pbd_problem *problems;
    int step; /* from one worker's problem to the next: 0 or 1 */
    const pbd_range *shares;
    int workers;
} crew;

/* Also gives the greatest height and width of any worker's blocks. */
static bool fits(crew all, const pbd_schedule *schedule, int64_t budget, extent *most)
{
    int64_t total = 0, worthwhile = 0;
    *most = (extent){0};
    for (int worker = 0; worker < all.workers; worker++) {
        const pbd_problem *problem = &all.problems[worker * all.step];
        extent own = extent_of(problem, schedule, all.shares[worker]);
        pbd_scratch scratch = pbd_schedule_scratch(problem, schedule, all.shares[worker]);
        total = pbd_plus(total, pbd_scratch_bytes(&scratch));
        int64_t worth = pbd_times(pbd_min(own.height, own.width), BYTES_WORTH_A_POINT);
        worthwhile += pbd_max(SMALL_SCRATCH, pbd_min(worth, LARGE_SCRATCH));
        most->height = pbd_max(most->height, own.height);
        most->width = pbd_max(most->width, own.width);
    }
    return total <= pbd_min(budget, worthwhile);
}

static pbd_schedule schedule_for(crew all, int64_t budget, bool may_cut)
{
    const pbd_problem *problem = all.problems;
    pbd_schedule schedule = {.bands = 1, .strips = 1, .slab = PBD_STRETCH};
    int64_t point_bytes = pbd_min(problem->features, PBD_STRETCH) * problem->input_size;
    schedule.batch = pbd_round_up(
        SMALL_FETCH * pbd_min(all.workers, 8) / pbd_max(point_bytes, PBD_LINE), WIDEST_PANEL);
    extent most;
    while (!fits(all, &schedule, budget, &most) && may_cut &&
           (most.height > SHORTEST_SIDE || most.width > 2 * SHORTEST_SIDE)) {
        bool tall = most.height > SHORTEST_SIDE && 2 * most.height > most.width;
        int64_t *cuts = tall ? &schedule.bands : &schedule.strips;
        *cuts += pbd_ceil_div(*cuts, 4);
    }
    int64_t stretch_bytes = (most.height + most.width + 1) * PBD_STRETCH * problem->input_size;
    schedule.slab *= pbd_max(1, SLAB_BYTES / stretch_bytes);
    if (schedule.slab > PBD_STRETCH)
        schedule.batch = pbd_round_up(most.height + most.width + 1, WIDEST_PANEL);
    schedule.batches[0] = pbd_max(1, pbd_ceil_div(most.height, schedule.batch));
    schedule.batches[1] = pbd_max(1, pbd_ceil_div(most.width, schedule.batch));
    for (int worker = 0; worker < all.workers; worker++) {
        pbd_scratch scratch =
            pbd_schedule_scratch(&all.problems[worker * all.step], &schedule, all.shares[worker]);
        schedule.scratch += pbd_scratch_bytes(&scratch);
    }
    return schedule;
}

pbd_schedule pbd_schedule_make(const pbd_problem *problem, const pbd_range *shares, int workers,
                               int64_t budget)
{
    return schedule_for((crew){problem, 0, shares, workers}, budget, true);
}

pbd_schedule pbd_schedule_each(const pbd_problem *problems, const pbd_range *shares, int workers,
                               int64_t budget)
{
    return schedule_for((crew){problems, 1, shares, workers}, budget, true);
}

pbd_schedule pbd_schedule_whole(const pbd_problem *problem)
{
    const pbd_range all = {0, pbd_pairs_count(&problem->pairs)};
    return schedule_for((crew){problem, 0, &all, 1}, 0, false);
}
