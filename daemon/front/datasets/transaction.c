/* A commit has four steps, and users' data depends on their order. It prepares the second slot of
 * each manifest; commits the records, which is the point of no return; writes the head; and then
 * confirms the first slots and changes what is in memory. A failure in the first two is undone. */
#include "front/datasets/transaction.h"

#include "front/datasets/background.h"
#include "front/datasets/persist.h"
#include "front/datasets/recovery.h"
#include "front/datasets/residence.h"
#include "front/datasets/revision.h"
#include "host/home.h"
#include "host/log.h"
#include "jobs/api/job.h"
#include "proto/frame.h"
#include "store/head.h"
#include "store/labels.h"
#include "store/records.h"

#include <assert.h>
#include <time.h>

enum { MOST_CHANGES = PBD_MAX_INPUTS + 3 * PBD_MAX_RESULTS };
_Static_assert((int)PBD_MOST_RECOVERED <= MOST_CHANGES, "a recovery is one commit");

/* Longer labels get a file from the start. A Description is written three times: to the manifest,
 * to the catalogue's log, and to the catalogue. */
enum { MOST_DESCRIBED_LABELS = PBD_MIB };

/* The catalogue remembers a removal until the manifest surely does. */
enum { REMOVAL_SECONDS = 15 * 60 };

typedef struct {
    pbd_front_dataset *dataset;
    const Pbd__Persisted *written;
    const char *name;        /* that it gets, or "" if it loses one; NULL for neither */
    int keepers;             /* gained */
    Pbd__Contents *contents; /* after the commit, if they change */
    bool prepared;           /* its manifest has those */
    bool revised;
    uint64_t label_file; /* the id of a new one, or 0 */
} change;

static change changes[MOST_CHANGES];
static struct {
    pbd_front_dataset *dataset;
    const char *name;
} namings[PBD_MAX_RESULTS];
static struct {
    pbd_manifest *manifest; /* NULL for none */
    const Pbd__Description *description;
    Pbd__Contents *contents;
    bool prepared;
} attached;
static int change_count, naming_count;

static change *change_of(pbd_front_dataset *dataset)
{
    for (int i = 0; i < change_count; i++)
        if (changes[i].dataset == dataset)
            return &changes[i];
    assert(change_count < MOST_CHANGES);
    changes[change_count] = (change){.dataset = pbd_dataset_retain(dataset)};
    return &changes[change_count++];
}

void pbd_transaction_persist(pbd_front_dataset *dataset, const Pbd__Persisted *written)
{
    change_of(dataset)->written = written;
}

void pbd_transaction_revise(pbd_front_dataset *dataset)
{
    change_of(dataset)->revised = true;
}

static bool is_persisted(pbd_front_dataset *dataset)
{
    return dataset && (dataset->number || change_of(dataset)->written);
}

void pbd_transaction_keep(pbd_front_dataset *dataset, int keepers)
{
    change_of(dataset)->keepers += keepers;
}

void pbd_transaction_note_job(pbd_front_dataset *dataset, uint64_t job, uint32_t result)
{
    /* A result that another job takes as an input is still that result. */
    if (result || !dataset->result) {
        dataset->job = job;
        dataset->result = result;
    }
}

void pbd_transaction_attach(pbd_manifest *manifest, const Pbd__Description *description,
                            Pbd__Contents *contents)
{
    attached.manifest = manifest;
    attached.description = description;
    attached.contents = contents;
    attached.prepared = false;
}

void pbd_transaction_recover(pbd_front_dataset *dataset)
{
    change_of(dataset)->name = dataset->name;
}

void pbd_transaction_name(pbd_front_dataset *dataset, const char *name)
{
    pbd_front_dataset *former = pbd_catalogue_get(name);
    assert(naming_count < PBD_MAX_RESULTS);
    namings[naming_count].dataset = dataset;
    namings[naming_count++].name = name;
    if (former && former->keepers > 0) {
        pbd_transaction_keep(former, -1);
        change_of(former)->name = "";
    }
    if (is_persisted(dataset)) {
        pbd_transaction_keep(dataset, 1);
        change_of(dataset)->name = name;
    }
}

static bool was_kept(const change *self)
{
    return self->dataset->keepers > 0;
}

static bool is_kept(const change *self)
{
    return self->dataset->keepers + self->keepers > 0;
}

/* Whether the catalogue and the manifest get new contents. */
static bool is_recorded(const change *self)
{
    return self->contents && (was_kept(self) || is_kept(self));
}

static bool extends_last(const change *self)
{
    return self->dataset->contents &&
           pbd_last_layer(self->dataset->contents)->id == self->written->layer->id;
}

/* `contents` borrows from the dataset, and from static memory. */
static void add_layer(const change *self, Pbd__Contents *contents)
{
    static Pbd__Contents__Holding holdings[PBD_MAX_PARTS], *pointers[PBD_MAX_PARTS];
    static Pbd__Layer *layers[PBD_MOST_LAYERS + 1];
    const pbd_front_dataset *dataset = self->dataset;
    size_t kept = self->written->whole ? 0 : contents->n_layers - extends_last(self);
    for (size_t l = 0; l < kept; l++)
        layers[l] = contents->layers[l];
    layers[kept] = self->written->layer;
    if (self->written->whole) {
        contents->superseded = contents->layers;
        contents->n_superseded = contents->n_layers;
        contents->whole_bytes = pbd_layer_bytes(self->written->layer);
    }
    contents->layers = layers;
    contents->n_layers = kept + 1;
    contents->fill = dataset->sparsity.fill;
    contents->chunk = dataset->sparsity.chunk;
    contents->holdings = pointers;
    contents->n_holdings = (size_t)dataset->sparsity.parts;
    for (int p = 0; p < dataset->sparsity.parts; p++) {
        pbd__contents__holding__init(pointers[p] = &holdings[p]);
        holdings[p].storage = (uint32_t)dataset->holdings[p].storage;
        holdings[p].stored = dataset->holdings[p].stored;
        holdings[p].bytes = dataset->holdings[p].bytes;
    }
}

/* The files that the commit replaces: layers, or labels, or both. */
static bool supersedes(const change *self)
{
    return (self->written && self->written->whole) ||
           (self->label_file && self->dataset->contents->labels);
}

static void supersede_labels(const change *self, Pbd__Contents *contents)
{
    static Pbd__Layer *replaced[PBD_MOST_LAYERS + 1];
    size_t count = 0;
    for (; self->written && self->written->whole && count < contents->n_superseded; count++)
        replaced[count] = contents->superseded[count];
    replaced[count] = contents->labels;
    contents->superseded = replaced;
    contents->n_superseded = count + 1;
}

/* Writes the labels of an array to the end of the file of labels, or to a new one. */
static bool write_labels(change *self, Pbd__Contents *contents, const pbd_array *array,
                         bool extends, pbd_error *err)
{
    static Pbd__Layer file;
    static int64_t length;
    self->label_file = extends ? 0 : pbd_persist_new_ids();
    length = extends ? *contents->labels->lengths : 0;
    file = (Pbd__Layer){PBD_HEADER(layer), .id = extends ? contents->labels->id : self->label_file,
                        .n_lengths = 1, .lengths = &length};
    if (!extends && contents->labels)
        supersede_labels(self, contents);
    contents->labels = &file;
    return pbd_labels_append(pbd_daemon_home(), &file, array, err);
}

/* The labels of new rows are appended to the file of labels. Any other change makes a new one. */
static bool revise_labels(change *self, Pbd__Contents *contents, pbd_error *err)
{
    const pbd_next_description *next = self->dataset->next;
    const bool extends =
        !next->relabels && contents->labels && pbd_dataset_extends_labels(self->dataset);
    pbd_array appended = pbd_array_unlabelled(&next->array);
    appended.dims[0].labels = next->appended;
    return write_labels(self, contents, extends ? &appended : &next->array, extends, err);
}

/* `contents` borrows from static memory. Dense rows are no reason to compact the log. */
static bool revise(change *self, Pbd__Contents *contents, pbd_error *err)
{
    static pbd_array_message room;
    const pbd_front_dataset *dataset = self->dataset;
    const pbd_next_description *next = dataset->next;
    const pbd_array bare = pbd_array_unlabelled(&next->array);
    if (next->reshapes)
        contents->shape = pbd_array_encode(&room, &bare);
    if (next->reshapes && !self->written->whole && !dataset->sparsity.parts)
        contents->whole_bytes += pbd_array_bytes(&bare) - pbd_array_bytes(&dataset->array);
    return (!next->relabels && !next->appended.size) || revise_labels(self, contents, err);
}

static void set_keeper(Pbd__Contents *contents, const pbd_front_dataset *dataset, const char *name)
{
    contents->name = (char *)name;
    contents->job = *name ? 0 : dataset->job;
    contents->result = *name ? 0 : dataset->result;
}

/* Makes the contents that the dataset will have after the commit, if they change. */
static bool compose(change *self, uint64_t stamp, pbd_error *err)
{
    const pbd_front_dataset *dataset = self->dataset;
    if (!self->written &&
        !(dataset->contents && (self->name || self->revised || was_kept(self) != is_kept(self))))
        return true;
    Pbd__Contents contents = PBD__CONTENTS__INIT;
    if (dataset->contents)
        contents = *dataset->contents;
    if (self->written)
        add_layer(self, &contents);
    if (self->revised && !revise(self, &contents, err))
        return false;
    if (!dataset->contents && !contents.labels &&
        pbd_array_label_bytes(&dataset->array) > MOST_DESCRIBED_LABELS &&
        !write_labels(self, &contents, &dataset->array, false, err))
        return false;
    set_keeper(&contents, dataset, self->name ? self->name : dataset->name);
    contents.stamp = stamp;
    contents.removed = !is_kept(self);
    return (self->contents = pbd_message_copy(&contents.base, err)) != NULL;
}

uint64_t pbd_transaction_number(pbd_front_dataset *dataset)
{
    const Pbd__Persisted *written = dataset->number ? NULL : change_of(dataset)->written;
    return written ? written->layer->id : dataset->number;
}

/* It leaves out labels that are in a file whether or not the commit of `next` succeeds. */
static Pbd__Description describe(const pbd_front_dataset *dataset, const Pbd__Contents *next,
                                 pbd_array_message *room)
{
    const bool has_file = (dataset->contents ? dataset->contents : next)->labels != NULL;
    const pbd_array array = has_file ? pbd_array_unlabelled(&dataset->array) : dataset->array;
    Pbd__Description description = {PBD_HEADER(description),
                                    .array = pbd_array_encode(room, &array),
                                    .parts = (uint32_t)dataset->sparsity.parts};
    return description;
}

static bool prepare_manifest(pbd_front_dataset *dataset, uint64_t number,
                             const Pbd__Contents *contents, pbd_error *err)
{
    pbd_array_message room;
    Pbd__Description description = describe(dataset, contents, &room);
    return pbd_manifest_prepare(&dataset->manifest, pbd_daemon_home(), number, &description,
                                contents, err);
}

static bool confirm_manifest(const pbd_manifest *manifest, uint64_t number,
                             const Pbd__Contents *contents, pbd_error *err)
{
    pbd_background_sync(number);
    return pbd_manifest_confirm(manifest, pbd_daemon_home(), number, contents, err);
}

bool pbd_transaction_repair_manifest(pbd_front_dataset *dataset, pbd_error *err)
{
    Pbd__Contents contents = *dataset->contents;
    if (contents.stamp == 0 && !*contents.name)
        set_keeper(&contents, dataset, dataset->name);
    return prepare_manifest(dataset, dataset->number, &contents, err) &&
           confirm_manifest(&dataset->manifest, dataset->number, &contents, err);
}

static bool prepare_attached(pbd_error *err)
{
    return attached.prepared =
               pbd_manifest_prepare(attached.manifest, pbd_daemon_home(), attached.contents->job,
                                    attached.description, attached.contents, err);
}

bool pbd_transaction_repair_attached(pbd_error *err)
{
    bool ok = prepare_attached(err) &&
              confirm_manifest(attached.manifest, attached.contents->job, attached.contents, err);
    pbd_transaction_attach(NULL, NULL, NULL);
    return ok;
}

void pbd_transaction_erase(uint64_t number, const char *name)
{
    if (number) {
        pbd_records_delete(pbd_key_of(number).text, &pbd__description__descriptor);
        pbd_records_delete(pbd_key_of(number).text, &pbd__contents__descriptor);
    }
    if (name)
        pbd_records_delete(name, &pbd__name__descriptor);
}

static void record_naming(pbd_front_dataset *dataset, const char *name)
{
    if (dataset)
        pbd_records_put(
            name, &(Pbd__Name){PBD_HEADER(name), .number = pbd_transaction_number(dataset)}.base,
            0);
    else
        pbd_transaction_erase(0, name);
}

static bool needs_latest_format(const Pbd__Contents *contents)
{
    return contents->shape || contents->labels || contents->chunk;
}

static void record_change(const change *self)
{
    pbd_front_dataset *dataset = self->dataset;
    pbd_number_key key = pbd_key_of(pbd_transaction_number(dataset));
    if (was_kept(self) && !is_kept(self))
        pbd_transaction_erase(dataset->number, NULL);
    if (!is_recorded(self))
        return;
    if (is_kept(self) && needs_latest_format(self->contents))
        pbd_records_raise_format();
    if (is_kept(self) && (!was_kept(self) || dataset->unrecorded)) {
        pbd_array_message room;
        Pbd__Description description = describe(dataset, self->contents, &room);
        pbd_records_put(key.text, &description.base, 0);
    }
    if (dataset->unrecorded && *self->contents->name)
        record_naming(dataset, self->contents->name);
    pbd_records_put(key.text, &self->contents->base,
                    is_kept(self) ? 0 : time(NULL) + REMOVAL_SECONDS);
}

/* Step 4, for one dataset. */
static void take_effect(const change *self)
{
    pbd_front_dataset *dataset = self->dataset;
    pbd_error cause;
    dataset->keepers += self->keepers;
    assert(dataset->keepers >= 0);
    if (self->revised)
        pbd_revision_apply(dataset);
    if (!self->contents)
        return;
    if (supersedes(self) && self->contents->n_superseded > 0)
        pbd_background_delete(self->contents->superseded, self->contents->n_superseded, 0);
    if (!dataset->number)
        pbd_dataset_set_number(dataset, pbd_transaction_number(dataset));
    if (self->prepared &&
        !confirm_manifest(&dataset->manifest, dataset->number, self->contents, &cause))
        pbd_log("%s", cause.message);
    pbd_recovery_let_go(dataset);
    pbd_message_free(dataset->contents);
    dataset->contents = self->contents;
    if (!self->written)
        return;
    dataset->extensible = true;
    pbd_residence_touch(dataset);
}

/* The workers may hold an update that the disk does not, so they must load the dataset again. */
static void undo(const change *self)
{
    pbd_front_dataset *dataset = self->dataset;
    if (self->prepared && dataset->contents)
        prepare_manifest(dataset, dataset->number, dataset->contents, &(pbd_error){0});
    pbd_message_free(self->contents);
    pbd_persist_unlink(self->label_file, self->label_file != 0);
    if (!self->written)
        return;
    if (!extends_last(self))
        pbd_background_delete(&self->written->layer, 1,
                              dataset->contents ? 0 : self->written->layer->id);
    if (dataset->contents && dataset->updating)
        pbd_residence_unload(dataset);
}

typedef struct {
    void (*record)(void *state);
    void *state;
    uint64_t stamp;
    bool durable;
    bool adds; /* to what the store must keep, so a full disk may refuse it */
} commit;

/* Step 1. A manifest that cannot be written fails only a commit that adds something, so that
 * removals work on a full disk. */
static bool prepare(commit *self, pbd_error *err)
{
    for (change *next = changes; next < changes + change_count; next++) {
        if (!compose(next, self->stamp, err))
            return false;
        self->durable |= next->keepers != 0 || was_kept(next);
        self->adds |= is_kept(next) && (next->written || next->revised || !was_kept(next));
    }
    for (change *next = changes; next < changes + change_count; next++)
        if (is_recorded(next)) {
            next->prepared = prepare_manifest(next->dataset, pbd_transaction_number(next->dataset),
                                              next->contents, err);
            if (!next->prepared && self->adds)
                return false;
        }
    if (!attached.manifest)
        return true;
    attached.contents->stamp = self->stamp;
    return prepare_attached(err) || !self->adds;
}

static bool write_records(const commit *self, pbd_error *err)
{
    for (int i = 0; i < change_count; i++)
        record_change(&changes[i]);
    for (int i = 0; i < naming_count; i++)
        record_naming(namings[i].dataset, namings[i].name);
    if (self->record)
        self->record(self->state);
    if (self->durable)
        pbd_records_put_head(self->stamp);
    return pbd_records_commit(err);
}

/* Step 2. The records go to the catalogue, or else to the reserve. If neither has room, scratch
 * work goes on, and the head notes that outcomes are missing. */
static bool write_somewhere(const commit *self, pbd_error *err)
{
    pbd_records_begin(self->durable);
    if (write_records(self, err))
        return true;
    if (self->adds)
        return false;
    pbd_records_begin_in_reserve(self->durable);
    if (write_records(self, &(pbd_error){0}))
        return true;
    if (!self->durable)
        pbd_head_forget(self->stamp);
    return !self->durable;
}

bool pbd_transaction_commit(void (*record)(void *state), void *state, pbd_records_weight weight,
                            pbd_error *err)
{
    commit self = {record, state, pbd_stamp_new(), .durable = weight != PBD_RECORDS_INCIDENTAL,
                   .adds = weight == PBD_RECORDS_DURABLE};
    pbd_error failure;
    bool ok = prepare(&self, &failure) && write_somewhere(&self, &failure);
    if (!ok)
        *err = failure;
    /* Step 3. This one write tells that all the prepared manifests count. */
    if (ok && self.durable) {
        pbd_head()->stamp = self.stamp;
        pbd_head_write();
    }
    if (ok && attached.prepared &&
        !confirm_manifest(attached.manifest, attached.contents->job, attached.contents, &failure))
        pbd_log("%s", failure.message);
    pbd_transaction_attach(NULL, NULL, NULL);
    for (int i = 0; i < change_count; i++)
        (ok ? take_effect : undo)(&changes[i]);
    for (int i = 0; ok && i < naming_count; i++)
        pbd_catalogue_set(namings[i].name, namings[i].dataset);
    while (change_count > 0)
        pbd_dataset_release(changes[--change_count].dataset);
    naming_count = 0;
    return ok;
}
