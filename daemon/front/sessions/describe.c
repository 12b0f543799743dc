/* A list may describe many thousands of datasets, so they are encoded one at a time: once to find
 * the size of the reply, and once into it. */
#include "front/sessions/describe.h"

#include "base/memory.h"
#include "cluster/cluster.h"
#include "proto/frame.h"

#include <stdlib.h>

typedef struct {
    Pbd__Dataset dataset;
    pbd_array_message array;
    Pbd__Sparsity sparse;
} dataset_message;

pbd_description pbd_description_of(const pbd_front_dataset *dataset, uint64_t handle)
{
    return (pbd_description){.handle = handle,
                             .serial = pbd_dataset_serial(dataset),
                             .name = dataset->name,
                             .array = &dataset->array,
                             .sparse = dataset->sparsity.parts ? dataset : NULL};
}

static bool encode(dataset_message *room, const pbd_description *from, pbd_error *err)
{
    Pbd__Dataset *message = &room->dataset;
    const bool is_bare = from->unlabelled || from->labels_withheld;
    pbd_array array = is_bare ? pbd_array_unlabelled(from->array) : *from->array;
    pbd_cut cut = pbd_cut_array(&array, pbd_cluster_workers());
    pbd__dataset__init(message);
    message->handle = from->handle;
    message->serial = from->serial;
    message->name = (char *)from->name;
    message->array = pbd_array_encode(&room->array, &array);
    message->elements = from->elements;
    message->labels_withheld = from->labels_withheld;
    pbd_partitioning partitioning = pbd_ranges(&cut, pbd_cluster_workers());
    if (from->sparse) {
        partitioning = pbd_partitioning_of(from->sparse->sparsity, cut.count, partitioning.workers);
        room->sparse = pbd_sparsity_encode(from->sparse->sparsity);
        room->sparse.bytes = from->sparse->bytes;
        message->sparse = &room->sparse;
    }
    message->n_parts = (size_t)partitioning.parts;
    message->parts = pbd_new(partitioning.parts, sizeof(void *) + sizeof(Pbd__Dataset__Part), err);
    if (!message->parts)
        return false;
    Pbd__Dataset__Part *parts = (Pbd__Dataset__Part *)(message->parts + partitioning.parts);
    for (int p = 0; p < partitioning.parts; p++) {
        pbd_partition_stats held =
            from->sparse ? from->sparse->holdings[p] : (pbd_partition_stats){.storage = PBD_DENSE};
        pbd__dataset__part__init(message->parts[p] = &parts[p]);
        parts[p].rank = (uint32_t)(p % partitioning.workers) + 1;
        parts[p].storage = (char *)pbd_storage_name((pbd_storage)held.storage);
        parts[p].stored = held.storage == PBD_DENSE ? pbd_span(&partitioning, p) : held.stored;
    }
    return true;
}

/* Packs a reply that has one dataset, unless `to` is NULL. Returns its size, or 0 on failure. */
static size_t pack_one(const pbd_description *dataset, uint8_t *to, pbd_error *err)
{
    dataset_message room;
    Pbd__Dataset *message = &room.dataset;
    const Pbd__Reply *reply = PBD_REPLY(.n_datasets = 1, .datasets = &message);
    if (!encode(&room, dataset, err))
        return 0;
    size_t size = to ? pbd__reply__pack(reply, to) : pbd__reply__get_packed_size(reply);
    free(message->parts);
    return size;
}

/* Packed messages that follow each other are read as one, with their lists joined. So datasets are
 * packed one at a time, since unpacked they take many times the memory. */
static nng_msg *pack_all(const pbd_description *datasets, size_t count, const Pbd__Reply *rest,
                         pbd_error *err)
{
    size_t total = 0;
    for (size_t i = 0, size; i < count; i++, total += size)
        if (!(size = pack_one(&datasets[i], NULL, err)))
            return NULL;
    nng_msg *frame = pbd_frame_pack(&rest->base, total, err);
    if (!frame)
        return NULL;
    uint8_t *next = (uint8_t *)pbd_frame_tail(frame, total);
    pbd_prefer_huge_pages(next, total);
    for (size_t i = 0, size; i < count; i++, next += size)
        if (!(size = pack_one(&datasets[i], next, err))) {
            nng_msg_free(frame);
            return NULL;
        }
    pbd_frame_join_payload(frame);
    return frame;
}

void pbd_call_describe(pbd_call *call, const pbd_description *datasets, size_t count,
                       const Pbd__Reply *rest)
{
    pbd_error err;
    nng_msg *frame = pack_all(datasets, count, rest ? rest : &(Pbd__Reply)PBD__REPLY__INIT, &err);
    pbd_call_send(call, frame, &err);
}
