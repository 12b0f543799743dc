/* The operators of expressions. */
#include "digests.h"

#include "base/memory.h"
#include "expr/operators/kernels.h"

/* The first `count` results, if there are any. */
static void run_tile(pbd_tile_kernel *kernel, int64_t rows, int64_t width, pbd_type result,
                     int64_t count)
{
    pbd_tile tile = {.rows = rows, .width = width, .out = results, .out_row = width};
    for (int i = 0; i < OPERANDS; i++)
        tile.in[i] = (pbd_operand){operands[i], width, 1};
    if (kernel(&tile))
        add(results, result, count);
}

static void digest_folds(pbd_fold_kernels fold, const char *name, pbd_type type, kind of)
{
    for (int64_t width = 1; width < 600; width += 1 + width / 4) {
        run_tile(fold.rows, 19, width, type, 19);
        run_tile(fold.columns, width, 19, type, 19);
    }
    report("fold", name, type, of);
}

/* The maps include the random numbers. OVERFLOWED reads the sign of a NaN, only to save work. */
void digest_tiles(pbd_type type, kind of)
{
    const pbd_tile_kernels *kernels = pbd_tile_kernels_for(context.isa, type);
    for (pbd_op op = 0; op < PBD_OPS; op++) {
        if (kernels->map[op] && op != PBD_OP_OVERFLOWED) {
            run_tile(kernels->map[op], 3, 1001, type, 3003);
            report("map", pbd_operators[op].name, type, of);
        }
        if (kernels->fold[op].rows && op != PBD_OP_SOME)
            digest_folds(kernels->fold[op], pbd_operators[op].name, type, of);
    }
    for (const pbd_fusion *fusion = kernels->fusions; fusion && fusion->kernels.rows; fusion++)
        digest_folds(fusion->kernels, pbd_operators[fusion->outer].name, type, of);
}

/* One element at a time, since one that is out of range fails its tile. */
void digest_casts(pbd_type type, kind of)
{
    for (pbd_type to = 0; to < PBD_BOOL; to++) {
        pbd_tile_kernel *cast = pbd_tile_kernels_for(context.isa, to)->cast_from[type];
        for (int64_t at = 0; cast && at < 1000; at++) {
            const pbd_tile tile =
                pbd_tile_of_row(results, 1, (char *)operands + at * pbd_type_size(type), NULL);
            if (cast(&tile))
                add(results, to, 1);
        }
        report("cast to", pbd_type_name(to), type, of);
    }
}

void digest_scans(pbd_type type, kind of)
{
    const pbd_op ops[] = {PBD_OP_CUMSUM, PBD_OP_CUMPROD, PBD_OP_CUMMAX, PBD_OP_SORT};
    /* Wild operands have both zeros, which a sort leaves in any order. */
    for (size_t i = 0; i < PBD_COUNT(ops) - (of == WILD); i++) {
        for (int64_t length = 5; length < COUNT / 3; length *= 7) {
            const pbd_batch batch = {3,
                                     {results, length, 1, length},
                                     {{operands[0], length, 1, length}},
                                     &context,
                                     pbd_buffer(pbd_batch_scratch(ops[i], length), context.err)};
            assert_true(pbd_batch_kernel_for(context.isa, type, ops[i])(&batch));
            add(results, type, 3 * length);
            pbd_buffer_free(batch.scratch);
        }
        report("batch", pbd_operators[ops[i]].name, type, of);
    }
}
