/* A few rows of the result stay in registers, and each takes multiples of the thin operand's rows.
 */
#include "spectral/thin.h"
#include "simd/simd.h"

enum {
    VECTORS = PBD_THIN / LANES,
    HELD_ROWS = 12 / VECTORS,
    BOTH_ROWS = VECTOR_REGISTERS / 4 / VECTORS, /* where rows of both operands are held */
    TILE_COLUMNS = 96,
};

#define UNROLLED _Pragma("GCC unroll 12")

PBD_INLINE void add_rows(int rows, pbd_thin to, pbd_any_matrix left, pbd_thin right, int64_t depth)
{
    vec sums[HELD_ROWS][VECTORS];
    UNROLLED
    for (int i = 0; i < rows * VECTORS; i++)
        sums[i / VECTORS][i % VECTORS] =
            vec_load(to.values + i / VECTORS * to.row_step + i % VECTORS * LANES);
    for (int64_t term = 0; term < depth; term++) {
        const double *factors = left.values + term * left.column_step;
        const double *row = right.values + term * right.row_step;
        UNROLLED
        for (int i = 0; i < rows * VECTORS; i++)
            sums[i / VECTORS][i % VECTORS] =
                vec_fma(vec_splat(factors[i / VECTORS * left.row_step]),
                        vec_load(row + i % VECTORS * LANES), sums[i / VECTORS][i % VECTORS]);
    }
    UNROLLED
    for (int i = 0; i < rows * VECTORS; i++)
        vec_store(to.values + i / VECTORS * to.row_step + i % VECTORS * LANES,
                  sums[i / VECTORS][i % VECTORS]);
}

/* Returns the number of the first row that is left. */
PBD_INLINE int64_t add_in_steps(int step, int64_t row, pbd_thin_product p)
{
    for (; row + step <= p.rows; row += step)
        for (int64_t column = 0; column < p.width; column += PBD_THIN)
            add_rows(step, (pbd_thin){p.to.values + row * p.to.row_step + column, p.to.row_step},
                     (pbd_any_matrix){p.left.values + row * p.left.row_step, p.left.row_step,
                                      p.left.column_step},
                     (pbd_thin){p.right.values + column, p.right.row_step}, p.depth);
    return row;
}

static void add(const pbd_thin_product *product)
{
    const pbd_thin_product p = *product;
    add_in_steps(1, add_in_steps(HELD_ROWS / 3, add_in_steps(HELD_ROWS, 0, p), p), p);
}

/* `cells` has those of a row from column `first` on. The tile's other cells are 0. */
PBD_INLINE void square_cells(const pbd_squared_rows *s, pbd_type type, const char *cells,
                             int64_t first, int64_t column, double *to)
{
    const int64_t size = type == PBD_F64 ? sizeof(double) : sizeof(float);
    if (column < first || column + TILE_COLUMNS > s->size) {
        for (int64_t at = column; at < column + TILE_COLUMNS; at++) {
            const double value = at < first || at >= s->size ? 0
                                 : type == PBD_F64           ? ((const double *)cells)[at - first]
                                                             : ((const float *)cells)[at - first];
            to[at - column] = value * s->scale * (value * s->scale);
        }
        return;
    }
    const char *from = cells + (column - first) * size;
    const vec scale = vec_splat(s->scale);
    UNROLLED
    for (int i = 0; i < TILE_COLUMNS; i += LANES) {
        const vec value = scale * (type == PBD_F64 ? vec_load((const double *)from + i)
                                                   : vec_load_floats((const float *)from + i));
        vec_store(to + i, value * value);
    }
}

/* Some rows of squared cells, and the rows of the operand and of the result that they join. */
typedef struct {
    const double *cells;
    const double *own, *others;
    double *own_sums, *other_sums;
    int64_t width;
    const char *const *ahead; /* lines to ask for meanwhile, so that they come at an even pace */
} squared_tile;

/* A cell is read once for both of its products. */
PBD_INLINE void add_both_ways(int rows, squared_tile t)
{
    vec own[BOTH_ROWS * VECTORS], sums[BOTH_ROWS * VECTORS];
    UNROLLED
    for (int i = 0; i < rows * VECTORS; i++) {
        own[i] = vec_load(t.own + i * LANES);
        sums[i] = vec_load(t.own_sums + i * LANES);
    }
    for (int64_t column = 0; column < t.width; column++) {
        __builtin_prefetch(t.ahead[column], 0, 2);
        UNROLLED
        for (int v = 0; v < VECTORS; v++) {
            const vec other = vec_load(t.others + column * PBD_THIN + v * LANES);
            vec sum = vec_load(t.other_sums + column * PBD_THIN + v * LANES);
            UNROLLED
            for (int r = 0; r < rows; r++) {
                const vec cell = vec_splat(t.cells[r * TILE_COLUMNS + column]);
                sums[r * VECTORS + v] = vec_fma(cell, other, sums[r * VECTORS + v]);
                sum = vec_fma(cell, own[r * VECTORS + v], sum);
            }
            vec_store(t.other_sums + column * PBD_THIN + v * LANES, sum);
        }
    }
    UNROLLED
    for (int i = 0; i < rows * VECTORS; i++)
        vec_store(t.own_sums + i * LANES, sums[i]);
}

PBD_INLINE void add_squared_of(const pbd_squared_rows *s, pbd_type type, const double *right,
                               double *to)
{
    const int64_t size = type == PBD_F64 ? sizeof(double) : sizeof(float),
                  bytes = TILE_COLUMNS * size;
    const int64_t top = s->rows.begin, height = s->rows.end - top;
    _Alignas(PBD_LINE) double tile[PBD_SQUARED_ROWS * TILE_COLUMNS],
        sums[PBD_SQUARED_ROWS * PBD_THIN] = {0};
    const char *lines[PBD_SQUARED_ROWS / BOTH_ROWS * TILE_COLUMNS];
    for (size_t i = 0; i < PBD_COUNT(lines); i++)
        lines[i] = s->values;
    for (int64_t column = top; column < s->size; column += TILE_COLUMNS) {
        const char *cells = s->values, **listed = lines;
        const bool has_next = column + 2 * TILE_COLUMNS < s->size;
        for (int64_t r = 0, first = top + 1; r < height; r++, first++) {
            square_cells(s, type, cells, first, column, tile + r * TILE_COLUMNS);
            for (int64_t at = 0; has_next && at < bytes; at += PBD_LINE)
                *listed++ = cells + (column + TILE_COLUMNS + 1 - first) * size + at;
            cells += (s->size - first) * size;
        }
        for (int64_t r = 0, rows; r < height; r += rows) {
            const squared_tile t = {tile + r * TILE_COLUMNS,
                                    right + (top + r) * PBD_THIN,
                                    right + column * PBD_THIN,
                                    sums + r * PBD_THIN,
                                    to + column * PBD_THIN,
                                    pbd_min(TILE_COLUMNS, s->size - column),
                                    lines + r / BOTH_ROWS * TILE_COLUMNS};
            if ((rows = r + BOTH_ROWS <= height ? BOTH_ROWS : 1) == BOTH_ROWS)
                add_both_ways(BOTH_ROWS, t);
            else
                add_both_ways(1, t);
        }
    }
    for (int64_t i = 0; i < height * PBD_THIN; i++)
        to[top * PBD_THIN + i] += sums[i];
}

static void add_squared(const pbd_squared_rows *s, const double *right, double *to)
{
    if (s->type == PBD_F64)
        add_squared_of(s, PBD_F64, right, to);
    else
        add_squared_of(s, PBD_F32, right, to);
}

static void add_as_integers(int64_t *restrict to, double *restrict values, int64_t count,
                            double factor)
{
    for (int64_t i = 0; i < count; i++) {
        to[i] += (int64_t)(values[i] * factor);
        values[i] = 0;
    }
}

const pbd_thin_kernel PBD_KERNEL(pbd_thin_kernel) = {add, add_squared, add_as_integers};
