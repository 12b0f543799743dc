/* The products of codes, a tile at a time, and the test of codes.h on each. */
#include "neighbours/codes/kernels/code.h"
#include "neighbours/kernel.h"
#include "neighbours/kernels/nearest.h"
#include "simd/bytes.h"

/* The part of a tile whose sums stay in registers. */
enum {
    HELD_ROWS = VECTOR_REGISTERS == 32 ? 8 : 4,
    HELD_VECTORS = VECTOR_REGISTERS == 32 ? 3 : 2,
    WIDTH = HELD_VECTORS * LANES,
    BINS_FOR_EACH = 4, /* of the k, when scouting */
};

typedef struct {
    pbd_shortlist *lists;
    const char *panels; /* of the columns */
    int64_t quads, panel_bytes, k;
    float widening;
    bool mutual, itself;
    int64_t twin; /* a row's own column is so far after it; in two sets, too far to be one */

    const pbd_code_panel *row_panel, *column_panels[HELD_VECTORS];
    int row_lane, column_lanes[HELD_VECTORS];
    int64_t row, column; /* the first of each, in their blocks */
} tile;

static tile tile_of(const pbd_sifting *s)
{
    const pbd_search *search = s->search;
    return (tile){((pbd_code_sifting *)search->scratch)->lists,
                  (const char *)pbd_code_panel_of(s->sieve, 0),
                  pbd_ceil_div(search->problem.features, 4),
                  pbd_code_panel_bytes(search->problem.features),
                  search->k,
                  pbd_gauge_widening(&s->gauge),
                  search->mutual,
                  s->rows == s->columns,
                  .twin =
                      search->one_set ? s->rows->range.begin - s->columns->range.begin : INT64_MAX};
}

PBD_INLINE void move_to_row(tile *t, const pbd_sifting *s, int64_t first, int64_t row)
{
    t->row = row;
    t->row_panel = pbd_code_panel_of(((pbd_code_sifting *)s->search->scratch)->rows, row - first);
    t->row_lane = (int)((row - first) % PBD_CODE_PANEL);
}

PBD_INLINE void move_to_column(tile *t, int64_t first)
{
    t->column = first;
    UNROLLED
    for (int v = 0; v < HELD_VECTORS; v++) {
        uint64_t column = (uint64_t)(first + v * LANES);
        t->column_panels[v] = (const pbd_code_panel *)(t->panels + column / PBD_CODE_PANEL *
                                                                       (uint64_t)t->panel_bytes);
        t->column_lanes[v] =
            WIDTH % PBD_CODE_PANEL ? (int)(column % PBD_CODE_PANEL) : v * LANES % PBD_CODE_PANEL;
    }
}

/* So many points are known to lie within `gap` that the query needs none beyond it. */
PBD_INLINE void narrow_reach(const tile *t, float *reach, float gap)
{
    gap = gap * t->widening + PBD_LEAST_GAP;
    *reach = gap < *reach ? gap : *reach;
}

/* Takes `gap` into a sorted run of k, with no branch on the values. */
PBD_INLINE void keep_least(float *nearest, int64_t k, float gap)
{
    vec before = {0};
    for (int64_t at = 0; at < k; at += LANES) {
        vec old = vec_load(nearest + at);
        vec below = vec_shuffle(before, old, vec_lane_numbers() + (LANES - 1));
        vec_store(nearest + at, vec_min(old, vec_max(below, vec_splat(gap))));
        before = old;
    }
}

/* The gap of this pair, which is added only once, lies between `least` and `most`. */
PBD_INLINE void shortlist(const tile *t, pbd_shortlist *list, pbd_candidate pair, float most)
{
    float *reach = list->reaches + pair.query, *nearest = list->nearest + pair.query * list->width;
    if (pair.least > *reach)
        return;
    list->candidates[list->count++] = pair;
    if (list->width > 0 && (t->k <= 2 * LANES || most < *reach)) {
        keep_least(nearest, t->k, most);
        narrow_reach(t, reach, nearest[t->k - 1]);
    }
    if (list->count == PBD_MOST_CANDIDATES)
        pbd_shortlist_make_room(list);
}

static void shortlist_pair(const tile *t, int row, int column, float square)
{
    const int32_t x = (int32_t)t->row + row, y = (int32_t)t->column + column;
    if (t->itself ? y <= x : y - x == t->twin)
        return;
    const pbd_code_panel *panel = t->column_panels[column / LANES];
    int lane = t->column_lanes[column / LANES] + column % LANES;
    float error = t->row_panel->error[t->row_lane + row] + panel->error[lane];
    float norms = t->row_panel->norm[t->row_lane + row] + panel->norm[lane];
    float least = __builtin_sqrtf(square > 0 ? square : 0) - error;
    float most = __builtin_sqrtf(fabsf(square) + 33 * ROUNDING * norms) + error;
    shortlist(t, &t->lists[0], (pbd_candidate){x, y, least}, most);
    if (t->mutual)
        shortlist(t, &t->lists[1], (pbd_candidate){y, x, least}, most);
}

PBD_INLINE void multiply(const tile *t, int rows, ivec sums[HELD_ROWS][HELD_VECTORS])
{
    const int32_t *x = t->row_panel->quads[0] + t->row_lane, *y[HELD_VECTORS];
    UNROLLED
    for (int v = 0; v < HELD_VECTORS; v++) {
        y[v] = t->column_panels[v]->quads[0] + t->column_lanes[v];
        UNROLLED
        for (int r = 0; r < rows; r++)
            sums[r][v] = load_numbers(t->column_panels[v]->bias + t->column_lanes[v]);
    }
    int64_t at = 0;
    do {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < HELD_VECTORS; v++)
                sums[r][v] = vec_add_byte_products(sums[r][v], x[at + r] + (ivec){0},
                                                   load_numbers(y[v] + at));
        }
        at += PBD_CODE_PANEL;
    } while (at < t->quads * PBD_CODE_PANEL);
}

/* The lower bound on |x' - y'|² of codes.h, for a row and a vector of columns. */
PBD_INLINE vec square_of(const tile *t, int r, int v, ivec sum)
{
    const pbd_code_panel *x = t->row_panel, *y = t->column_panels[v];
    const int i = t->row_lane + r, j = t->column_lanes[v];
    vec product = __builtin_convertvector(sum, vec) * vec_load(y->scale + j);
    return vec_fma(product, vec_splat(-2 * x->scale[i]), x->norm[i] + vec_load(y->norm + j));
}

PBD_INLINE void sift_tile(const tile *t, int rows, bool mutual)
{
    ivec sums[HELD_ROWS][HELD_VECTORS];
    multiply(t, rows, sums);
    _Alignas(PBD_LINE) float squares[HELD_ROWS][WIDTH];
    uint64_t near[HELD_ROWS];
    unsigned near_rows = 0;
    const pbd_code_panel *x = t->row_panel;
    UNROLLED
    for (int r = 0; r < rows; r++) {
        near[r] = 0;
        UNROLLED
        for (int v = 0; v < HELD_VECTORS; v++) {
            const pbd_code_panel *y = t->column_panels[v];
            int i = t->row_lane + r, j = t->column_lanes[v];
            vec square = square_of(t, r, v, sums[r][v]);
            vec reach = vec_splat(t->lists[0].reaches[t->row + r]);
            if (mutual)
                reach = vec_max(reach, vec_load(t->lists[1].reaches + t->column + v * LANES));
            reach = reach + x->error[i] + vec_load(y->error + j);
            vec_store(squares[r] + v * LANES, square);
            near[r] |= (uint64_t)vec_bits(square <= reach * reach) << (v * LANES);
        }
        near_rows |= (unsigned)(near[r] != 0) << r;
    }
    for (; near_rows; near_rows &= near_rows - 1)
        for (int r = __builtin_ctz(near_rows); near[r]; near[r] &= near[r] - 1)
            shortlist_pair(t, r, __builtin_ctzll(near[r]), squares[r][__builtin_ctzll(near[r])]);
}

static void sift(const pbd_sifting *s, pbd_range strip, pbd_range columns)
{
    tile t = tile_of(s);
    for (int64_t row = strip.begin; row < strip.end;) {
        const bool one_row = strip.end - row <= HELD_ROWS / 3;
        move_to_row(&t, s, strip.begin, row);
        for (int64_t column = columns.begin; column < columns.end; column += WIDTH) {
            move_to_column(&t, column);
            if (one_row)
                sift_tile(&t, 1, t.mutual);
            else if (t.mutual)
                sift_tile(&t, HELD_ROWS, true);
            else
                sift_tile(&t, HELD_ROWS, false);
        }
        row += one_row ? 1 : HELD_ROWS;
    }
}

/* Keeps in each bin the least upper bound of the columns that fall into it. */
PBD_INLINE void scout_tile(const tile *t, float *bins, int64_t stride)
{
    ivec sums[HELD_ROWS][HELD_VECTORS];
    multiply(t, HELD_ROWS, sums);
    const pbd_code_panel *x = t->row_panel;
    UNROLLED
    for (int r = 0; r < HELD_ROWS; r++) {
        UNROLLED
        for (int v = 0; v < HELD_VECTORS; v++) {
            const pbd_code_panel *y = t->column_panels[v];
            const int i = t->row_lane + r, j = t->column_lanes[v];
            vec square = vec_fma(x->norm[i] + vec_load(y->norm + j), vec_splat(33 * ROUNDING),
                                 vec_abs(square_of(t, r, v, sums[r][v])));
            float *bin = bins + r * stride + v * LANES;
            vec_store(bin, vec_min(vec_sqrt(square) + vec_load(y->error + j), vec_load(bin)));
        }
    }
}

static bool lacks_reach(const tile *t)
{
    bool lacks = false;
    for (int r = 0; r < HELD_ROWS; r++)
        lacks |= t->lists->reaches[t->row + r] == INFINITY;
    return lacks;
}

static void scout(const pbd_sifting *s, int64_t first, pbd_range rows, int64_t columns)
{
    _Alignas(PBD_LINE) float
        bins[HELD_ROWS * (BINS_FOR_EACH * (PBD_MOST_SIFTED_K + 1) + WIDTH) + PBD_SORT_SLACK];
    tile t = tile_of(s);
    const int64_t wanted = t.k + s->search->one_set;
    const int64_t width = pbd_round_up(BINS_FOR_EACH * wanted, WIDTH);
    const int64_t tiles = pbd_ceil_div(pbd_block_count(s->columns), WIDTH);
    const double step = (double)tiles / (double)pbd_ceil_div(columns, WIDTH);
    for (int64_t row = rows.begin; row < rows.end; row += HELD_ROWS) {
        move_to_row(&t, s, first, row);
        if (!lacks_reach(&t))
            continue;
        for (int64_t at = 0; at < HELD_ROWS * width; at += LANES)
            vec_store(bins + at, vec_splat(INFINITY));
        for (int64_t i = 0, bin = 0; i * WIDTH < columns; i++) {
            move_to_column(&t, (int64_t)((double)i * step) * WIDTH);
            scout_tile(&t, bins + bin, width);
            bin = bin + WIDTH < width ? bin + WIDTH : 0;
        }
        for (int64_t r = 0; r < pbd_min(HELD_ROWS, rows.end - row); r++)
            narrow_reach(&t, t.lists->reaches + row + r,
                         bound_of_nearest(bins + r * width, width, wanted) +
                             t.row_panel->error[t.row_lane + r]);
    }
}

const pbd_code_kernel PBD_KERNEL(pbd_code_kernel) = {code_point, scout, sift};
