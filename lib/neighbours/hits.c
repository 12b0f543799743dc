#include "neighbours/hits.h"

#include "neighbours/kernel.h"

static int64_t group_of(pbd_hit hit, int64_t first, int64_t width)
{
    return width > 1 ? (hit.query - first) / width : hit.query - first;
}

void pbd_hits_group(pbd_hit *to, const pbd_hit *from, int64_t count, int64_t first, int64_t width,
                    int64_t *starts, int64_t groups)
{
    for (int64_t i = 0; i < count; i++)
        starts[group_of(from[i], first, width)]++;
    for (int64_t group = 0; group < groups; group++)
        starts[group + 1] += starts[group];
    for (int64_t i = 0; i < count; i++)
        to[--starts[group_of(from[i], first, width)]] = from[i];
}

int64_t pbd_hits_sort_bytes(int64_t count)
{
    return 4 * (count + PBD_SORT_SLACK) * (int64_t)sizeof(double);
}

void pbd_hits_sort(pbd_hit *hits, int64_t count, void *room, pbd_isa isa)
{
    const int64_t length = count + PBD_SORT_SLACK;
    double *distances = room;
    int64_t *indices = (int64_t *)room + length;
    for (int64_t i = 0; i < count; i++) {
        distances[i] = hits[i].distance;
        indices[i] = hits[i].index;
    }
    pbd_offer_kernel_for(PBD_F64, isa)
        ->sort(distances, indices, count, (pbd_range){0, count}, indices + length);
    for (int64_t i = 0; i < count; i++) {
        hits[i].distance = distances[i];
        hits[i].index = indices[i];
    }
}
