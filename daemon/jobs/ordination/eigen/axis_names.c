/* A plan that exceeds the budget will be refused, and may have any number of axes: it gets none. */
#include "jobs/ordination/eigen/axis_names.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 32 };

bool pbd_name_axes(pbd_plan *plan, const char *prefix, pbd_error *err)
{
    pbd_dim *axes = &plan->results[0].dims[1];
    if (axes->length == 0 || plan->scratch > plan->memory)
        return true;
    pbd_labels names = {.text = pbd_new(axes->length, NAME_BYTES, err)};
    if (!names.text)
        return false;
    for (int64_t axis = 1; axis <= axes->length; axis++)
        names.size +=
            (size_t)snprintf(names.text + names.size, NAME_BYTES, "%s%" PRId64, prefix, axis) + 1;
    axes->labels = names;
    plan->state = names.text;
    plan->forget = free;
    return true;
}
