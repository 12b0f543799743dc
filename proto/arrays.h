/* Between the descriptions of lib/array and their messages. Labels are borrowed both ways. */
#pragma once

#include "array/cut.h"
#include "base/foreign.h"
#include "pbd.pb-c.h"

/* Room for the message of one array. */
typedef struct {
    Pbd__Array array;
    Pbd__Array__Dim dims[PBD_MAX_DIMS + 2];
    Pbd__Array__Dim *pointers[PBD_MAX_DIMS + 2];
} pbd_array_message;

Pbd__Array *pbd_array_encode(pbd_array_message *room, const pbd_array *array);

/* Checks the description, which may come from anywhere or be absent. */
bool pbd_array_decode(pbd_array *array, const Pbd__Array *message, pbd_error *err);

Pbd__Region pbd_region_encode(pbd_region region);
pbd_region pbd_region_decode(const Pbd__Region *message);

static inline pbd_foreign pbd_place_owner(const Pbd__Place *place)
{
    return (pbd_foreign){place->pid, place->witness_address, place->witness};
}
