/* The life of a dataset on the front end. It is reference-counted, and keeps the budget charged for
 * what it holds here and on the workers. The last release frees its parts, and deletes its files
 * unless something keeps it. */
#include "front/datasets/dataset.h"

#include "base/arithmetic.h"
#include "base/index.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "front/datasets/persist.h"
#include "front/memory/shared_labels.h"
#include "front/memory/spill.h"
#include "front/orders/dispatch.h"
#include "proto/frame.h"

#include <assert.h>
#include <sodium.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static uint64_t last_id, reshapings;
static size_t count;
static pbd_index numbers; /* each item is the `number` of a dataset */

static int64_t description_size(const pbd_array *array, int parts)
{
    return pbd_array_label_bytes(array) +
           (int64_t)(sizeof(pbd_front_dataset) + (size_t)parts * sizeof(pbd_partition_stats));
}

int64_t pbd_dataset_size(const pbd_array *array, int parts)
{
    return pbd_plus(parts ? 0 : pbd_array_bytes(array), description_size(array, parts));
}

/* The memory of its elements on the workers. `holdings` is NULL for an empty sparse dataset. */
static pbd_demand elements_demand(const pbd_array *array, int parts,
                                  const pbd_partition_stats *holdings)
{
    enum { ON_A_WORKER = 320 }; /* its entry in the index, and its vector */
    const pbd_cut cut = pbd_cut_array(array, pbd_cluster_workers());
    const int pieces = parts ? parts : cut.parts;
    pbd_demand demand = {.overhead = pieces * (int64_t)sizeof(pbd_partition) +
                                     pbd_min(pieces, pbd_cluster_workers()) * ON_A_WORKER};
    int64_t least = parts || pieces < pbd_cluster_workers() ? 0 : INT64_MAX;
    for (int p = 0; p < pieces && (!parts || holdings); p++) {
        pbd_range range = parts ? (pbd_range){0} : pbd_cut_range(&cut, p);
        int64_t bytes = parts ? holdings[p].bytes
                              : pbd_times(range.end - range.begin, pbd_type_size(array->type));
        demand.bytes = pbd_plus(demand.bytes, bytes);
        demand.overhead += pbd_buffer_footprint(bytes) - bytes;
        least = pbd_min(least, bytes);
    }
    demand.reuses = pbd_buffer_is_large(least) ? pbd_buffer_footprint(least) : 0;
    return demand;
}

pbd_demand pbd_dataset_demand(const pbd_array *array, int parts)
{
    int64_t size = pbd_dataset_size(array, parts);
    /* A shape too large to cut fits no budget. */
    pbd_demand demand =
        size < INT64_MAX / 2 ? elements_demand(array, parts, NULL) : (pbd_demand){0};
    demand.bytes = size;
    return demand;
}

pbd_demand pbd_dataset_load_demand(const pbd_front_dataset *dataset)
{
    return elements_demand(&dataset->array, dataset->sparsity.parts, dataset->holdings);
}

/* Charges for its elements as they are now, or for none. */
static void set_resident(pbd_front_dataset *dataset, bool resident)
{
    pbd_demand now = resident ? pbd_dataset_load_demand(dataset) : (pbd_demand){0};
    pbd_budget_charge(now.bytes - dataset->bytes, now.overhead - dataset->overhead);
    dataset->bytes = now.bytes;
    dataset->overhead = now.overhead;
}

static pbd_front_dataset *describe_new(const pbd_array *array, int parts, pbd_error *err)
{
    pbd_front_dataset *dataset =
        pbd_new(1, sizeof *dataset + (size_t)parts * sizeof(pbd_partition_stats), err);
    if (!dataset || !pbd_labels_share(&dataset->array, array, err)) {
        free(dataset);
        return NULL;
    }
    dataset->id = ++last_id;
    dataset->elements_lru.dataset = dataset->labels_lru.dataset = dataset;
    dataset->cut = pbd_cut_array(array, pbd_cluster_workers());
    dataset->sparsity.parts = parts;
    pbd_budget_charge_description(description_size(array, parts));
    count++;
    return pbd_dataset_retain(dataset);
}

pbd_front_dataset *pbd_dataset_new(const pbd_array *array, int parts, pbd_error *err)
{
    pbd_front_dataset *dataset = describe_new(array, parts, err);
    if (dataset)
        set_resident(dataset, true);
    return dataset;
}

void pbd_dataset_recount(pbd_front_dataset *dataset, const Pbd__Report__Occupancy *occupancy)
{
    memcpy(dataset->holdings, occupancy->holdings.data, occupancy->holdings.len);
    dataset->sparsity.fill = occupancy->fill;
    dataset->sparsity.chunk = occupancy->chunk;
    dataset->sparsity.stored = 0;
    for (int p = 0; p < dataset->sparsity.parts; p++)
        dataset->sparsity.stored += dataset->holdings[p].stored;
    set_resident(dataset, true);
}

pbd_front_dataset *pbd_dataset_snapshot(pbd_front_dataset *dataset, pbd_error *err)
{
    if (dataset->is_snapshot || dataset->snapshot)
        return pbd_dataset_retain(dataset->is_snapshot ? dataset : dataset->snapshot);
    if (dataset->sparsity.parts) {
        pbd_error_set(err, PBD_INVALID, "a sparse dataset has no snapshot: ask for its entries");
        return NULL;
    }
    pbd_array bare = pbd_array_unlabelled(&dataset->array);
    pbd_front_dataset *snapshot = describe_new(&bare, 0, err);
    if (snapshot) {
        snapshot->is_snapshot = true;
        snapshot->origin = pbd_dataset_retain(dataset);
    }
    return dataset->snapshot = snapshot;
}

void pbd_snapshot_detach(pbd_front_dataset *snapshot)
{
    snapshot->origin->snapshot = NULL;
    pbd_datasets_release(&snapshot->origin, 1);
}

bool pbd_dataset_relabel(pbd_front_dataset *dataset, const pbd_array *labelled, pbd_error *err)
{
    int64_t growth = pbd_array_label_bytes(labelled) - pbd_array_label_bytes(&dataset->array);
    pbd_array copy;
    if (!pbd_budget_check("the text of the labels", (pbd_demand){.bytes = growth}, 0, err) ||
        !pbd_labels_share(&copy, labelled, err))
        return false;
    pbd_budget_charge_description(growth);
    pbd_labels_let_go(&dataset->array);
    dataset->array = copy;
    return true;
}

typedef struct pbd_retired_labels {
    pbd_array array;
    bool spilled;
    struct pbd_retired_labels *older;
} pbd_retired_labels;

/* The commit is made by now, so the way to be rid of a failure is to start again. */
void pbd_dataset_retire_labels(pbd_front_dataset *dataset)
{
    pbd_retired_labels *retired = malloc(sizeof *retired);
    if (!retired)
        abort();
    *retired = (pbd_retired_labels){dataset->array, dataset->spilled, dataset->retired};
    dataset->retired = retired;
    dataset->array = pbd_array_unlabelled(&dataset->array);
    dataset->spilled = false;
}

void pbd_dataset_give_back(pbd_front_dataset *dataset)
{
    dataset->borrowers--;
    for (pbd_retired_labels *retired; dataset->borrowers == 0 && (retired = dataset->retired);) {
        dataset->retired = retired->older;
        if (!retired->spilled)
            pbd_budget_charge_description(-pbd_array_label_bytes(&retired->array));
        (retired->spilled ? pbd_spill_free : pbd_labels_let_go)(&retired->array);
        free(retired);
    }
}

static void reshape(pbd_front_dataset *dataset, const pbd_array *array)
{
    dataset->reshaped_at = ++reshapings;
    if (array->order != dataset->array.order)
        dataset->reordered_at = reshapings;
    dataset->cut = pbd_cut_array(array, pbd_cluster_workers());
}

/* A snapshot that was taken during the update is read through the dataset as it is after that. */
void pbd_dataset_redescribe(pbd_front_dataset *dataset, const pbd_array *array, bool reshapes)
{
    pbd_budget_charge_description(pbd_array_label_bytes(array) -
                                  pbd_array_label_bytes(&dataset->array));
    if (reshapes && dataset->snapshot) {
        reshape(dataset->snapshot, array);
        dataset->snapshot->array = pbd_array_unlabelled(array);
    }
    if (reshapes) {
        reshape(dataset, array);
        pbd_budget_charge(-dataset->cached_index, 0);
        dataset->cached_index = 0;
    }
    dataset->array = *array;
    set_resident(dataset, true);
}

uint64_t pbd_dataset_reshapings(void)
{
    return reshapings;
}

bool pbd_dataset_extends_labels(const pbd_front_dataset *dataset)
{
    return dataset->contents && dataset->contents->labels &&
           pbd_persist_is_of_this_run(dataset->contents->labels->id);
}

bool pbd_dataset_allow_cached_index(pbd_front_dataset *dataset, int64_t bytes, int64_t scratch)
{
    int64_t growth = bytes - dataset->cached_index;
    if (growth > 0 && pbd_budget_used() + scratch + growth <= pbd_budget_limit() / 4 * 3) {
        pbd_budget_charge(growth, 0);
        dataset->cached_index = bytes;
    }
    return dataset->cached_index >= bytes;
}

pbd_front_dataset *pbd_dataset_retain(pbd_front_dataset *dataset)
{
    dataset->references++;
    return dataset;
}

void pbd_dataset_drop_parts(pbd_front_dataset *dataset)
{
    /* The workers may have applied an append that the dataset does not know of. */
    int parts = dataset->next ? pbd_cluster_workers() : dataset->sparsity.parts;
    pbd_dispatch_release(dataset->id,
                         parts ? (int)pbd_min(parts, pbd_cluster_workers()) : dataset->cut.parts);
}

void pbd_dataset_hand_over(pbd_front_dataset *dataset)
{
    set_resident(dataset, false);
}

void pbd_dataset_discard(pbd_front_dataset *dataset)
{
    if (!dataset->absent)
        pbd_dataset_drop_parts(dataset);
    dataset->absent = true;
    set_resident(dataset, false);
}

void pbd_dataset_revert(pbd_front_dataset *dataset)
{
    dataset->absent = true;
    set_resident(dataset, false);
    pbd_budget_charge(-dataset->cached_index, 0);
    dataset->cached_index = dataset->sparsity.stored = 0;
    dataset->sparsity.fill = dataset->contents->fill;
    dataset->sparsity.chunk = dataset->contents->chunk;
    for (int p = 0; p < dataset->sparsity.parts; p++) {
        const Pbd__Contents__Holding *held = dataset->contents->holdings[p];
        dataset->holdings[p] = (pbd_partition_stats){held->storage, held->stored, held->bytes};
        dataset->sparsity.stored += held->stored;
    }
}

void pbd_dataset_mark_resident(pbd_front_dataset *dataset)
{
    dataset->absent = false;
    set_resident(dataset, true);
}

void pbd_dataset_spill(pbd_front_dataset *dataset)
{
    int64_t bytes = pbd_array_label_bytes(&dataset->array);
    assert(dataset->borrowers == 0);
    pbd_lru_remove(&dataset->labels_lru);
    dataset->label_room = 0;
    if (bytes > 0 && (dataset->spilled = pbd_spill_labels(&dataset->array)))
        pbd_budget_charge_description(-bytes);
}

void pbd_dataset_set_number(pbd_front_dataset *dataset, uint64_t number)
{
    dataset->number = number;
    if (!pbd_index_add(&numbers, &dataset->number, &(pbd_error){0}))
        abort();
}

pbd_front_dataset *pbd_dataset_with_number(uint64_t number)
{
    char *field = pbd_index_find(&numbers, number);
    return field ? (pbd_front_dataset *)(field - offsetof(pbd_front_dataset, number)) : NULL;
}

uint64_t pbd_dataset_serial(const pbd_front_dataset *dataset)
{
    static uint64_t this_run;
    if (!this_run)
        randombytes_buf(&this_run, sizeof this_run);
    return dataset->number ? dataset->number : this_run + dataset->id;
}

bool pbd_dataset_check(const pbd_front_dataset *dataset, pbd_error *err)
{
    return !dataset->fault || pbd_fail(err, PBD_INVALID, "%s", dataset->fault);
}

void pbd_dataset_release(pbd_front_dataset *dataset)
{
    if (!dataset || --dataset->references > 0)
        return;
    assert(dataset->references == 0 && dataset->users == 0 && dataset->borrowers == 0);
    if (dataset->origin)
        pbd_snapshot_detach(dataset);
    else if (!dataset->absent)
        pbd_dataset_drop_parts(dataset);
    pbd_lru_remove(&dataset->elements_lru);
    pbd_lru_remove(&dataset->labels_lru);
    if (dataset->number)
        pbd_index_take(&numbers, dataset->number);
    if (dataset->contents && dataset->keepers == 0)
        pbd_persist_delete(dataset->contents, dataset->number);
    pbd_message_free(dataset->contents);
    if (dataset->spilled)
        pbd_spill_free(&dataset->array);
    pbd_budget_charge(-dataset->bytes - dataset->cached_index, -dataset->overhead);
    pbd_budget_charge_description(-description_size(&dataset->array, dataset->sparsity.parts));
    count--;
    pbd_labels_let_go(&dataset->array);
    free(dataset->fault);
    free(dataset->upload);
    free(dataset);
}

void pbd_datasets_release(pbd_front_dataset **datasets, int how_many)
{
    for (int i = 0; i < how_many; i++) {
        pbd_dataset_release(datasets[i]);
        datasets[i] = NULL;
    }
}

Pbd__Sparsity pbd_sparsity_encode(pbd_sparsity sparsity)
{
    return (Pbd__Sparsity){PBD_HEADER(sparsity), .parts = (uint32_t)sparsity.parts,
                           .fill = sparsity.fill, .stored = sparsity.stored,
                           .chunk = sparsity.chunk};
}

Pbd__Resident *pbd_resident_encode(pbd_resident_message *room, uint64_t id, const pbd_array *array,
                                   pbd_sparsity sparsity)
{
    pbd_array bare = pbd_array_unlabelled(array);
    pbd__resident__init(&room->resident);
    room->resident.id = id;
    room->resident.array = pbd_array_encode(&room->array, &bare);
    room->sparse = pbd_sparsity_encode(sparsity);
    room->resident.sparse = sparsity.parts ? &room->sparse : NULL;
    return &room->resident;
}

size_t pbd_dataset_count(void)
{
    return count;
}
