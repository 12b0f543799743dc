/* The loops that run maps, folds and casts on a tile. */
#include "base/arithmetic.h"
#include "expr/operators/kernels/formulas.h"

/* One row of an operand. */
typedef struct {
    const elem *data;
    int64_t step;
} operand_row;

/* A row of one value is broadcast into `repeated`, so that the loops need no special case for
 * it. */
PBD_INLINE operand_row open_row(const pbd_operand *operand, int64_t number, vec *repeated)
{
    const elem *data = (const elem *)operand->data + number * operand->row;
    if (operand->step)
        return (operand_row){data, 1};
    *repeated = vec_splat(*data);
    return (operand_row){(const elem *)repeated, 0};
}

PBD_INLINE vec read_row(operand_row from, int64_t at, int64_t count)
{
    const elem *data = from.data + at * from.step;
    return count == LANES ? vec_load(data) : vec_load_first(data, count);
}

typedef vec map_formula(vec a, vec b, vec c);

PBD_INLINE ivec map_vector(pbd_op op, int arity, map_formula *f, const operand_row *in, elem *out,
                           int64_t at, int64_t count)
{
    vec a = read_row(in[0], at, count), b = arity > 1 ? read_row(in[1], at, count) : a;
    vec result = f(a, b, arity > 2 ? read_row(in[2], at, count) : a);
    write_row(out + at, result, count);
    return failures(op, a, b, result);
}

enum { UNROLL = 4 };

/* As `prefetch`, for UNROLL vectors, over which the stream advances by at most UNROLL lines. */
PBD_INLINE void prefetch_unrolled(pbd_prefetch *ahead)
{
    const uint64_t line = (uint64_t)PBD_LINE * PBD_BYTE, advance = ahead->pace * UNROLL * LANES;
    prefetch(&(pbd_prefetch){ahead->address, 0});
#pragma GCC unroll 4
    for (uint64_t i = 1; i < UNROLL; i++)
        if (i * line < advance)
            prefetch(&(pbd_prefetch){ahead->address + i * line, 0});
    ahead->address += advance;
}

/* The loop around arithmetic costs more than that does, and so it is unrolled. */
PBD_INLINE bool map_tile(const pbd_tile *given, pbd_op op, int arity, map_formula *f)
{
    pbd_tile tile = *given;
    const bool cheap = op == PBD_OP_ADD || op == PBD_OP_SUBTRACT || op == PBD_OP_MULTIPLY ||
                       op == PBD_OP_DIVIDE || op == PBD_OP_CANONICAL;
    const bool unrolled =
        FLOATS && cheap && tile.ahead.pace * LANES <= (uint64_t)PBD_LINE * PBD_BYTE;
    ivec failed = {0};
    for (int64_t r = 0; r < tile.rows; r++) {
        vec repeated[PBD_MAX_ARITY];
        operand_row in[PBD_MAX_ARITY];
        for (int i = 0; i < arity; i++)
            in[i] = open_row(&tile.in[i], r, &repeated[i]);
        elem *out = (elem *)tile.out + r * tile.out_row;
        int64_t at = 0;
        for (; unrolled && at + UNROLL * LANES <= tile.width; at += UNROLL * LANES) {
            prefetch_unrolled(&tile.ahead);
#pragma GCC unroll 4
            for (int i = 0; i < UNROLL; i++)
                failed |= map_vector(op, arity, f, in, out, at + i * LANES, LANES);
        }
        for (; at + LANES <= tile.width; at += LANES) {
            prefetch(&tile.ahead);
            failed |= map_vector(op, arity, f, in, out, at, LANES);
        }
        if (at < tile.width)
            failed |= map_vector(op, arity, f, in, out, at, tile.width % LANES);
    }
    return !vec_any(failed);
}

#define CALL_1(kernel) ((void)b, (void)c, kernel(a))
#define CALL_2(kernel) ((void)c, kernel(a, b))
#define CALL_3(kernel) kernel(a, b, c)
#define DEFINE_MAP(id, kernel, name, arity, ...)                                                   \
    PBD_INLINE vec formula_##id(vec a, vec b, vec c)                                               \
    {                                                                                              \
        return CALL_##arity(kernel);                                                               \
    }                                                                                              \
    static bool map_##id(const pbd_tile *tile)                                                     \
    {                                                                                              \
        return map_tile(tile, PBD_OP_##id, arity, formula_##id);                                   \
    }

#ifdef PBD_FLOAT_SUFFIX
#define MAPS(X) PBD_MAPS(X) PBD_FLOAT_MAPS(X)
#elif defined(PBD_ELEMENT_I64)
#include "expr/operators/kernels/random.h"
#define MAPS(X) PBD_MAPS(X) PBD_I64_MAPS(X)
#else
#define MAPS(X) PBD_MAPS(X)
#endif
MAPS(DEFINE_MAP)

/* Arithmetic costs less than storing its result and loading that again. So any two of its
 * operations have a loop together. X(outer, place, inner, its arity) */
#ifdef PBD_FLOAT_SUFFIX
#define INNER_MAPS(X, ...)                                                                         \
    X(__VA_ARGS__, ADD, 2)                                                                         \
    X(__VA_ARGS__, SUBTRACT, 2)                                                                    \
    X(__VA_ARGS__, MULTIPLY, 2) X(__VA_ARGS__, DIVIDE, 2) X(__VA_ARGS__, SQRT, 1)
#else
#define INNER_MAPS(X, ...)
#endif
#define DEFINE_PAIR(outer, place, inner, arity)                                                    \
    PBD_INLINE vec formula_##outer##place##inner(vec a, vec b, vec c)                              \
    {                                                                                              \
        const vec made = formula_##inner(a, b, b), other = (arity) == 1 ? b : c;                   \
        return (place) ? formula_##outer(other, made, made) : formula_##outer(made, other, other); \
    }                                                                                              \
    static bool map_##outer##place##inner(const pbd_tile *tile)                                    \
    {                                                                                              \
        return map_tile(tile, PBD_OP_##outer, (arity) + 1, formula_##outer##place##inner);         \
    }
#define PAIR_ENTRY(outer, place, inner, arity)                                                     \
    {PBD_OP_##outer, PBD_OP_##inner, place, map_##outer##place##inner},
#define COMMUTED_ENTRY(outer, inner, arity)                                                        \
    {PBD_OP_##outer, PBD_OP_##inner, 1, map_##outer##0##inner},
#define PAIRS(X)                                                                                   \
    INNER_MAPS(X, ADD, 0)                                                                          \
    INNER_MAPS(X, MULTIPLY, 0)                                                                     \
    INNER_MAPS(X, SUBTRACT, 0)                                                                     \
    INNER_MAPS(X, SUBTRACT, 1) INNER_MAPS(X, DIVIDE, 0) INNER_MAPS(X, DIVIDE, 1)
PAIRS(DEFINE_PAIR)
static const pbd_map_pair pairs[] = {PAIRS(PAIR_ENTRY) INNER_MAPS(COMMUTED_ENTRY, ADD)
                                         INNER_MAPS(COMMUTED_ENTRY, MULTIPLY){0}};

static bool stream(const pbd_tile *tile)
{
    pbd_prefetch ahead = tile->ahead;
    for (int64_t r = 0; r < tile->rows; r++) {
        vec repeated;
        operand_row in = open_row(&tile->in[0], r, &repeated);
        elem *out = (elem *)tile->out + r * tile->out_row;
        int64_t width = tile->width, at = (int64_t)(-(uintptr_t)out % VECTOR_BYTES / sizeof(elem));
        if ((at = at < width ? at : width))
            vec_store_first(out, canonical(read_row(in, 0, at)), at);
        for (; at + LANES <= width; at += LANES) {
            prefetch(&ahead);
            vec_stream(out + at, canonical(read_row(in, at, LANES)));
        }
        if (at < width)
            vec_store_first(out + at, canonical(read_row(in, at, width - at)), width - at);
    }
    return true;
}

typedef vec vector_combination(vec total, vec next);

/* As many bytes on every instruction set, so that each adds the same elements in the same order. */
enum { TOTALS = 256 / VECTOR_BYTES, STRIP = 4 };

/* What a fold does: `join` adds up the terms, each of which `term` makes of `arity` operands. */
typedef struct {
    vector_combination *join, *term;
    int arity;
} fold_recipe;

PBD_INLINE vec row_term(const operand_row *in, fold_recipe f, int64_t at, int64_t count,
                        pbd_prefetch *ahead)
{
    prefetch(ahead);
    vec a = read_row(in[0], at, count);
    return f.term(a, f.arity > 1 ? read_row(in[1], at, count) : a);
}

PBD_INLINE elem fold_row(const operand_row *in, fold_recipe f, int64_t width, vec identity,
                         pbd_prefetch *ahead)
{
    vec totals[TOTALS];
#pragma GCC unroll 16
    for (int i = 0; i < TOTALS; i++)
        totals[i] = identity;
    int64_t at = 0;
    for (; at + TOTALS * LANES <= width; at += TOTALS * LANES) {
#pragma GCC unroll 16
        for (int i = 0; i < TOTALS; i++)
            totals[i] = f.join(totals[i], row_term(in, f, at + i * LANES, LANES, ahead));
    }
#pragma GCC unroll 16
    for (int i = 0; i < TOTALS; i++, at += LANES) {
        int64_t left = width - at;
        if (left >= LANES)
            totals[i] = f.join(totals[i], row_term(in, f, at, LANES, ahead));
        else if (left > 0)
            totals[i] = f.join(totals[i], vec_select(vec_first_lanes(left),
                                                     row_term(in, f, at, left, ahead), identity));
    }
#pragma GCC unroll 16
    for (int i = TOTALS - 1; i > 0; i--) {
        int half = 1 << (31 - __builtin_clz(i));
        totals[i - half] = f.join(totals[i - half], totals[i]);
    }
    vec total = totals[0];
#pragma GCC unroll 4
    for (int level = __builtin_ctz(LANES) - 1; level >= 0; level--)
        total = f.join(total, vec_shuffle(total, total, vec_lane_numbers() ^ (1 << level)));
    return total[0];
}

PBD_INLINE bool fold_rows(const pbd_tile *given, fold_recipe f, elem identity)
{
    pbd_tile tile = *given;
    for (int64_t r = 0; r < tile.rows; r++) {
        vec repeated[2];
        operand_row in[2];
        for (int i = 0; i < f.arity; i++)
            in[i] = open_row(&tile.in[i], r, &repeated[i]);
        ((elem *)tile.out)[r] = fold_row(in, f, tile.width, vec_splat(identity), &tile.ahead);
    }
    return true;
}

PBD_INLINE vec column_term(const pbd_tile *tile, fold_recipe f, int64_t r, int64_t at,
                           int64_t count)
{
    vec operands[2];
    for (int i = 0; i < f.arity; i++) {
        const elem *data = (const elem *)tile->in[i].data + r * tile->in[i].row;
        operands[i] =
            tile->in[i].step ? read_row((operand_row){data, 1}, at, count) : vec_splat(*data);
    }
    return f.term(operands[0], operands[f.arity - 1]);
}

/* Folds `vectors` vectors side by side, of `count` lanes each. */
PBD_INLINE void fold_strip(pbd_tile *tile, fold_recipe f, int64_t at, int vectors, int64_t count)
{
    vec totals[STRIP];
    for (int i = 0; i < vectors; i++) {
        prefetch(&tile->ahead);
        totals[i] = column_term(tile, f, 0, at + i * LANES, count);
    }
    for (int64_t r = 1; r < tile->rows; r++)
        for (int i = 0; i < vectors; i++) {
            prefetch(&tile->ahead);
            totals[i] = f.join(totals[i], column_term(tile, f, r, at + i * LANES, count));
        }
    for (int i = 0; i < vectors; i++)
        write_row((elem *)tile->out + at + i * LANES, totals[i], count);
}

PBD_INLINE void fold_into(pbd_tile *tile, fold_recipe f, int64_t r, int64_t at, int64_t count)
{
    elem *totals = tile->out;
    vec next = column_term(tile, f, r, at, count);
    prefetch(&tile->ahead);
    write_row(totals + at, r ? f.join(read_row((operand_row){totals, 1}, at, count), next) : next,
              count);
}

/* A fold that is the only work of its pass is bound by memory, and so reads in memory order. */
PBD_INLINE bool fold_columns(const pbd_tile *given, fold_recipe f)
{
    pbd_tile tile = *given;
    int64_t at = 0;
    if (tile.ahead.pace == sizeof(elem) * PBD_BYTE) {
        for (int64_t r = 0; r < tile.rows; r++) {
            for (at = 0; at + LANES <= tile.width; at += LANES)
                fold_into(&tile, f, r, at, LANES);
            if (at < tile.width)
                fold_into(&tile, f, r, at, tile.width % LANES);
        }
        return true;
    }
    for (; at + STRIP * LANES <= tile.width; at += STRIP * LANES)
        fold_strip(&tile, f, at, STRIP, LANES);
    for (; at + LANES <= tile.width; at += LANES)
        fold_strip(&tile, f, at, 1, LANES);
    if (at < tile.width)
        fold_strip(&tile, f, at, 1, tile.width % LANES);
    return true;
}

PBD_INLINE elem identity_of(pbd_op op)
{
    double identity = pbd_operators[op].identity;
    return isinf(identity) ? identity > 0 ? LARGEST : SMALLEST : (elem)identity;
}

#define DEFINE_FOLDS(fold, kernel, outer, inner, arity)                                            \
    PBD_INLINE vec term_##fold##outer##inner(vec a, vec b)                                         \
    {                                                                                              \
        a = formula_##inner(a, b, b);                                                              \
        return formula_##outer(a, PBD_OP_##inner == PBD_OP_FILL ? b : a, a);                       \
    }                                                                                              \
    static bool rows_##fold##outer##inner(const pbd_tile *tile)                                    \
    {                                                                                              \
        return fold_rows(tile, (fold_recipe){kernel, term_##fold##outer##inner, arity},            \
                         identity_of(PBD_OP_##fold));                                              \
    }                                                                                              \
    static bool columns_##fold##outer##inner(const pbd_tile *tile)                                 \
    {                                                                                              \
        return fold_columns(tile, (fold_recipe){kernel, term_##fold##outer##inner, arity});        \
    }
#define FOLD_KERNELS(fold, outer, inner)                                                           \
    {                                                                                              \
        rows_##fold##outer##inner, columns_##fold##outer##inner                                    \
    }
#define DEFINE_FOLD(id, kernel, ...) DEFINE_FOLDS(id, kernel, FILL, FILL, 1)
PBD_FOLDS(DEFINE_FOLD)

#ifdef PBD_ELEMENT_F64
#define FUSIONS PBD_FUSIONS
/* Magnitudes order as their bits do, with NaN last, and integers compare faster. */
PBD_INLINE vec greater_magnitude(vec a, vec b)
{
    return vec_select((ivec)a > (ivec)b, a, b);
}
#else
#define FUSIONS(X)
#endif
#define FUSION_ENTRY(fold, kernel, outer, inner, arity)                                            \
    {PBD_OP_##fold, PBD_OP_##outer, PBD_OP_##inner, FOLD_KERNELS(fold, outer, inner)},
FUSIONS(DEFINE_FOLDS)
static const pbd_fusion fusions[] = {FUSIONS(FUSION_ENTRY){0}};

static bool first_column(const pbd_tile *tile)
{
    for (int64_t r = 0; r < tile->rows; r++)
        ((elem *)tile->out)[r] = ((const elem *)tile->in[0].data)[r * tile->in[0].row];
    return true;
}

static bool first_row(const pbd_tile *tile)
{
    pbd_tile top = *tile;
    top.rows = 1;
    top.ahead.pace = 0;
    return map_FILL(&top);
}

static bool sequence(const pbd_tile *given)
{
    const pbd_tile tile = *given;
    const pbd_operand *from = &tile.in[0];
    vec offsets = __builtin_convertvector(vec_lane_numbers(), vec) * (elem)from->step;
    for (int64_t r = 0; r < tile.rows; r++) {
        int64_t first = *(const int64_t *)from->data + r * from->row;
        elem *out = (elem *)tile.out + r * tile.out_row;
        for (int64_t at = 0; at < tile.width; at += LANES)
            write_row(out + at, add(offsets, vec_splat((elem)(first + at * from->step))),
                      tile.width - at < LANES ? tile.width - at : LANES);
    }
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `target` is a type */
/* Plain loops, which the compiler vectorises whatever the widths of the two types. */
#define DEFINE_CAST(name, source, target, converted, fits)                                         \
    PBD_INLINE ielem misfits_##name(target *restrict out, const source *restrict in, int64_t step, \
                                    int64_t width)                                                 \
    {                                                                                              \
        ielem misfits = 0;                                                                         \
        for (int64_t i = 0; i < width; i++) {                                                      \
            source value = in[i * step];                                                           \
            bool ok = FLOATS || (fits);                                                            \
            misfits |= !ok;                                                                        \
            out[i] = (target)(converted);                                                          \
        }                                                                                          \
        return misfits;                                                                            \
    }                                                                                              \
    static bool cast_##name(const pbd_tile *tile)                                                  \
    {                                                                                              \
        ielem misfits = 0;                                                                         \
        for (int64_t r = 0; r < tile->rows; r++) {                                                 \
            const source *in = (const source *)tile->in[0].data + r * tile->in[0].row;             \
            target *out = (target *)tile->out + r * tile->out_row;                                 \
            misfits |= tile->in[0].step ? misfits_##name(out, in, 1, tile->width)                  \
                                        : misfits_##name(out, in, 0, tile->width);                 \
        }                                                                                          \
        return !misfits;                                                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_CAST(f64, double, elem, ok ? value : 0,
            (value >= (double)SMALLEST) & (value < -(double)SMALLEST))
DEFINE_CAST(f32, float, elem, ok ? value : 0,
            (value >= (float)SMALLEST) & (value < -(float)SMALLEST))
DEFINE_CAST(i64, int64_t, elem, ok ? value : 0, (elem)value == value)
DEFINE_CAST(i32, int32_t, elem, value, true)
DEFINE_CAST(boolean, int8_t, elem, value == PBD_BOOL_NA ? (elem)MISSING : (elem)(value != 0),
            value != PBD_BOOL_NA)
DEFINE_CAST(to_bool, elem, int8_t, FLOATS &&isnan((double)value) ? PBD_BOOL_NA : value != 0, true)

static void fence(void)
{
    vec_stream_fence();
}

#define MAP_ENTRY(id, ...) [PBD_OP_##id] = map_##id,
#define FOLD_ENTRY(id, ...) [PBD_OP_##id] = FOLD_KERNELS(id, FILL, FILL),

const pbd_tile_kernels PBD_KERNEL(pbd_tiles) = {
    .map = {MAPS(MAP_ENTRY)},
    .pairs = pairs,
    .cast_from = {cast_f64, cast_f32, cast_i64, cast_i32, cast_boolean},
    .to_bool = cast_to_bool,
    .stream = stream,
    .fence = fence,
    .fold = {[PBD_OP_SOME] = {first_column, first_row}, PBD_FOLDS(FOLD_ENTRY)},
    .fusions = fusions,
    .sequence = sequence,
};
