/* The test of codes.h on each pair of a tile. */
#include "neighbours/codes/kernels/tiles.h"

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

/* The gap of this pair, which is added only once, is at most `most`. */
PBD_INLINE void shortlist(const tile *t, pbd_shortlist *list, pbd_candidate pair, float most)
{
    float *reach = list->reaches + pair.query, *nearest = list->nearest + pair.query * list->width;
    if (pair.least > *reach)
        return;
    if (list->width > 0 && (t->k <= 2 * LANES || most < *reach)) {
        keep_least(nearest, t->k, most);
        narrow_reach(t, reach, nearest[t->k - 1]);
    }
    pbd_shortlist_add(list, pair);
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
    float most = __builtin_sqrtf(fabsf(square) + 33 * ROUNDING * norms) + error;
    shortlist(t, &t->lists[0], pbd_candidate_of(x, y, square, error), most);
    if (t->mutual)
        shortlist(t, &t->lists[1], pbd_candidate_of(y, x, square, error), most);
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
            const column_terms y = terms_of(t, v);
            const int i = t->row_lane + r;
            vec square = square_of(x->scale[i], x->norm[i], y, sums[r][v]);
            vec reach = vec_splat(t->lists[0].reaches[t->row + r]);
            if (mutual)
                reach = vec_max(reach, vec_load(t->lists[1].reaches + t->column + v * LANES));
            reach = reach + x->error[i] + y.error;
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

const pbd_code_kernel PBD_KERNEL(pbd_code_kernel) = {code_point, scout_rows, sift};
