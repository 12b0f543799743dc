/* The file of a dataset's labels, if they are long or have changed. It is a sequence
 * of Labels messages, each in an envelope (store/envelope.h), and counts only up to the length that
 * the catalogue has recorded. */
#pragma once

#include "array/array.h"
#include "proto/address.h"
#include "stored.pb-c.h"

/* Appends the labels of each axis of the array, syncs the file and sets its new length. `file` is a
 * layer of one file, which is created if its length is 0. */
bool pbd_labels_append(const pbd_path *home, Pbd__Layer *file, const pbd_array *array,
                       pbd_error *err);

/* Gives an array without labels those of the file. It owns them then, also after a failure. */
bool pbd_labels_read(const pbd_path *home, const Pbd__Layer *file, pbd_array *array,
                     pbd_error *err);
