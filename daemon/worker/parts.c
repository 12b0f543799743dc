/* Each part is kept as a vector: a view of its buffer if it is dense, and its partitions if it is
 * sparse. */
#include "worker/parts.h"

#include "base/arithmetic.h"
#include "base/index.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "proto/arrays.h"

#include <stdlib.h>

typedef struct {
    uint64_t id;
    pbd_vector *vector;
    pbd_cached_index cached_index;
} held_part;

static pbd_index entries;

pbd_part pbd_part_describe(const pbd_array *array)
{
    pbd_part part = {.array = *array, .cut = pbd_cut_array(array, pbd_cluster_workers())};
    part.range = pbd_cut_range(&part.cut, pbd_cluster_rank() - 1);
    return part;
}

bool pbd_part_allocate(pbd_part *part, pbd_error *err)
{
    int64_t count = part->range.end - part->range.begin;
    part->data = pbd_buffer(count * pbd_type_size(part->array.type), err);
    return part->data != NULL;
}

pbd_vector *pbd_part_vector(const pbd_part *part, pbd_sparsity sparsity, pbd_error *err)
{
    int worker = pbd_cluster_rank() - 1, workers = pbd_cluster_workers();
    if (!sparsity.parts)
        return pbd_vector_of_part(part, worker, workers, err);
    pbd_partitioning partitioning = pbd_partitioning_of(sparsity, part->cut.count, workers);
    return pbd_vector_new(part->array.type, sparsity.fill, &partitioning, worker, err);
}

static void free_vector(pbd_vector *vector)
{
    if (vector->count > 0 && vector->partitions->plain)
        pbd_buffer_free(vector->partitions->values);
    pbd_vector_free(vector, NULL);
}

static void free_entry(void *item)
{
    held_part *held = item;
    free_vector(held->vector);
    pbd_buffer_free(held->cached_index.data);
    free(held);
}

bool pbd_parts_keep_vector(uint64_t id, pbd_vector *vector, pbd_error *err)
{
    /* Only the workers that hold something hear of a dataset's release. */
    bool needed = vector->count > 0;
    held_part *held = needed ? pbd_new(1, sizeof *held, err) : NULL;
    if (held) {
        *held = (held_part){.id = id, .vector = vector};
        if (pbd_index_add(&entries, held, err))
            return true;
    }
    free_vector(vector);
    free(held);
    return !needed;
}

bool pbd_parts_keep(uint64_t id, const pbd_part *part, pbd_error *err)
{
    pbd_vector *view = pbd_part_vector(part, (pbd_sparsity){0}, err);
    if (!view || view->count == 0)
        pbd_buffer_free(part->data);
    return view && pbd_parts_keep_vector(id, view, err);
}

pbd_vector *pbd_parts_vector(uint64_t id)
{
    const held_part *held = pbd_index_find(&entries, id);
    return held ? held->vector : NULL;
}

bool pbd_parts_find(const Pbd__Resident *dataset, bool writing, pbd_part *part, pbd_error *err)
{
    static _Alignas(64) char nothing[64];
    pbd_array array;
    if (!pbd_array_decode(&array, dataset->array, err))
        return false;
    *part = pbd_part_describe(&array);
    held_part *held = pbd_index_find(&entries, dataset->id);
    part->data = held ? held->vector->partitions->values : nothing;
    part->extremes = held ? &held->vector->partitions->extremes : NULL;
    part->cached_index = held ? &held->cached_index : NULL;
    if (held || part->range.begin == part->range.end)
        return true;
    return writing ? pbd_part_allocate(part, err) && pbd_parts_keep(dataset->id, part, err)
                   : pbd_fail(err, PBD_NO_MEMORY,
                              "the dataset was updated while it was being read, and there was no "
                              "memory to keep its former values: read it again");
}

void pbd_parts_copy(const Pbd__Resident *dataset, pbd_context *ctx)
{
    enum { PIECE = 4 * PBD_MIB };
    pbd_error err;
    pbd_part from, to;
    if (!pbd_parts_find(dataset, false, &from, &err))
        return;
    to = from;
    if (!pbd_part_allocate(&to, &err))
        return;
    int64_t bytes = (from.range.end - from.range.begin) * pbd_type_size(from.array.type);
    for (int64_t done = 0; done < bytes; done += PIECE) {
        memcpy((char *)to.data + done, (char *)from.data + done,
               (size_t)pbd_min(PIECE, bytes - done));
        pbd_yield(ctx);
    }
    pbd_parts_keep(dataset->copy, &to, &err);
}

pbd_vector *pbd_parts_take(uint64_t id)
{
    held_part *held = pbd_index_take(&entries, id);
    pbd_vector *vector = held ? held->vector : NULL;
    if (held)
        pbd_buffer_free(held->cached_index.data);
    free(held);
    return vector;
}

void pbd_parts_release(uint64_t id)
{
    held_part *held = pbd_index_take(&entries, id);
    if (held)
        free_entry(held);
}

pbd_parked *pbd_parts_parked(void)
{
    static pbd_parked parked;
    return &parked;
}

int64_t pbd_parts_trim(int64_t kept)
{
    pbd_park(pbd_parts_parked(), (pbd_parked){0});
    return pbd_memory_trim(kept);
}

void pbd_parts_offer(void)
{
    pbd_park(pbd_parts_parked(), (pbd_parked){0});
    pbd_memory_offer();
}

void pbd_parts_release_all(void)
{
    pbd_index_clear(&entries, free_entry);
}
