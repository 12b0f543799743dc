/* Datasets on disk. Workers write the files, and the front end then records them, so a file counts
 * only once a record names it. docs/storage.md has the whole design.
 *
 * A dataset that has `contents` is filed: each update to it is written, and it may leave memory. It
 * outlasts the daemon while it has keepers: its name, or detached jobs. */
#pragma once

#include "front/datasets/catalogue.h"

/* With this many, the next update writes the dataset whole. */
enum { PBD_MOST_LAYERS = 8 };

/* Changes gather until the commit, which makes all of them durable or none.  */
void pbd_ledger_file(pbd_dataset *dataset, const Pbd__Filed *written);
void pbd_ledger_keep(pbd_dataset *dataset, int keepers);

/* In place of any other dataset of that name; with NULL, the name is removed. A dataset that is not
 * filed, before or in this change, is scratch. */
void pbd_ledger_name(pbd_dataset *dataset, const char *name);

/* What records call it, also while it is being filed: the id of its first file. 0 if not filed. */
uint64_t pbd_ledger_number(pbd_dataset *dataset);

/* `record` is called to put further records, unless it is NULL. They are synced to the disk if
 * `durable`, or if a dataset that has keepers is involved. */
bool pbd_ledger_commit(void (*record)(void *context), void *context, bool durable, pbd_error *err);

/* How the workers are to write a dataset. */
typedef struct {
    Pbd__Filing filing;
    Pbd__Layer log;
} pbd_filing_message;

Pbd__Filing *pbd_ledger_plan(pbd_filing_message *room, const pbd_dataset *dataset,
                             uint64_t first_id);

/* Deletes the files of a layer, in the background. */
void pbd_ledger_unlink(uint64_t id, size_t files);

/* From the catalogue, when a dataset is freed. */
void pbd_ledger_forget(pbd_dataset *dataset);

/* Ids from this one on, as many as a job can need, have never named a file. */
uint64_t pbd_ledger_new_ids(void);

/* For a name that the catalogue lacks: whether an earlier run had it as a scratch dataset. */
bool pbd_ledger_was_scratch(const char *name);
