#include "front/datasets/restore.h"

#include "base/index.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "front/datasets/ledger.h"
#include "front/queue/detached.h"
#include "front/queue/outcomes.h"
#include "host/log.h"
#include "proto/frame.h"
#include "store/records.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { REMEMBER_LOST_SECONDS = 7 * 24 * 3600 };

typedef struct {
    uint64_t key;
    pbd_dataset *dataset;
} entry;

static pbd_index datasets, files;
static bool any_damaged;

static bool note(pbd_index *index, uint64_t key, pbd_dataset *dataset, pbd_error *err)
{
    entry *made = pbd_new(1, sizeof *made, err);
    if (made)
        *made = (entry){key, pbd_dataset_retain(dataset)};
    return made && pbd_index_add(index, made, err);
}

static void free_entry(void *item)
{
    pbd_dataset_release(((entry *)item)->dataset);
    free(item);
}

static bool check_contents(const Pbd__Contents *contents, uint32_t parts, pbd_error *err)
{
    bool ok = parts <= PBD_MAX_PARTS && contents->n_holdings == parts && contents->n_layers > 0 &&
              contents->n_layers <= PBD_MOST_LAYERS;
    for (size_t p = 0; ok && p < parts; p++)
        ok = contents->holdings[p]->storage >= PBD_DENSE &&
             contents->holdings[p]->storage <= PBD_SORTED;
    return ok || pbd_fail(err, PBD_INVALID, "the catalogue describes a dataset that cannot be");
}

static pbd_dataset *read_dataset(uint64_t number, pbd_error *err)
{
    pbd_number_key key = pbd_key_of(number);
    Pbd__Description *description = pbd_records_get(key.text, &pbd__description__descriptor, err);
    Pbd__Contents *contents =
        description ? pbd_records_get(key.text, &pbd__contents__descriptor, err) : NULL;
    pbd_array array;
    pbd_dataset *dataset = NULL;
    if (contents && pbd_array_decode(&array, description->array, err) &&
        check_contents(contents, description->parts, err))
        dataset = pbd_dataset_new(&array, (int)description->parts, err);
    pbd_message_free(description);
    if (dataset) {
        dataset->contents = contents;
        pbd_dataset_revert(dataset);
    } else {
        pbd_message_free(contents);
    }
    return dataset;
}

void pbd_restore_note_damage(const pbd_error *cause)
{
    pbd_log("%s", cause->message);
    any_damaged = true;
}

/* It can be listed, removed and replaced, and any other use gives the cause. */
static pbd_dataset *stand_in(const pbd_error *cause, pbd_error *err)
{
    pbd_dataset *dataset = pbd_dataset_new(&(pbd_array){.ndim = 1}, 0, err);
    pbd_restore_note_damage(cause);
    if (dataset && !(dataset->fault = strdup(cause->message)))
        abort();
    return dataset;
}

static bool note_files(pbd_dataset *dataset, pbd_error *err)
{
    bool ok = true;
    for (size_t l = 0; dataset->contents && l < dataset->contents->n_layers; l++)
        for (size_t file = 0; ok && file < dataset->contents->layers[l]->n_lengths; file++)
            ok = note(&files, dataset->contents->layers[l]->id + file, dataset, err);
    return ok;
}

pbd_dataset *pbd_restore_dataset(uint64_t number, pbd_error *err)
{
    const entry *known = pbd_index_find(&datasets, number);
    pbd_error cause;
    pbd_dataset *dataset =
        known ? pbd_dataset_retain(known->dataset) : read_dataset(number, &cause);
    if (!dataset && !(dataset = stand_in(&cause, err)))
        return NULL;
    dataset->number = number;
    dataset->keepers++;
    return known || (note(&datasets, number, dataset, err) && note_files(dataset, err)) ? dataset
                                                                                        : NULL;
}

static bool restore_name(const char *name, pbd_error *err)
{
    pbd_error cause;
    Pbd__Name *record = pbd_records_get(name, &pbd__name__descriptor, &cause);
    bool scratch = record && !record->number;
    pbd_dataset *dataset = scratch  ? NULL
                           : record ? pbd_restore_dataset(record->number, err)
                                    : stand_in(&cause, err);
    if (scratch)
        pbd_records_expire(name, &pbd__name__descriptor, time(NULL) + REMEMBER_LOST_SECONDS);
    if (dataset)
        pbd_catalogue_set(name, dataset);
    pbd_dataset_release(dataset);
    pbd_message_free(record);
    return scratch || dataset;
}

/* Counts the files that no record names, and deletes them if asked. */
static size_t sweep(const pbd_path *data, bool delete)
{
    size_t strays = 0;
    DIR *directory = opendir(data->text);
    for (const struct dirent *file; directory && (file = readdir(directory));) {
        uint64_t id = strtoull(file->d_name, NULL, 16);
        bool stray = strcmp(file->d_name, pbd_key_of(id).text) == 0 && !pbd_index_find(&files, id);
        strays += stray;
        if (stray && delete)
            unlinkat(dirfd(directory), file->d_name, 0);
    }
    if (directory)
        closedir(directory);
    return strays;
}

static bool check_hosts(const pbd_path *home, pbd_error *err)
{
    for (int rank = 1; rank <= pbd_cluster_workers(); rank++)
        if (pbd_cluster_about(rank)->home_mark != pbd_cluster_about(PBD_FRONT)->home_mark)
            return pbd_fail(
                err, PBD_USAGE,
                "host %s does not see %s: PBD_HOME must be on a file system that all hosts share",
                pbd_cluster_about(rank)->host, home->text);
    return true;
}

bool pbd_restore(const pbd_path *home, pbd_error *err)
{
    pbd_path data = pbd_path_in(home, "data");
    if (!check_hosts(home, err) || !pbd_records_open(home, sweep(&data, false) == 0, err))
        return false;
    if (mkdir(data.text, 0700) != 0 && errno != EEXIST)
        return pbd_fail(err, PBD_SYSTEM, "cannot create %s: %m", data.text);
    pbd_outcomes_blame();
    pbd_records_begin(false);
    bool ok = pbd_records_each(&pbd__name__descriptor, restore_name, err);
    pbd_records_commit(&(pbd_error){0});
    if ((ok = ok && pbd_journal_restore(err))) {
        /* A damaged record may be the only one that named a file, which then stays for rescue. */
        sweep(&data, !any_damaged);
        pbd_journal_resume(pbd_detached_resume);
    }
    pbd_index_clear(&files, free_entry);
    pbd_index_clear(&datasets, free_entry);
    return ok;
}
