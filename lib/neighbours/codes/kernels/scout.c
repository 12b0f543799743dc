/* A first reach for each row: the k-th least upper bound among some columns. */
#include "neighbours/codes/kernels/tiles.h"
#include "neighbours/kernel.h"

enum { BINS_FOR_EACH = 4 }; /* of the k */
_Static_assert((int)HELD_ROWS <= PBD_SCOUTED_ROWS, "the squares of a tile's rows have room");

/* A line for each row of a tile. */
typedef struct {
    float *values;
    int64_t width;
} lines;

/* Inlined, the compiler would move the sums out of their registers at each step. */
__attribute__((noinline)) static void find_sums(const tile *t, ivec to[HELD_ROWS][HELD_VECTORS])
{
    ivec sums[HELD_ROWS][HELD_VECTORS];
    multiply(t, HELD_ROWS, sums);
    UNROLLED
    for (int r = 0; r < HELD_ROWS; r++) {
        UNROLLED
        for (int v = 0; v < HELD_VECTORS; v++)
            to[r][v] = sums[r][v];
    }
}

/* Keeps in each bin the least upper bound, but for the row's error, of the columns that fall into
 * it. `squares` may have no values. */
PBD_INLINE void scout_tile(const tile *t, lines bins, lines squares)
{
    ivec sums[HELD_ROWS][HELD_VECTORS];
    find_sums(t, sums);
    for (int v = 0; v < HELD_VECTORS; v++) {
        const column_terms y = terms_of(t, v);
        const int64_t column = t->column + v * LANES;
        const float *scales = t->row_panel->scale + t->row_lane,
                    *norms = t->row_panel->norm + t->row_lane;
        UNROLLED
        for (int r = 0; r < HELD_ROWS; r++) {
            vec square = square_of(scales[r], norms[r], y, sums[r][v]);
            if (squares.values)
                vec_store(squares.values + r * squares.width + column, square);
            square = vec_fma(norms[r] + y.norm, vec_splat(33 * ROUNDING), vec_abs(square));
            float *bin = bins.values + r * bins.width + v * LANES;
            vec_store(bin, vec_min(vec_sqrt(square) + y.error, vec_load(bin)));
        }
    }
}

static void fill_bins(tile t, int64_t all, int64_t columns, lines bins, lines squares)
{
    const double step = (double)pbd_ceil_div(all, WIDTH) / (double)pbd_ceil_div(columns, WIDTH);
    for (int64_t at = 0; at < HELD_ROWS * bins.width; at += LANES)
        vec_store(bins.values + at, vec_splat(INFINITY));
    for (int64_t i = 0, bin = 0; i * WIDTH < columns; i++) {
        move_to_column(&t, (int64_t)((double)i * step) * WIDTH);
        scout_tile(&t, (lines){bins.values + bin, bins.width}, squares);
        bin = bin + WIDTH < bins.width ? bin + WIDTH : 0;
    }
}

static bool lacks_reach(const tile *t)
{
    bool lacks = false;
    for (int r = 0; r < HELD_ROWS; r++)
        lacks |= t->lists->reaches[t->row + r] == INFINITY;
    return lacks;
}

/* Past the last column they are NaN, which is within no reach. */
static void copy_errors(const pbd_codes *codes, int64_t count, float *errors)
{
    for (int64_t at = 0; at < count; at += PBD_CODE_PANEL)
        memcpy(errors + at, pbd_code_panel_of(codes, at)->error, PBD_CODE_PANEL * sizeof *errors);
    for (int64_t at = count; at < pbd_scouted_width(count); at++)
        errors[at] = NAN;
}

static void shortlist_line(const tile *t, int r, const float *squares, const float *errors,
                           int64_t count)
{
    const int32_t row = (int32_t)t->row + r;
    const float own = t->row_panel->error[t->row_lane + r], reach = t->lists->reaches[row] + own;
    for (int64_t first = 0; first < count; first += 64) {
        uint64_t near = 0;
        UNROLLED
        for (int at = 0; at < 64; at += LANES) {
            vec limit = reach + vec_load(errors + first + at);
            near |= (uint64_t)vec_bits(vec_load(squares + first + at) <= limit * limit) << at;
        }
        for (; near; near &= near - 1) {
            const int32_t column = (int32_t)first + __builtin_ctzll(near);
            if (column - row != t->twin)
                pbd_shortlist_add(
                    t->lists, pbd_candidate_of(row, column, squares[column], own + errors[column]));
        }
    }
}

void scout_rows(const pbd_sifting *s, int64_t first, pbd_range rows, int64_t columns)
{
    _Alignas(PBD_LINE) float room[HELD_ROWS * (BINS_FOR_EACH * (PBD_MOST_SIFTED_K + 1) + WIDTH)];
    tile t = tile_of(s);
    float *errors = ((pbd_code_sifting *)s->search->scratch)->scouted;
    const int64_t wanted = t.k + s->search->one_set, width = pbd_scouted_width(columns);
    const lines bins = {room, pbd_round_up(BINS_FOR_EACH * wanted, WIDTH)};
    const lines squares = {errors ? errors + width : NULL, width};
    if (errors)
        copy_errors(s->sieve, columns, errors);
    for (int64_t row = rows.begin; row < rows.end; row += HELD_ROWS) {
        move_to_row(&t, s, first, row);
        if (!errors && !lacks_reach(&t))
            continue;
        fill_bins(t, pbd_block_count(s->columns), columns, bins, squares);
        for (int r = 0; r < pbd_min(HELD_ROWS, rows.end - row); r++) {
            float bound = bound_of_nearest(bins.values + r * bins.width, bins.width, wanted);
            narrow_reach(&t, t.lists->reaches + row + r,
                         bound + t.row_panel->error[t.row_lane + r]);
            if (errors)
                shortlist_line(&t, r, squares.values + r * width, errors, columns);
        }
    }
}
