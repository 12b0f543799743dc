/* The interface of the kernels in kernels/. A map or a fold works on a tile, and a non-elementwise
 * operator on a batch of whole slices. Strides count elements. No kernel touches memory outside
 * what it is given, and each gives the same bits on AVX2 as on AVX-512. */
#pragma once

#include "array/array.h"
#include "base/context.h"
#include "expr/operators/operators.h"
#include "simd/isa.h"

typedef struct {
    const void *data;
    int64_t row;  /* from one row to the next */
    int64_t step; /* 1, or 0 where one value stands for its whole row */
} pbd_operand;

/* A prefetch stream: memory that will be needed soon. Kernels ask for it bit by bit as they go, so
 * that it arrives while they compute. Both numbers are in units of 1 / PBD_BYTE of a byte. */
typedef struct {
    uint64_t address;
    uint64_t pace; /* for each element computed */
} pbd_prefetch;

enum { PBD_BYTE = 256 };

/* A piece of a batch that fits the L1 cache. Lanes run along its rows. A row is either part of one
 * slice, or the same position across several slices. */
typedef struct {
    int64_t rows, width;
    void *out;
    int64_t out_row;
    pbd_operand in[PBD_MAX_ARITY];
    pbd_prefetch ahead;
} pbd_tile;

/* A tile of one row, for a map or a fold of contiguous operands. It prefetches nothing new. */
static inline pbd_tile pbd_tile_of_row(void *out, int64_t width, const void *first,
                                       const void *second)
{
    return (pbd_tile){
        1, width, out, 0, {{first, 0, 1}, {second, 0, 1}}, {(uintptr_t)first * PBD_BYTE, 0}};
}

/* False if the operator failed on any element. */
typedef bool pbd_tile_kernel(const pbd_tile *tile);

/* A fold writes one value for each row, or for each column, end to end. */
typedef struct {
    pbd_tile_kernel *rows, *columns;
} pbd_fold_kernels;

/* A row of PBD_FUSIONS. */
typedef struct {
    pbd_op fold, outer, inner;
    pbd_fold_kernels kernels;
} pbd_fusion;

/* Two maps in one loop, each rounded as it is alone. `inner` makes operand number `place` of
 * `outer`. The kernel takes the operands of `inner`, and then the other one of `outer`. */
typedef struct {
    pbd_op outer, inner;
    int place;
    pbd_tile_kernel *kernel;
} pbd_map_pair;

typedef struct {
    pbd_tile_kernel *map[PBD_OPS];
    const pbd_map_pair *pairs; /* up to one without a kernel; NULL for none */
    pbd_tile_kernel *cast_from[PBD_TYPES];
    pbd_tile_kernel *to_bool;
    pbd_tile_kernel *stream; /* CANONICAL, past the caches */
    void (*fence)(void);     /* after the last use of `stream` */
    pbd_fold_kernels fold[PBD_OPS];
    const pbd_fusion *fusions; /* up to one without kernels */
    /* Counts from the i64 at in[0].data, by in[0].row down the tile and in[0].step along it. */
    pbd_tile_kernel *sequence;
} pbd_tile_kernels;

/* One vector for each slice of a batch. */
typedef struct {
    void *data;
    int64_t slice, position; /* strides */
    int64_t length;
} pbd_batch_vector;

/* Slices up to this length are sorted side by side, one in each lane. */
enum { PBD_NETWORK_LENGTH = 1024, PBD_FIXED_SCRATCH = 80 * 1024 };

/* The arguments of a non-elementwise kernel. It passes a yield point of `ctx` about once in
 * PBD_YIELD_EVERY elements, and reports its progress there. If that stops the work, it may return
 * at once with any result, so its caller checks `ctx->stopped`. */
typedef struct {
    int64_t slices;
    pbd_batch_vector out, in[2];
    pbd_context *ctx;
    void *scratch; /* what the operator's row asks for, and PBD_FIXED_SCRATCH bytes more */
} pbd_batch;

/* False if an integer overflows. */
typedef bool pbd_batch_kernel(const pbd_batch *batch);

typedef struct {
    pbd_batch_kernel *run[PBD_OPS];
} pbd_batch_kernels;

/* bools.c: those of bool, which is only copied and measured. */
extern const pbd_tile_kernels pbd_bool_tiles;

/* `type` is that of the first operand, but for `cast_from`, where it is the result's. */
const pbd_tile_kernels *pbd_tile_kernels_for(pbd_isa isa, pbd_type type);
pbd_batch_kernel *pbd_batch_kernel_for(pbd_isa isa, pbd_type type, pbd_op op);

/* The bytes of `scratch` that a non-elementwise kernel needs for slices of this length. */
int64_t pbd_batch_scratch(pbd_op op, int64_t length);
