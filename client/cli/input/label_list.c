/* The list points into the text of the labels. */
#include "input/label_list.h"

#include "base/memory.h"

#include <string.h>

bool pbd_list_labels(pbd_dim dim, const char ***names, pbd_error *err)
{
    *names = dim.labels.size ? pbd_new(dim.length, sizeof **names, err) : NULL;
    const char *name = dim.labels.text;
    for (int64_t i = 0; *names && i < dim.length; i++, name += strlen(name) + 1)
        (*names)[i] = name;
    return *names || !dim.labels.size;
}
