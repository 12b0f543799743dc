/* The filters. A lane is a point, so finding the least key never crosses lanes. In the bounds, u is
 * the rounding of f32. */
#include "clustering/kmeans/nearest.h"
#include "neighbours/quantised/kernels/tiles.h"

#include <math.h>

enum { HELD_CENTRES = 4, ENTRIES_AHEAD = 8 /* of their lines of centres, which are prefetched */ };

PBD_INLINE void round_as(const pbd_centre_search *s, pbd_type type, const void *row,
                         float *restrict to)
{
    const double scale = s->points.scale, *origin = s->origin;
    for (int64_t f = 0, features = s->points.features; f < features; f++)
        to[f] = (float)((pbd_element(row, type, f) - origin[f]) * scale);
}

static void round_row(const pbd_centre_search *s, const void *row, float *to)
{
    if (s->points.type == PBD_F64)
        round_as(s, PBD_F64, row, to);
    else
        round_as(s, PBD_F32, row, to);
}

/* From the keys and the errors: `nearest`, `least` and `lower`. */
static void rank_keys(const pbd_centre_search *s, pbd_point_tile *tile)
{
    for (int first = 0; first < PBD_POINT_TILE; first += WIDTH) {
        vec least[HELD_VECTORS], second[HELD_VECTORS];
        ivec nearest[HELD_VECTORS], centre = {0};
        UNROLLED
        for (int v = 0; v < HELD_VECTORS; v++) {
            least[v] = second[v] = vec_splat(INFINITY);
            nearest[v] = centre;
        }
        for (int64_t c = 0; c < s->centre_count; c++, centre += 1) {
            UNROLLED
            for (int v = 0; v < HELD_VECTORS; v++) {
                const vec key = vec_load(s->keys[c] + first + v * LANES);
                nearest[v] = (ivec)vec_select(key < least[v], (vec)centre, (vec)nearest[v]);
                second[v] = vec_min(second[v], vec_max(key, least[v]));
                least[v] = vec_min(key, least[v]);
            }
        }
        UNROLLED
        for (int v = 0; v < HELD_VECTORS; v++) {
            const int at = first + v * LANES;
            const vec other = tile->squared ? vec_sqrt(vec_max(second[v], (vec){0})) : second[v];
            vec_store(tile->lower + at, other * (1 - tile->margin) - vec_load(tile->error + at));
            vec_store(tile->least + at, least[v]);
            memcpy(tile->nearest + at, &nearest[v], sizeof nearest[v]);
        }
    }
}

static void bound_nothing(const pbd_centre_search *s, pbd_point_tile *tile, int64_t place)
{
    (void)place;
    memset(s->keys, 0, (size_t)s->centre_count * sizeof *s->keys);
    for (int i = 0; i < PBD_POINT_TILE; i++) {
        tile->error[i] = 0;
        tile->upper[i] = INFINITY;
    }
    tile->squared = false;
    tile->margin = 0;
    rank_keys(s, tile);
}

PBD_INLINE void sum_squares(const pbd_centre_search *s, const float *panel, int64_t centre,
                            int first)
{
    const int64_t features = s->points.features;
    const float *centres = s->rounded_centres + centre * features;
    vec sums[HELD_CENTRES][HELD_VECTORS] = {0};
    int64_t f = 0;
    do {
        UNROLLED
        for (int c = 0; c < HELD_CENTRES; c++) {
            UNROLLED
            for (int v = 0; v < HELD_VECTORS; v++) {
                const vec gap = vec_load(panel + f * PBD_POINT_TILE + first + v * LANES) -
                                centres[c * features + f];
                sums[c][v] = vec_fma(gap, gap, sums[c][v]);
            }
        }
    } while (++f < features);
    float(*keys)[PBD_POINT_TILE] = s->keys + centre;
    UNROLLED
    for (int c = 0; c < HELD_CENTRES; c++) {
        UNROLLED
        for (int v = 0; v < HELD_VECTORS; v++)
            vec_store(keys[c] + first + v * LANES, sums[c][v]);
    }
}

/* A key is the squared distance of the rounded points, within u for each feature. */
static void bound_rounded(const pbd_centre_search *s, pbd_point_tile *tile, int64_t place)
{
    const float *panel = pbd_rounded_panel(s, place);
    for (int first = 0; first < PBD_POINT_TILE; first += WIDTH)
        for (int64_t centre = 0; centre < s->centre_count; centre += HELD_CENTRES)
            sum_squares(s, panel, centre, first);
    memcpy(tile->error, panel + s->points.features * PBD_POINT_TILE, sizeof tile->error);
    tile->squared = true;
    tile->margin = (float)(s->points.features + 16) * ROUNDING;
    rank_keys(s, tile);
    for (int at = 0; at < PBD_POINT_TILE; at += LANES)
        vec_store(tile->upper + at, vec_sqrt(vec_load(tile->least + at)) * (1 + tile->margin) +
                                        vec_load(tile->error + at));
}

PBD_INLINE void multiply_codes(const pbd_centre_search *s, code_tile *t, int64_t centre, int first)
{
    const pbd_code_panel *x = t->row_panel = pbd_code_panel_of(s->centre_codes, centre);
    float(*keys)[PBD_POINT_TILE] = s->keys + centre;
    t->row_lane = (int)(centre % PBD_CODE_PANEL);
    ivec sums[HELD_ROWS][HELD_VECTORS];
    multiply(t, HELD_ROWS, sums);
    UNROLLED
    for (int r = 0; r < HELD_ROWS; r++) {
        const int i = t->row_lane + r;
        UNROLLED
        for (int v = 0; v < HELD_VECTORS; v++) {
            const vec square = square_of(x->scale[i], x->norm[i], terms_of(t, v), sums[r][v]);
            vec_store(keys[r] + first + v * LANES,
                      vec_sqrt(vec_max(square, (vec){0})) - x->error[i]);
        }
    }
}

/* A key is the lower bound on the distance of the codes, less the centre's error. The upper bound
 * on its square is 32 u N greater: see quantised.h. */
static void bound_quantised(const pbd_centre_search *s, pbd_point_tile *tile, int64_t place)
{
    code_tile t = tile_for(s->codes);
    _Alignas(PBD_LINE) float norms[PBD_POINT_TILE];
    for (int first = 0; first < PBD_POINT_TILE; first += WIDTH) {
        move_to_column(&t, place + first);
        for (int64_t centre = 0; centre < s->centre_count; centre += HELD_ROWS)
            multiply_codes(s, &t, centre, first);
        for (int v = 0; v < HELD_VECTORS; v++) {
            vec_store(tile->error + first + v * LANES, terms_of(&t, v).error);
            vec_store(norms + first + v * LANES, terms_of(&t, v).norm);
        }
    }
    tile->squared = false;
    tile->margin = (float)(PBD_BOUND_MARGIN - 1);
    rank_keys(s, tile);
    for (int i = 0; i < tile->count; i++) {
        const pbd_code_panel *x = pbd_code_panel_of(s->centre_codes, tile->nearest[i]);
        const int lane = tile->nearest[i] % PBD_CODE_PANEL;
        const float apart = tile->least[i] + x->error[lane];
        const float square = apart * apart + 32 * ROUNDING * (norms[i] + x->norm[lane]);
        tile->upper[i] = (sqrtf(square) + x->error[lane] + tile->error[i]) * (1 + tile->margin);
    }
}

/* Fills `products` with a sparse point's inner products, and returns its squared length. */
static float multiply_entries(const pbd_centre_search *s, int64_t row, float *restrict products)
{
    const pbd_kmeans_points *p = &s->points;
    const int64_t width = pbd_round_up(s->centre_count, PBD_CENTRES_AT_ONCE);
    const int64_t last = p->starts[p->count] - 1;
    double square = 0;
    memset(products, 0, (size_t)width * sizeof *products);
    for (int64_t at = p->starts[row]; at < p->starts[row + 1]; at++) {
        const double value = p->entries[at].value * p->scale;
        const float *line = s->rounded_centres + p->entries[at].feature * width;
        const float *ahead =
            s->rounded_centres + p->entries[pbd_min(at + ENTRIES_AHEAD, last)].feature * width;
        square += value * value;
        for (int64_t c = 0; c < width; c += LANES) {
            __builtin_prefetch(ahead + c);
            vec_store(products + c,
                      vec_fma(vec_load(line + c), vec_splat((float)value), vec_load(products + c)));
        }
    }
    return (float)square;
}

/* The Gram expansion is within `doubt` times the sum of the squared lengths, which allows 2 u for
 * each entry. A key is kept short by that much. */
static void bound_entries(const pbd_centre_search *s, pbd_point_tile *tile, int64_t place)
{
    (void)place;
    float squares[PBD_POINT_TILE], doubts[PBD_POINT_TILE];
    if (tile->count < PBD_POINT_TILE)
        memset(s->keys, 0, (size_t)s->centre_count * sizeof *s->keys);
    for (int i = 0; i < tile->count; i++) {
        squares[i] = multiply_entries(s, tile->rows[i], s->spare);
        doubts[i] = (float)(pbd_kmeans_stored(&s->points, tile->rows[i]) + 8) * 2 * ROUNDING;
        for (int64_t c = 0; c < s->centre_count; c++)
            s->keys[c][i] =
                (squares[i] + (float)s->squares[c].sum) * (1 - doubts[i]) - 2 * s->spare[c];
    }
    for (int i = 0; i < PBD_POINT_TILE; i++)
        tile->error[i] = PBD_LEAST_PROXY;
    tile->squared = true;
    tile->margin = 16 * ROUNDING;
    rank_keys(s, tile);
    for (int i = 0; i < tile->count; i++) {
        const float both = squares[i] + (float)s->squares[tile->nearest[i]].sum;
        tile->upper[i] =
            sqrtf(tile->least[i] + 2 * doubts[i] * both) * (1 + tile->margin) + PBD_LEAST_PROXY;
    }
}

static void bound(const pbd_centre_search *s, pbd_point_tile *tile, int64_t place)
{
    static void (*const filters[])(const pbd_centre_search *, pbd_point_tile *,
                                   int64_t) = {[PBD_UNFILTERED] = bound_nothing,
                                               [PBD_BY_ROUNDED] = bound_rounded,
                                               [PBD_BY_QUANTISED] = bound_quantised,
                                               [PBD_BY_ENTRIES] = bound_entries};
    filters[s->filter](s, tile, place);
}

/* ---- Refining. Where many centres lie close to a point, one byte a value leaves them all in
 * doubt, and f32 tells them apart at a fraction of the cost of measuring. */

PBD_INLINE vec gaps_at(pbd_type type, const void *a, const void *b, int64_t first, double scale)
{
    if (type == PBD_F32)
        return vec_fma(vec_load((const float *)a + first), vec_splat((float)scale),
                       vec_load((const float *)b + first) * (float)-scale);
    float gaps[LANES];
#pragma GCC unroll 1
    for (int i = 0; i < LANES; i++)
        gaps[i] =
            (float)((((const double *)a)[first + i] - ((const double *)b)[first + i]) * scale);
    return vec_load(gaps);
}

/* A squared distance. The last vector overlaps the one before it. */
PBD_INLINE float estimate_as(const pbd_kmeans_points *p, pbd_type type, const void *a,
                             const void *b)
{
    const int64_t last = p->features - LANES;
    vec even = {0}, odd = {0};
    int64_t f = 0;
    for (; f < last; f += LANES) {
        const vec gaps = gaps_at(type, a, b, f, p->scale), sums = vec_fma(gaps, gaps, even);
        even = odd, odd = sums;
    }
    const vec gaps = (vec)((ivec)gaps_at(type, a, b, last, p->scale) & ~vec_first_lanes(f - last));
    vec sums = vec_fma(gaps, gaps, even) + odd;
    UNROLLED
    for (int apart = LANES / 2; apart > 0; apart /= 2)
        sums += vec_shuffle(sums, sums, vec_lane_numbers() ^ apart);
    return sums[0];
}

static float estimate(const pbd_centre_search *s, int64_t row, int64_t centre)
{
    const pbd_kmeans_points *p = &s->points;
    const void *a = pbd_kmeans_row(p, row), *b = s->centres + centre * pbd_kmeans_row_bytes(p);
    return p->type == PBD_F64 ? estimate_as(p, PBD_F64, a, b) : estimate_as(p, PBD_F32, a, b);
}

/* The least two estimates of each point, and the least of its keys that are past its cutoff. */
typedef struct {
    float cutoffs[PBD_POINT_TILE], beyond[PBD_POINT_TILE];
    float least[PBD_POINT_TILE], second[PBD_POINT_TILE];
    int32_t first[PBD_POINT_TILE]; /* the centre with the least key, which has its estimate */
} estimates;

static void estimate_centre(const pbd_centre_search *s, int32_t c, pbd_point_tile *tile,
                            estimates *e)
{
    uint64_t near = 0;
    UNROLLED
    for (int at = 0; at < PBD_POINT_TILE; at += LANES) {
        const vec key = vec_load(s->keys[c] + at), beyond = vec_load(e->beyond + at);
        const ivec is_near = key <= vec_load(e->cutoffs + at);
        vec_store(e->beyond + at, vec_select(is_near, beyond, vec_min(key, beyond)));
        near |= (uint64_t)vec_bits(is_near & (vec_load_int32s(e->first + at, LANES) != c)) << at;
    }
    for (; near; near &= near - 1) {
        const int place = __builtin_ctzll(near);
        const float square = estimate(s, tile->rows[place], c), least = e->least[place];
        const float greater = square > least ? square : least;
        e->second[place] = greater < e->second[place] ? greater : e->second[place];
        e->least[place] = square < least ? square : least;
        tile->nearest[place] += -(int32_t)(square < least) & (c - tile->nearest[place]);
    }
}

/* Each gap is rounded once, and its square as often as a lane adds terms, and a few times more. */
static void refine(const pbd_centre_search *s, pbd_point_tile *tile)
{
    const pbd_kmeans_points *p = &s->points;
    if (p->features < LANES || !(p->scale > 0x1p-100 && p->scale < 0x1p100))
        return;
    const int64_t roundings = p->features / LANES + 32;
    const float margin = (float)roundings * ROUNDING;
    estimates e;
    for (int place = 0; place < PBD_POINT_TILE; place++) {
        e.cutoffs[place] = -INFINITY;
        e.beyond[place] = e.second[place] = INFINITY;
        e.first[place] = tile->nearest[place];
        if (pbd_is_doubtful(tile, place))
            pbd_kmeans_prefetch(p, tile->rows[place]);
    }
    for (int place = 0; place < PBD_POINT_TILE; place++)
        if (pbd_is_doubtful(tile, place)) {
            e.least[place] = estimate(s, tile->rows[place], e.first[place]);
            e.cutoffs[place] =
                pbd_key_cutoff(tile, place, sqrtf(e.least[place]) * (1 + margin) + PBD_LEAST_PROXY);
        }
    for (int32_t c = 0; c < s->centre_count; c++)
        estimate_centre(s, c, tile, &e);
    for (int place = 0; place < PBD_POINT_TILE; place++)
        if (pbd_is_doubtful(tile, place)) {
            const float near = sqrtf(e.second[place]) * (1 - margin) - PBD_LEAST_PROXY;
            const float far = pbd_key_bound(tile, place, e.beyond[place]);
            tile->lower[place] = near < far ? near : far;
            tile->upper[place] = sqrtf(e.least[place]) * (1 + margin) + PBD_LEAST_PROXY;
        }
}

static void list(const pbd_centre_search *s, pbd_contenders *contenders)
{
    enum { VECTORS = PBD_POINT_TILE / LANES };
    vec beyond[VECTORS];
    int64_t count = 0;
    for (int v = 0; v < VECTORS; v++)
        beyond[v] = vec_splat(INFINITY);
    for (int64_t c = 0; c < s->centre_count; c++) {
        ivec near = {0};
        UNROLLED
        for (int at = 0; at < PBD_POINT_TILE; at += LANES)
            near |= vec_load(s->keys[c] + at) <= vec_load(contenders->cutoffs + at);
        if (vec_any(near)) {
            contenders->centres[count++] = (int32_t)c;
            continue;
        }
        UNROLLED
        for (int v = 0; v < VECTORS; v++)
            beyond[v] = vec_min(vec_load(s->keys[c] + v * LANES), beyond[v]);
    }
    memcpy(contenders->beyond, beyond, sizeof beyond);
    contenders->count = count;
}

const pbd_filter_kernel PBD_KERNEL(pbd_filter_kernel) = {round_row, bound, refine, list};
