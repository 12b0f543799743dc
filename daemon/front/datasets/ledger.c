#include "front/datasets/ledger.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "front/datasets/residence.h"
#include "jobs/job.h"
#include "proto/frame.h"
#include "store/records.h"
#include "store/segment.h"

#include <sodium.h>
#include <stdlib.h>
#include <uv.h>

/* Once its logs weigh this much more than a dataset, the next update writes it whole. */
enum { SPARE_LOG_BYTES = 4 * PBD_MIB };
enum { MOST_CHANGES = PBD_MAX_INPUTS + 3 * PBD_MAX_RESULTS };

typedef struct {
    pbd_dataset *dataset;
    const Pbd__Filed *written;
    Pbd__Contents *contents; /* with that layer */
    int keepers;             /* gained */
} change;

static change changes[MOST_CHANGES];
static struct {
    pbd_dataset *dataset;
    const char *name;
} namings[PBD_MAX_RESULTS];
static int change_count, naming_count;

uint64_t pbd_ledger_new_ids(void)
{
    static uint64_t next;
    if (!next)
        randombytes_buf(&next, sizeof next);
    return next += 2 * (PBD_MAX_INPUTS + PBD_MAX_RESULTS) * (uint64_t)pbd_cluster_workers();
}

static int64_t bytes_of(const Pbd__Layer *layer)
{
    int64_t bytes = 0;
    for (size_t file = 0; file < layer->n_lengths; file++)
        bytes += layer->lengths[file];
    return bytes;
}

static Pbd__Layer *last_layer(const Pbd__Contents *contents)
{
    return contents->layers[contents->n_layers - 1];
}

/* A file is extended only by the ranks that made it. Those of an earlier run may be alive still, on
 * a host that was cut off. */
Pbd__Filing *pbd_ledger_plan(pbd_filing_message *room, const pbd_dataset *dataset,
                             uint64_t first_id)
{
    const Pbd__Contents *contents = dataset->contents;
    pbd__filing__init(&room->filing);
    pbd__layer__init(&room->log);
    room->filing.whole = first_id;
    room->log.id = first_id + (uint64_t)pbd_cluster_workers();
    int64_t bytes = 0;
    for (size_t l = 0; contents && l < contents->n_layers; l++)
        bytes += bytes_of(contents->layers[l]);
    if (contents && contents->n_layers < PBD_MOST_LAYERS &&
        bytes < 2 * contents->whole_bytes + SPARE_LOG_BYTES)
        room->filing.log = dataset->extensible ? last_layer(contents) : &room->log;
    return &room->filing;
}

static void on_unlinked(uv_fs_t *request)
{
    uv_fs_req_cleanup(request);
    free(request);
}

void pbd_ledger_unlink(uint64_t id, size_t files)
{
    pbd_path home;
    for (size_t file = 0; file < files && pbd_home(&home, &(pbd_error){0}); file++) {
        uv_fs_t *request = malloc(sizeof *request);
        if (request && uv_fs_unlink(uv_default_loop(), request,
                                    pbd_segment_path(&home, id + file).text, on_unlinked) != 0)
            free(request);
    }
}

static void unlink_all(const Pbd__Contents *contents)
{
    for (size_t l = 0; contents && l < contents->n_layers; l++)
        pbd_ledger_unlink(contents->layers[l]->id, contents->layers[l]->n_lengths);
}

void pbd_ledger_forget(pbd_dataset *dataset)
{
    if (dataset->keepers == 0)
        unlink_all(dataset->contents);
    pbd_message_free(dataset->contents);
}

static change *change_of(pbd_dataset *dataset)
{
    for (int i = 0; i < change_count; i++)
        if (changes[i].dataset == dataset)
            return &changes[i];
    changes[change_count] = (change){.dataset = pbd_dataset_retain(dataset)};
    return &changes[change_count++];
}

void pbd_ledger_file(pbd_dataset *dataset, const Pbd__Filed *written)
{
    change_of(dataset)->written = written;
}

static bool is_filed(pbd_dataset *dataset)
{
    return dataset && (dataset->number || change_of(dataset)->written);
}

void pbd_ledger_keep(pbd_dataset *dataset, int keepers)
{
    change_of(dataset)->keepers += keepers;
}

void pbd_ledger_name(pbd_dataset *dataset, const char *name)
{
    pbd_dataset *former = pbd_catalogue_get(name);
    namings[naming_count].dataset = dataset;
    namings[naming_count++].name = name;
    if (former && former->keepers > 0)
        pbd_ledger_keep(former, -1);
    if (is_filed(dataset))
        pbd_ledger_keep(dataset, 1);
}

static bool extends_last(const change *self)
{
    return self->dataset->contents &&
           last_layer(self->dataset->contents)->id == self->written->layer->id;
}

static Pbd__Contents *contents_after(const change *self, pbd_error *err)
{
    static Pbd__Contents__Holding holdings[PBD_MAX_PARTS], *pointers[PBD_MAX_PARTS];
    const pbd_dataset *dataset = self->dataset;
    Pbd__Layer *layers[PBD_MOST_LAYERS + 1];
    Pbd__Contents contents = PBD__CONTENTS__INIT;
    contents.layers = layers;
    for (; !self->written->whole &&
           contents.n_layers < dataset->contents->n_layers - extends_last(self);
         contents.n_layers++)
        layers[contents.n_layers] = dataset->contents->layers[contents.n_layers];
    layers[contents.n_layers++] = self->written->layer;
    contents.whole_bytes =
        self->written->whole ? bytes_of(self->written->layer) : dataset->contents->whole_bytes;
    contents.fill = dataset->sparsity.fill;
    contents.holdings = pointers;
    for (int p = 0; p < dataset->sparsity.parts; p++) {
        pbd__contents__holding__init(pointers[contents.n_holdings++] = &holdings[p]);
        holdings[p].storage = (uint32_t)dataset->holdings[p].storage;
        holdings[p].stored = dataset->holdings[p].stored;
        holdings[p].bytes = dataset->holdings[p].bytes;
    }
    return pbd_message_copy(&contents.base, err);
}

uint64_t pbd_ledger_number(pbd_dataset *dataset)
{
    const Pbd__Filed *written = dataset->number ? NULL : change_of(dataset)->written;
    return written ? written->layer->id : dataset->number;
}

static void record_change(const change *self)
{
    pbd_dataset *dataset = self->dataset;
    pbd_number_key key = pbd_key_of(pbd_ledger_number(dataset));
    bool was_kept = dataset->keepers > 0, is_kept = dataset->keepers + self->keepers > 0;
    if (was_kept && !is_kept) {
        pbd_records_delete(key.text, &pbd__description__descriptor);
        pbd_records_delete(key.text, &pbd__contents__descriptor);
    }
    if (is_kept && !was_kept) {
        pbd_array_message room;
        Pbd__Description description = PBD__DESCRIPTION__INIT;
        description.array = pbd_array_encode(&room, &dataset->array);
        description.parts = (uint32_t)dataset->sparsity.parts;
        pbd_records_put(key.text, &description.base, 0);
    }
    if (is_kept && (self->contents || !was_kept))
        pbd_records_put(key.text, &(self->contents ? self->contents : dataset->contents)->base, 0);
}

static void record_naming(pbd_dataset *dataset, const char *name)
{
    Pbd__Name record = PBD__NAME__INIT;
    if (!dataset) {
        pbd_records_delete(name, &pbd__name__descriptor);
        return;
    }
    record.number = pbd_ledger_number(dataset);
    pbd_records_put(name, &record.base, 0);
}

static void take_effect(const change *self)
{
    pbd_dataset *dataset = self->dataset;
    dataset->keepers += self->keepers;
    if (!self->written)
        return;
    if (self->written->whole)
        unlink_all(dataset->contents);
    pbd_message_free(dataset->contents);
    dataset->number = pbd_ledger_number(dataset);
    dataset->contents = self->contents;
    dataset->extensible = true;
    pbd_residence_touch(dataset);
}

/* The workers may hold an update that the disk does not, so they must load the dataset again. */
static void undo(const change *self)
{
    if (!self->written)
        return;
    if (!extends_last(self))
        pbd_ledger_unlink(self->written->layer->id, self->written->layer->n_lengths);
    pbd_message_free(self->contents);
    if (self->dataset->contents && self->dataset->updating)
        pbd_residence_unload(self->dataset);
}

static bool write_records(void (*record)(void *), void *context, bool durable, pbd_error *err)
{
    for (change *next = changes; next < changes + change_count; next++) {
        if (next->written && !(next->contents = contents_after(next, err)))
            return false;
        durable |= next->keepers != 0 || next->dataset->keepers > 0;
    }
    pbd_records_begin(durable);
    for (int i = 0; i < change_count; i++)
        record_change(&changes[i]);
    for (int i = 0; i < naming_count; i++)
        record_naming(namings[i].dataset, namings[i].name);
    if (record)
        record(context);
    return pbd_records_commit(err);
}

static bool only_frees(void)
{
    bool frees = false, adds = false;
    for (int i = 0; i < change_count; i++) {
        frees |= changes[i].keepers < 0;
        adds |= changes[i].keepers > 0 || changes[i].written;
    }
    return !adds && (frees || (naming_count > 0 && !namings->dataset));
}

bool pbd_ledger_commit(void (*record)(void *context), void *context, bool durable, pbd_error *err)
{
    bool ok = write_records(record, context, durable, err);
    if (!ok && only_frees()) {
        pbd_records_use_reserve();
        ok = write_records(record, context, durable, err);
    }
    for (int i = 0; i < change_count; i++)
        (ok ? take_effect : undo)(&changes[i]);
    for (int i = 0; ok && i < naming_count; i++)
        pbd_catalogue_set(namings[i].name, namings[i].dataset);
    while (change_count > 0)
        pbd_dataset_release(changes[--change_count].dataset);
    naming_count = 0;
    return ok;
}

bool pbd_ledger_was_scratch(const char *name)
{
    Pbd__Name *record = pbd_records_get(name, &pbd__name__descriptor, &(pbd_error){0});
    pbd_message_free(record);
    return record != NULL;
}
