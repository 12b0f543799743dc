#include "jobs/metric/comparison_order.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static int compare_labels(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool pbd_check_order(pbd_labels x, pbd_labels y, int64_t count, const char *noun, const char *other,
                     pbd_error *err)
{
    if (x.size == 0 || x.size != y.size || memcmp(x.text, y.text, x.size) == 0)
        return true;
    const char **names = pbd_new(2 * count, sizeof *names, err), *first[2] = {0};
    if (!names)
        return false;
    const char *in_x = x.text, *in_y = y.text;
    for (int64_t i = 0; i < count; i++, in_x += strlen(in_x) + 1, in_y += strlen(in_y) + 1) {
        names[i] = in_x;
        names[count + i] = in_y;
        if (!first[0] && strcmp(in_x, in_y) != 0)
            first[0] = in_x, first[1] = in_y;
    }
    qsort(names, (size_t)count, sizeof *names, compare_labels);
    qsort(names + count, (size_t)count, sizeof *names, compare_labels);
    int64_t same = 0;
    while (same < count && strcmp(names[same], names[count + same]) == 0)
        same++;
    free(names);
    return same < count ||
           pbd_fail(
               err, PBD_INVALID,
               "X and %s have the same %s in another order: X has \"%.80s\" where %s has \"%.80s\"",
               other, noun, first[0], other, first[1]);
}
