/* Preparing points and centres for a filter, and settling what the filter leaves in doubt. */
#include "clustering/kmeans/nearest.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

PBD_DECLARE_KERNEL(pbd_filter_kernel, pbd_filter_kernel, f32);

/* Gathering a point takes as long as filtering it against so many centres. */
enum { GATHERING = 40 };

/* Covers the rounding of a measured distance to f32. */
#define MEASURED_MARGIN 0x1p-20F

static int64_t spare_tile(const pbd_centre_search *s)
{
    return pbd_round_up(s->points.count, PBD_POINT_TILE);
}

static int64_t divide(pbd_centre_search *s, char *memory)
{
    const int64_t features = s->points.features, places = spare_tile(s) + PBD_POINT_TILE;
    const int64_t centres = pbd_round_up(s->most_centres, PBD_CENTRES_AT_ONCE);
    const int64_t single = sizeof(float);
    int64_t used = 0;
    s->keys = pbd_arena_take(memory, &used, centres * PBD_POINT_TILE * single);
    s->squares = pbd_arena_take(memory, &used, centres * (int64_t)sizeof *s->squares);
    s->contenders = pbd_arena_take(memory, &used, centres * (int64_t)sizeof *s->contenders);
    s->origin = pbd_arena_take(memory, &used, features * (int64_t)sizeof *s->origin);
    s->spare = pbd_arena_take(memory, &used, pbd_max(features, centres) * single);
    if (s->filter == PBD_BY_ROUNDED)
        s->panels = pbd_arena_take(memory, &used, places * (features + 1) * single);
    if (s->filter == PBD_BY_ROUNDED || s->filter == PBD_BY_ENTRIES)
        s->rounded_centres = pbd_arena_take(memory, &used, centres * features * single);
    if (s->filter == PBD_BY_QUANTISED) {
        s->codes = pbd_arena_take(memory, &used, pbd_quantised_bytes(places, features));
        s->centre_codes = pbd_arena_take(memory, &used, pbd_quantised_bytes(centres, features));
    }
    return used;
}

int64_t pbd_centre_search_bytes(pbd_centre_search search)
{
    return divide(&search, NULL);
}

static void open_codes(pbd_quantised_points *codes, int64_t features)
{
    *codes = (pbd_quantised_points){.features = features};
    memset(codes->centre, 0, (size_t)features * sizeof *codes->centre);
}

static void quantise(const pbd_centre_search *s, pbd_quantised_points *codes, int64_t place,
                     const void *row)
{
    s->filter_kernel->round(s, row, s->spare);
    s->code_kernel->code(codes, place, (pbd_view){s->spare, PBD_F32, s->points.features, 1},
                         codes == s->centre_codes);
}

/* Rounding moves a point by 2^-24 of its length. It moves a centre by as much of its own, which is
 * at most the point's length and their distance. */
static void round_point(const pbd_centre_search *s, int64_t row)
{
    const int64_t features = s->points.features;
    float *lane = pbd_rounded_panel(s, row) + row % PBD_POINT_TILE, square = 0;
    s->filter_kernel->round(s, pbd_kmeans_row(&s->points, row), s->spare);
    for (int64_t f = 0; f < features; f++) {
        lane[f * PBD_POINT_TILE] = s->spare[f];
        square += s->spare[f] * s->spare[f];
    }
    lane[features * PBD_POINT_TILE] = sqrtf(square) * 0x1p-22F + PBD_LEAST_PROXY;
}

static bool index_points(pbd_centre_search *s, pbd_context *ctx)
{
    const pbd_kmeans_points *p = &s->points;
    pbd_find_centre(&(pbd_point_block){p->values, p->type, .range = {0, p->count}}, p->features,
                    s->origin);
    if (s->filter == PBD_BY_QUANTISED) {
        open_codes(s->codes, p->features);
        open_codes(s->centre_codes, p->features);
        pbd_quantised_close(s->codes, p->count);
        memset(pbd_code_panel_of(s->codes, spare_tile(s)), 0,
               (size_t)pbd_code_panel_bytes(p->features) * PBD_POINT_TILE / PBD_CODE_PANEL);
    } else {
        float *last = pbd_rounded_panel(s, p->count);
        memset(last, 0,
               (size_t)(pbd_rounded_panel(s, spare_tile(s) + PBD_POINT_TILE) - last) *
                   sizeof *last);
    }
    bool ok = true;
    for (int64_t row = 0; ok && row < p->count; row++) {
        if (s->filter == PBD_BY_QUANTISED)
            quantise(s, s->codes, row, pbd_kmeans_row(p, row));
        else
            round_point(s, row);
        ok = pbd_yield_after(p->features, ctx);
    }
    return ok;
}

bool pbd_centre_search_open(pbd_centre_search *s, pbd_context *ctx)
{
    static const pbd_filter_kernel *const kernels[PBD_ISAS] =
        PBD_KERNEL_TABLE(pbd_filter_kernel, f32);
    s->filter_kernel = kernels[pbd_code_isa(ctx->isa)];
    s->kernel = pbd_kmeans_kernel_for(ctx->isa);
    s->code_kernel = pbd_code_kernel_for(ctx->isa);
    s->memory = pbd_buffer(divide(s, NULL), ctx->err);
    divide(s, s->memory);
    return s->memory && pbd_fill_yielding(s->origin, s->points.features, sizeof(double), 0, ctx) &&
           (s->filter == PBD_UNFILTERED || s->filter == PBD_BY_ENTRIES || index_points(s, ctx));
}

void pbd_centre_search_close(pbd_centre_search *s)
{
    pbd_buffer_free(s->memory);
    s->memory = NULL;
}

/* For sparse points the centres lie side by side, so that an entry meets all of them in one line.
 */
static bool transpose_centres(const pbd_centre_search *s, pbd_context *ctx)
{
    const pbd_kmeans_points *p = &s->points;
    const int64_t width = pbd_round_up(s->centre_count, PBD_CENTRES_AT_ONCE);
    bool ok = true;
    for (int64_t first = 0; first < width; first += PBD_CENTRES_AT_ONCE)
        for (int64_t f = 0; ok && f < p->features; ok = pbd_yield_at(f++, ctx))
            for (int64_t c = first; c < first + PBD_CENTRES_AT_ONCE; c++)
                s->rounded_centres[f * width + c] =
                    c < s->centre_count
                        ? (float)(pbd_element(s->centres, p->type, c * p->features + f) * p->scale)
                        : 0;
    return ok;
}

bool pbd_centre_search_set(pbd_centre_search *s, const void *centres, int64_t count,
                           pbd_context *ctx)
{
    const pbd_kmeans_points *p = &s->points;
    const int64_t padded = pbd_round_up(count, PBD_CENTRES_AT_ONCE);
    s->centres = centres;
    s->centre_count = count;
    if (s->filter == PBD_BY_QUANTISED)
        pbd_quantised_close(s->centre_codes, count);
    if (s->filter == PBD_BY_ROUNDED)
        memset(s->rounded_centres + count * p->features, 0,
               (size_t)((padded - count) * p->features) * sizeof *s->rounded_centres);
    bool ok = true;
    for (int64_t c = 0; ok && c < count; c++) {
        const char *centre = s->centres + c * pbd_kmeans_row_bytes(p);
        if (p->starts)
            s->squares[c] = s->kernel->square(p, centre);
        if (s->filter == PBD_BY_QUANTISED)
            quantise(s, s->centre_codes, c, centre);
        if (s->filter == PBD_BY_ROUNDED)
            s->filter_kernel->round(s, centre, s->rounded_centres + c * p->features);
        ok = pbd_yield_after(p->features, ctx);
    }
    return ok && (s->filter != PBD_BY_ENTRIES || transpose_centres(s, ctx));
}

int pbd_centre_most_gathered(const pbd_centre_search *s)
{
    return s->filter == PBD_UNFILTERED || s->filter == PBD_BY_ENTRIES
               ? PBD_POINT_TILE
               : (int)(PBD_POINT_TILE * s->centre_count / (GATHERING + s->centre_count));
}

static void move_rounded(const pbd_centre_search *s, int place, uint32_t row)
{
    const float *from = pbd_rounded_panel(s, row) + row % PBD_POINT_TILE;
    float *to = pbd_rounded_panel(s, spare_tile(s)) + place;
    for (int64_t f = 0; f <= s->points.features; f++)
        to[f * PBD_POINT_TILE] = from[f * PBD_POINT_TILE];
}

/* Returns the place of the tile's first point. */
static int64_t gather(const pbd_centre_search *s, const pbd_point_tile *tile)
{
    const int32_t first = tile->rows[0];
    if (first % PBD_POINT_TILE == 0 && tile->rows[tile->count - 1] == first + tile->count - 1)
        return first;
    for (int place = 0; place < tile->count; place++)
        if (s->filter == PBD_BY_QUANTISED)
            pbd_quantised_move(s->codes, spare_tile(s) + place, tile->rows[place]);
        else if (s->filter == PBD_BY_ROUNDED)
            move_rounded(s, place, (uint32_t)tile->rows[place]);
    return spare_tile(s);
}

bool pbd_centre_bound(const pbd_centre_search *s, pbd_point_tile *tile, pbd_context *ctx)
{
    s->filter_kernel->bound(s, tile, gather(s, tile));
    return pbd_yield_after(s->centre_count * (pbd_kmeans_stored(&s->points, tile->rows[0]) + 16),
                           ctx);
}

/* Measures the centres whose keys allow them to be as near as the tile's `nearest`. */
static bool settle(const pbd_centre_search *s, const pbd_contenders *contenders,
                   pbd_point_tile *tile, int place, pbd_context *ctx)
{
    const int32_t row = tile->rows[place], first = tile->nearest[place];
    double least = pbd_centre_measure(s, row, first), second = INFINITY;
    const float cutoff = pbd_key_cutoff(tile, place, (float)sqrt(least));
    float beyond = contenders->beyond[place]; /* the least key of those that are not measured */
    bool ok = true;
    for (int64_t i = 0; ok && i < contenders->count; i++) {
        const int32_t c = contenders->centres[i];
        const float key = s->keys[c][place];
        if (key > cutoff) {
            beyond = key < beyond ? key : beyond;
        } else if (c != first) {
            const double square = pbd_centre_measure(s, row, c);
            const bool wins = square < least || (square == least && c < tile->nearest[place]);
            second = wins ? least : square < second ? square : second;
            least = wins ? square : least;
            tile->nearest[place] = wins ? c : tile->nearest[place];
            ok = pbd_yield_after(pbd_kmeans_stored(&s->points, row) + 1, ctx);
        }
    }
    const float measured = (float)sqrt(second) * (1 - MEASURED_MARGIN);
    const float others = pbd_key_bound(tile, place, beyond);
    tile->lower[place] = measured < others ? measured : others;
    tile->upper[place] = (float)sqrt(least) * (1 + MEASURED_MARGIN) + PBD_LEAST_PROXY;
    return ok;
}

static int count_doubtful(const pbd_point_tile *tile)
{
    int count = 0;
    for (int place = 0; place < tile->count; place++)
        count += pbd_is_doubtful(tile, place);
    return count;
}

bool pbd_centre_find(const pbd_centre_search *s, pbd_point_tile *tile, pbd_context *ctx)
{
    bool ok = pbd_centre_bound(s, tile, ctx);
    int count = count_doubtful(tile);
    if (ok && count > 0 && s->filter == PBD_BY_QUANTISED) {
        s->filter_kernel->refine(s, tile);
        ok = pbd_yield_after(count * s->centre_count * s->points.features / 16, ctx);
        count = count_doubtful(tile);
    }
    if (!ok || count == 0)
        return ok;
    pbd_contenders contenders = {.centres = s->contenders};
    int doubtful[PBD_POINT_TILE] = {0};
    for (int place = 0, i = 0; place < PBD_POINT_TILE; place++) {
        contenders.cutoffs[place] = -INFINITY;
        if (pbd_is_doubtful(tile, place)) {
            contenders.cutoffs[place] = pbd_key_cutoff(tile, place, tile->upper[place]);
            doubtful[i++] = place;
        }
    }
    pbd_kmeans_prefetch(&s->points, tile->rows[doubtful[0]]);
    s->filter_kernel->list(s, &contenders);
    for (int i = 0; ok && i < count; i++) {
        if (i + 1 < count)
            pbd_kmeans_prefetch(&s->points, tile->rows[doubtful[i + 1]]);
        ok = settle(s, &contenders, tile, doubtful[i], ctx);
    }
    return ok;
}
