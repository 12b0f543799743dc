/* Reading the store when the front end starts. No elements are loaded before they are used. */
#pragma once

#include "front/datasets/catalogue.h"
#include "proto/address.h"

/* Fills the catalogue, queues the detached jobs again, and deletes the files that no record names.
 */
bool pbd_restore(const pbd_path *home, pbd_error *err);

/* During that: a new reference to a dataset, which gains a keeper. If its records are damaged, it
 * has a `fault`. */
pbd_dataset *pbd_restore_dataset(uint64_t number, pbd_error *err);

/* Logs it. No file is deleted then. */
void pbd_restore_note_damage(const pbd_error *cause);
