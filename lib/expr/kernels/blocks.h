/* Reaching the elements of a batch's slices. */
#pragma once

#include "base/arithmetic.h"
#include "expr/kernels/formulas.h"
#include "expr/view.h"

PBD_INLINE elem *element(const pbd_block *block, int64_t slice, int64_t position)
{
    return (elem *)block->data + slice * block->slice + position * block->position;
}

/* In a block of positions, ranks or counts. */
PBD_INLINE int64_t *integer(const pbd_block *block, int64_t slice, int64_t position)
{
    return (int64_t *)block->data + slice * block->slice + position * block->position;
}

/* Slices from `first` on, as the rows of a grid. */
PBD_INLINE pbd_grid grid_of(const pbd_block *block, int64_t first)
{
    return (pbd_grid){element(block, first, 0), block->slice, block->position};
}

/* False if it was stopped. */
static inline bool copy_slices(pbd_grid to, pbd_grid from, int64_t slices, int64_t length,
                               const pbd_leave *leave)
{
    for (int64_t at = 0; at < length; at += PBD_BETWEEN_PAUSES) {
        if (!pbd_may_pass(leave, at))
            return false;
        pbd_grid_copy((pbd_grid){(elem *)to.data + at * to.column, to.row, to.column},
                      (pbd_grid){(elem *)from.data + at * from.column, from.row, from.column},
                      slices, pbd_min(PBD_BETWEEN_PAUSES, length - at), sizeof(elem));
    }
    return true;
}

#define WHOLE_ENTRY(id, kernel, ...) [PBD_OP_##id] = kernel,
