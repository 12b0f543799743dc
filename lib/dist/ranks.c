#include "dist/ranks.h"

#include "base/arithmetic.h"
#include "expr/machine.h"

#include <math.h>

int64_t pbd_rank_room(int64_t features)
{
    return pbd_plus(pbd_whole_scratch(PBD_OP_RANK, features), PBD_LINE);
}

static bool always(void *context)
{
    (void)context;
    return true;
}

void pbd_rank(double *values, int points, int64_t features, void *room, pbd_isa isa)
{
    int64_t missing[PBD_MOST_RANKED];
    for (int point = 0; point < points; point++) {
        int64_t count = 0;
        for (int64_t k = 0; k < features; k++)
            count += isnan(values[point * features + k]) != 0;
        missing[point] = count;
    }
    const pbd_block block = {values, features, 1, features};
    pbd_whole_kernel_for(isa, PBD_F64, PBD_OP_RANK)(
        &(pbd_batch){.slices = points,
                     .out = block,
                     .in = {block, {&features, 0, 0, 1}},
                     .leave = &(pbd_leave){always, NULL},
                     .scratch = (char *)room + -(uintptr_t)room % PBD_LINE});
    for (int point = 0; point < points; point++)
        for (int64_t k = 0; missing[point] && k < features; k++)
            values[point * features + k] = NAN;
}
