/* Replies that describe datasets. */
#pragma once

#include "front/sessions/call.h"

typedef struct {
    uint64_t handle, serial;
    const char *name;
    const pbd_array *array;
    const pbd_front_dataset *sparse; /* or NULL */
    bool unlabelled;
    bool labels_withheld; /* as that, and the reply says so */
    ProtobufCBinaryData elements;
} pbd_description;

pbd_description pbd_description_of(const pbd_front_dataset *dataset, uint64_t handle);

/* `rest` is NULL, or has the other fields of the reply. */
void pbd_call_describe(pbd_call *call, const pbd_description *datasets, size_t count,
                       const Pbd__Reply *rest);
