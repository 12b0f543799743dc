/* Putting together what each member of a team holds, in the order of the members, so that all get
 * the outcome. A run of members is those from `first` up to `end`. */
#pragma once

#include <stdint.h>

typedef struct {
    void *context;
    void *held; /* what a run makes together; at first this member's own, and at last the outcome */
    void *arrived; /* room for that of any run */
    int64_t (*bytes)(void *context, int first, int end);
    /* Adds that of the next run, which has arrived, to what is held. */
    void (*append)(void *context, int first, int end);
    /* Turns what all make together into the outcome. */
    void (*finish)(void *context);
    int64_t outcome_bytes;
} pbd_join;
