/* A graph as steps that a machine runs one after another on a batch of slices.
 *
 * A pass goes once over vectors of one length, tile by tile, and runs all the maps and folds that
 * are possible by then. A map that two passes need is computed twice, which is cheaper than memory.
 * Only what a whole operator or a longer vector needs is kept, in a buffer. */
#pragma once

#include "expr/graph.h"
#include "expr/kernels.h"

/* How the slices lie. It decides the order of each sum, so it must follow from shapes alone. */
typedef struct {
    int64_t slices;   /* in all */
    int64_t length;   /* of the slices that are ... */
    bool interleaved; /* ... better read across than along */
    bool strided;     /* ... or would be, if the program allowed it */
    pbd_type type;    /* of the slices, which are input 0 */
    uint64_t common;  /* a bit for each input that is the same for all slices */
    uint64_t awkward; /* a bit for each input that whole operators should see only as a copy */
    bool sifts;       /* where pbd_can_sift says so. No output may then be the memory of an input */
} pbd_layout;

enum { PBD_SHORT_SLICE = 32 };

/* Whether the lanes for vectors of this length run across slices. */
bool pbd_layout_across(const pbd_layout *layout, int64_t length);

typedef enum { PBD_DO_LOAD, PBD_DO_SEQUENCE, PBD_DO_MAP, PBD_DO_FOLD, PBD_DO_SIFT } pbd_action;
typedef enum { PBD_TO_REGISTER, PBD_TO_BUFFER, PBD_TO_OUTPUT } pbd_destination;

typedef struct {
    pbd_action action;
    int node;
    int arity;
    int operands[PBD_MAX_ARITY]; /* earlier instructions of the same pass */
    pbd_tile_kernel *kernel;
    bool fetches_ahead; /* its kernel does */
    pbd_destination destination;
    int number; /* of the output, or of the fold within its pass */
    int home;   /* the register for the result, unless it is already in memory */
} pbd_instruction;

typedef struct {
    int whole;  /* the node of a whole operator, or 0 for a pass */
    bool sifts; /* it is both: a SELECT that takes its operand from passes */
    int64_t length;
    bool common;      /* it gives the same for all slices, and so runs only once */
    int guard;        /* 0, or a node: it runs only if that is true for a slice of the batch */
    int first, count; /* its instructions */
    int folds, registers;
} pbd_step;

typedef struct {
    pbd_step *steps;
    int step_count;
    pbd_instruction *instructions;
    int instruction_count;
    bool *buffered, *common; /* for each node */
} pbd_steps;

/* The caller frees it, also after a failure. */
bool pbd_steps_make(pbd_steps *schedule, const pbd_graph *graph, const pbd_layout *layout,
                    pbd_error *err);
void pbd_steps_free(pbd_steps *schedule);
