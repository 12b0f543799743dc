/* A label repeats if it leads to one of the wanted for the second time. */
#include "array/repeats.h"

#include "array/labels.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

bool pbd_labels_find_repeat(pbd_dim dim, pbd_dim wanted, const char **repeat, pbd_error *err)
{
    int64_t *places = pbd_new(dim.length, sizeof *places, err);
    bool *is_met = places ? pbd_new(wanted.length, sizeof *is_met, err) : NULL;
    const bool ok = is_met && pbd_labels_find(wanted, dim, places, err);
    const char *label = dim.labels.text;
    *repeat = NULL;
    for (int64_t i = 0; ok && !*repeat && i < dim.length; i++, label += strlen(label) + 1) {
        if (places[i] < 0)
            continue;
        if (is_met[places[i]])
            *repeat = label;
        is_met[places[i]] = true;
    }
    free(is_met);
    free(places);
    return ok;
}
