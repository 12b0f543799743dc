/* The operators that a graph is made of. Each is one row here, and one kernel in kernels/. The
 * functions of the language that have no row are written with those that do, in
 * expr/compile/builtins.c. */
#pragma once

#include "base/error.h"

typedef enum {
    PBD_LEAF,
    PBD_MAP,            /* element by element; an operand of length 1 stands for every element */
    PBD_FOLD,           /* a vector to one value, piece by piece */
    PBD_NONELEMENTWISE, /* needs all of its operands in memory */
} pbd_op_kind;

/* The type that the operands are brought to. The result has it too. */
typedef enum {
    PBD_PRIVATE, /* programs cannot call this operator by name */
    PBD_KEEPS,   /* the operands' common type */
    PBD_TESTS,   /* likewise, and the result is a truth: 0, 1 or NaN */
    PBD_WIDENS,  /* likewise, but i64 for i32; overflow is an error */
    PBD_ROUNDS,  /* an integer is left as it is */
    PBD_FLOATS,  /* f64 for integers */
} pbd_typing;

/* How the bounds of the result follow from those of the operands; see bounds.c. */
typedef enum {
    PBD_BOUNDS_NONE,
    PBD_BOUNDS_MONOTONE, /* in each operand, and correctly rounded */
    PBD_BOUNDS_SMOOTH,   /* monotone but for its rounding error */
    PBD_BOUNDS_PRODUCT,
    PBD_BOUNDS_QUOTIENT,
    PBD_BOUNDS_REMAINDER,
    PBD_BOUNDS_MAGNITUDE,
    PBD_BOUNDS_WAVE,
    PBD_BOUNDS_TRUTH,
    PBD_BOUNDS_MISSING,
    PBD_BOUNDS_FLAG,
    PBD_BOUNDS_IFELSE,
    PBD_BOUNDS_WHERE,
    PBD_BOUNDS_FIRST,  /* some of the first operand's values */
    PBD_BOUNDS_PADDED, /* likewise, or NaN in a float */
    PBD_BOUNDS_EITHER,
    PBD_BOUNDS_TOTAL,
    PBD_BOUNDS_POSITION,
    PBD_BOUNDS_COUNT, /* of the first operand's elements */
    PBD_BOUNDS_RANDOM,
} pbd_bounds_rule;

/* What an operator does at 0 and 1: where operand `operand` is `target`, and the other operand is
 * known to be as `provided` says, the result is `becomes`. */
typedef struct {
    int operand;
    int target;
    enum { PBD_NO_LAW, PBD_ZERO, PBD_ONE, PBD_FIRST, PBD_SECOND, PBD_THIRD } becomes;
    enum { PBD_ALWAYS, PBD_FINITE, PBD_NONZERO, PBD_POSITIVE } provided;
} pbd_law;

#define PBD_AT(...) .laws = {__VA_ARGS__}
#define PBD_LAW(operand_, target_, becomes_, provided_)                                            \
    {                                                                                              \
        operand_, target_, PBD_##becomes_, PBD_##provided_                                         \
    }

/* clang-format off */
/* X(ID, kernel, name, arity, typing, bounds, other fields of pbd_operator) */
#define PBD_MAPS(X)                                                                                \
    X(ADD, add, "+", 2, WIDENS, MONOTONE,                                                          \
      PBD_AT(PBD_LAW(0, 0, SECOND, ALWAYS), PBD_LAW(1, 0, FIRST, ALWAYS)))                         \
    X(SUBTRACT, subtract, "-", 2, WIDENS, MONOTONE, PBD_AT(PBD_LAW(1, 0, FIRST, ALWAYS)))          \
    X(MULTIPLY, multiply, "*", 2, WIDENS, PRODUCT,                                                 \
      PBD_AT(PBD_LAW(0, 0, ZERO, FINITE), PBD_LAW(1, 0, ZERO, FINITE),                             \
             PBD_LAW(0, 1, SECOND, ALWAYS), PBD_LAW(1, 1, FIRST, ALWAYS)))                         \
    X(MODULO, modulo, "%%", 2, KEEPS, REMAINDER, PBD_AT(PBD_LAW(0, 0, ZERO, NONZERO)))             \
    X(QUOTIENT, quotient, "%/%", 2, WIDENS, QUOTIENT, PBD_AT(PBD_LAW(0, 0, ZERO, NONZERO)))        \
    X(NEGATE, negate, "-", 1, WIDENS, MONOTONE, )                                                  \
    X(ABS, magnitude, "abs", 1, WIDENS, MAGNITUDE, )                                               \
    X(SIGN, sign, "sign", 1, KEEPS, MONOTONE, )                                                    \
    X(PMIN, lesser, "pmin", 2, KEEPS, MONOTONE, )                                                  \
    X(PMAX, greater, "pmax", 2, KEEPS, MONOTONE, )                                                 \
    X(LESS, less, "<", 2, TESTS, MONOTONE, )                                                       \
    X(AT_MOST, at_most, "<=", 2, TESTS, MONOTONE, )                                                \
    X(MORE, more, ">", 2, TESTS, MONOTONE, )                                                       \
    X(AT_LEAST, at_least, ">=", 2, TESTS, MONOTONE, )                                              \
    X(EQUAL, equal, "==", 2, TESTS, TRUTH, )                                                       \
    X(UNEQUAL, unequal, "!=", 2, TESTS, TRUTH, )                                                   \
    X(AND, both, "&", 2, TESTS, TRUTH,                                                             \
      PBD_AT(PBD_LAW(0, 0, ZERO, ALWAYS), PBD_LAW(1, 0, ZERO, ALWAYS)))                            \
    X(OR, either, "|", 2, TESTS, TRUTH,                                                            \
      PBD_AT(PBD_LAW(0, 1, ONE, ALWAYS), PBD_LAW(1, 1, ONE, ALWAYS)))                              \
    X(NOT, is_zero, "!", 1, TESTS, TRUTH, )                                                        \
    X(IS_NA, is_missing, "is.na", 1, TESTS, MISSING, )                                             \
    X(IS_FINITE, is_finite, "is.finite", 1, TESTS, FLAG, )                                         \
    X(IFELSE, ifelse, "ifelse", 3, PRIVATE, IFELSE,                                                \
      PBD_AT(PBD_LAW(0, 1, SECOND, ALWAYS), PBD_LAW(0, 0, THIRD, ALWAYS)))                         \
    /* As ifelse, but a condition of NaN counts as true. */                                        \
    X(WHERE, where, "where", 3, PRIVATE, WHERE,                                                    \
      PBD_AT(PBD_LAW(0, 1, SECOND, ALWAYS), PBD_LAW(0, 0, THIRD, ALWAYS)))                         \
    /* As where, for a condition that is seldom true. Until it is, what only the second operand    \
     * needs is not computed. */                                                                   \
    X(RARELY, where, "rarely", 3, PRIVATE, WHERE,                                                  \
      PBD_AT(PBD_LAW(0, 1, SECOND, ALWAYS), PBD_LAW(0, 0, THIRD, ALWAYS)))                         \
    /* The first operand; it fails with the node's message where the second is not 0. */           \
    X(UNLESS, unless, "unless", 2, PRIVATE, FIRST, PBD_AT(PBD_LAW(1, 0, FIRST, ALWAYS)))           \
    /* Their operand, an integer; they fail where that float type would round it. */               \
    X(FITS_F64, fill, "fits.f64", 1, PRIVATE, FIRST, )                                             \
    X(FITS_F32, fill, "fits.f32", 1, PRIVATE, FIRST, )                                             \
    /* Its operand, at the node's length. */                                                       \
    X(FILL, fill, "rep", 1, PRIVATE, FIRST, )                                                      \
    /* Its operand, with one zero and one NaN, so that equal values are equal bits. */             \
    X(CANONICAL, canonical, "canonical", 1, PRIVATE, FIRST, )

#define PBD_FLOAT_MAPS(X)                                                                          \
    X(DIVIDE, divide, "/", 2, FLOATS, QUOTIENT,                                                    \
      PBD_AT(PBD_LAW(0, 0, ZERO, NONZERO), PBD_LAW(1, 1, FIRST, ALWAYS)))                          \
    X(POWER, power, "^", 2, FLOATS, NONE,                                                          \
      PBD_AT(PBD_LAW(1, 0, ONE, ALWAYS), PBD_LAW(0, 0, ZERO, POSITIVE),                            \
             PBD_LAW(1, 1, FIRST, ALWAYS), PBD_LAW(0, 1, ONE, ALWAYS)))                            \
    /* Whether a sum or a product may have overflowed. One that met a missing value has not. */    \
    X(OVERFLOWED, overflowed, ".overflowed", 1, TESTS, FLAG, )                                     \
    /* Whether the two differ, but by no more than the rounding of a long sum. */                  \
    X(ALMOST, almost, ".almost", 2, TESTS, FLAG, )                                                 \
    /* To the nearest multiple of 1 over the second operand. */                                    \
    X(NEAREST, nearest, ".nearest", 2, FLOATS, NONE, )                                             \
    X(SQRT, vec_sqrt, "sqrt", 1, FLOATS, MONOTONE, )                                               \
    X(EXP, vec_exp, "exp", 1, FLOATS, SMOOTH, )                                                    \
    X(EXPM1, vec_expm1, "expm1", 1, FLOATS, SMOOTH, )                                              \
    X(LOG, vec_log, "log", 1, FLOATS, SMOOTH, )                                                    \
    X(LOG1P, vec_log1p, "log1p", 1, FLOATS, SMOOTH, )                                              \
    X(LOG2, vec_log2, "log2", 1, FLOATS, SMOOTH, )                                                 \
    X(LOG10, vec_log10, "log10", 1, FLOATS, SMOOTH, )                                              \
    X(SIN, vec_sin, "sin", 1, FLOATS, WAVE, )                                                      \
    X(COS, vec_cos, "cos", 1, FLOATS, WAVE, )                                                      \
    X(TAN, vec_tan, "tan", 1, FLOATS, NONE, )                                                      \
    X(ASIN, vec_asin, "asin", 1, FLOATS, SMOOTH, )                                                 \
    X(ACOS, vec_acos, "acos", 1, FLOATS, SMOOTH, )                                                 \
    X(ATAN, vec_atan, "atan", 1, FLOATS, SMOOTH, )                                                 \
    X(SINH, vec_sinh, "sinh", 1, FLOATS, SMOOTH, )                                                 \
    X(COSH, vec_cosh, "cosh", 1, FLOATS, NONE, )                                                   \
    X(TANH, vec_tanh, "tanh", 1, FLOATS, SMOOTH, )                                                 \
    X(ASINH, vec_asinh, "asinh", 1, FLOATS, SMOOTH, )                                              \
    X(ACOSH, vec_acosh, "acosh", 1, FLOATS, SMOOTH, )                                              \
    X(ATANH, vec_atanh, "atanh", 1, FLOATS, SMOOTH, )                                              \
    X(FLOOR, vec_floor, "floor", 1, ROUNDS, MONOTONE, )                                            \
    X(CEILING, vec_ceil, "ceiling", 1, ROUNDS, MONOTONE, )                                         \
    X(ROUND, vec_rint, "round", 1, ROUNDS, MONOTONE, )                                             \
    X(TRUNC, vec_trunc, "trunc", 1, ROUNDS, MONOTONE, )

#define PBD_I64_MAPS(X)                                                                            \
    /* 52 random bits for a counter and a key. */                                                  \
    X(RANDOM, random_bits, "random", 2, PRIVATE, RANDOM, )

/* The node says which function it is: see scalar.h. */
#define PBD_SCALAR_MAPS(X) X(SCALAR, , "scalar", 3, PRIVATE, NONE, )

/* A sum of integers wraps around; summaries.c checks it. */
#define PBD_FOLDS(X)                                                                               \
    X(SUM, add, "sum", 1, PRIVATE, TOTAL, .merge = PBD_OP_ADD, .identity = 0)                      \
    X(PROD, multiply, "prod", 1, PRIVATE, NONE, .merge = PBD_OP_MULTIPLY, .identity = 1)           \
    X(MIN, lesser, "min", 1, PRIVATE, FIRST, .merge = PBD_OP_PMIN, .identity = INFINITY)           \
    X(MAX, greater, "max", 1, PRIVATE, FIRST, .merge = PBD_OP_PMAX, .identity = -INFINITY)

/* Any one element, for almost nothing. Which one must not matter to the program's result. */
#define PBD_SAMPLES(X)                                                                             \
    X(SOME, , "some", 1, PRIVATE, FIRST, .merge = PBD_OP_PMAX, .identity = -INFINITY)

/* Folds of f64 that compute the maps before them in the same loop. `outer` takes either the
 * operands, or what `inner` makes of them; FILL stands for no inner map. The first to fit is used.
 * X(fold, its kernel, outer, inner, operands) */
#define PBD_FUSIONS(X)                                                                             \
    X(SUM, add, MULTIPLY, SUBTRACT, 2)                                                             \
    X(SUM, add, ABS, SUBTRACT, 2)                                                                  \
    X(SUM, add, MULTIPLY, FILL, 2)                                                                 \
    X(SUM, add, SUBTRACT, FILL, 2)                                                                 \
    X(SUM, add, ABS, FILL, 1)                                                                      \
    X(MAX, greater_magnitude, ABS, FILL, 1)

/* Positions and ranks are i64, and count from 1. */
#define PBD_ARRANGEMENTS(X)                                                                        \
    X(CONCAT, concat, "c", 2, PRIVATE, EITHER, )                                                   \
    /* The elements at the given positions. One outside gives NaN, or any integer of the slice. */ \
    X(INDEX, pick, "[", 2, PRIVATE, PADDED, )                                                      \
    /* The elements where the second operand is not 0, moved to the front. */                      \
    X(PACK, pack, "pack", 2, PRIVATE, FIRST, )                                                     \
    /* 1 at every position but those that the operand holds, negated. */                           \
    X(EXCLUDE, exclude, "exclude", 1, PRIVATE, FLAG, )                                             \
    X(CUMSUM, running_sum, "cumsum", 1, WIDENS, TOTAL, )                                           \
    X(CUMPROD, running_product, "cumprod", 1, FLOATS, NONE, )                                      \
    X(CUMMIN, running_min, "cummin", 1, KEEPS, FIRST, )                                            \
    X(CUMMAX, running_max, "cummax", 1, KEEPS, FIRST, )

/* Their results are i64, but that of INVERSIONS is f64. */
#define PBD_COUNTS(X)                                                                              \
    /* For each of the second operand's values, those of the first, which is sorted. */            \
    X(COUNT_BELOW, count_below, "count.below", 2, PRIVATE, COUNT, )                                \
    X(COUNT_AT_MOST, count_at_most, "count.at.most", 2, PRIVATE, COUNT, )                          \
    /* The same for the position of the first that equals it, or 0. */                             \
    X(LOCATE, locate, "locate", 2, PRIVATE, COUNT, )                                               \
    /* The pairs of ranks in which the greater comes first. */                                     \
    X(INVERSIONS, inversions, "inversions", 1, PRIVATE, NONE, .scratch = 1)                        \
    /* How often the operand holds each position of the result. */                                 \
    X(TALLY, tally, "tabulate", 1, PRIVATE, COUNT, .unordered = true)

#define PBD_ORDERINGS(X)                                                                           \
    /* A NaN becomes Inf. */                                                                       \
    X(SORT, sort, "sort", 1, PRIVATE, FIRST, .scratch = 1, .unordered = true)                      \
    /* The elements of the given ranks; all NaN if the slice holds one. */                         \
    X(SELECT, select_ranks, "select", 2, PRIVATE, FIRST, .scratch = 2, .unordered = true)          \
    /* Both look at as many elements as the second operand says. */                                \
    X(ORDER, order, "order", 2, PRIVATE, POSITION, .scratch = 4)                                   \
    X(RANK, rank, "rank", 2, PRIVATE, POSITION, .scratch = 4)

/* The machine runs these itself. */
#define PBD_LEAVES(X)                                                                              \
    X(CONSTANT, , "constant", 0, PRIVATE, NONE, )                                                  \
    X(INPUT, , "input", 0, PRIVATE, NONE, )       /* number `detail` */                            \
    X(SEQUENCE, , "seq", 0, PRIVATE, NONE, )      /* from `detail` upwards */
#define PBD_CONVERSIONS(X)                                                                         \
    X(CAST, , "as", 1, PRIVATE, FIRST, )          /* drops a fraction; fails out of range */
#define PBD_VIEWS(X)                                                                               \
    X(WINDOW, , "window", 1, PRIVATE, FIRST, )    /* the elements after the first `detail` */      \
    X(REVERSE, , "rev", 1, PRIVATE, FIRST, )                                                       \
    X(PLUGIN, , "plugin", 2, PRIVATE, NONE, .scratch = 3)

#define PBD_OPERATORS(LEAF, MAP, FOLD, NONELEMENTWISE)                                                      \
    PBD_LEAVES(LEAF) PBD_MAPS(MAP) PBD_FLOAT_MAPS(MAP) PBD_CONVERSIONS(MAP) PBD_FOLDS(FOLD)        \
    PBD_SAMPLES(FOLD) PBD_ARRANGEMENTS(NONELEMENTWISE) PBD_ORDERINGS(NONELEMENTWISE) PBD_VIEWS(NONELEMENTWISE) \
    PBD_I64_MAPS(MAP) PBD_SCALAR_MAPS(MAP) PBD_COUNTS(NONELEMENTWISE)
/* clang-format on */

#define PBD_OP_ID(id, ...) PBD_OP_##id,
typedef enum { PBD_OPERATORS(PBD_OP_ID, PBD_OP_ID, PBD_OP_ID, PBD_OP_ID) PBD_OPS } pbd_op;

enum { PBD_MAX_ARITY = 3, PBD_MAX_LAWS = 4 };

typedef struct {
    const char *name;
    pbd_op_kind kind;
    int arity;
    pbd_typing typing;
    pbd_bounds_rule bounds;
    pbd_law laws[PBD_MAX_LAWS];
    pbd_op merge;    /* of a fold: the map that joins two partial results */
    double identity; /* of a fold: its value on no elements */
    int scratch;     /* 8-byte words of working memory for each element of a slice */
    bool unordered;  /* the order of the first operand's elements does not matter */
} pbd_operator;

extern const pbd_operator pbd_operators[PBD_OPS];
