/* A graph as steps, which a machine runs one after another on a batch of slices.
 *
 * A step is either a non-elementwise operator or a pass. A pass goes once over vectors of one
 * length, tile by tile, and runs all the maps and folds whose operands are ready. A map that two
 * passes need is computed twice, which is cheaper than storing it. Only what a non-elementwise
 * operator or a longer vector needs is kept, in a buffer. */
#pragma once

#include "expr/plan/needs.h"

/* How the slices lie. It decides the order of each sum, so it must follow from shapes alone. */
typedef struct {
    int64_t slices;   /* in all */
    int64_t length;   /* of each slice */
    bool interleaved; /* the slices are better read across than along */
    bool strided;     /* a slice's elements are far apart in memory */
    pbd_type type;    /* of the slices, which are input 0 */
    uint64_t common;  /* a bit for each input that is the same for all slices */
    uint64_t
        needs_copy; /* a bit for each input that non-elementwise operators see only as a copy */
    bool sampled_selection; /* where pbd_selects_by_sampling allows it. No output may then overwrite
                               an input */
} pbd_slice_layout;

enum { PBD_SHORT_SLICE = 32 };

/* Whether the lanes for vectors of this length run across slices. */
bool pbd_lanes_across(const pbd_slice_layout *layout, int64_t length);

typedef enum { PBD_DO_LOAD, PBD_DO_SEQUENCE, PBD_DO_MAP, PBD_DO_FOLD, PBD_DO_FILTER } pbd_action;
typedef enum { PBD_TO_REGISTER, PBD_TO_BUFFER, PBD_TO_OUTPUT } pbd_destination;

typedef struct {
    pbd_action action;
    int node;
    int arity;
    int operands[PBD_MAX_ARITY]; /* earlier instructions of the same pass */
    pbd_tile_kernel *kernel;
    bool prefetches; /* its kernel does */
    bool is_fixed;   /* a load of one value that all slices share; it has no register */
    pbd_destination destination;
    int number; /* of the output, or of the fold within its pass */
    int home;   /* the register for the result, unless it is already in memory */
} pbd_instruction;

typedef struct {
    int node;     /* of a non-elementwise operator, or 0 for a pass */
    bool selects; /* that node is a sampled selection, and the instructions compute its operand */
    int64_t length;
    bool common;      /* it gives the same for all slices, and so runs only once */
    int guard;        /* 0, or a node: it runs only if that is true for a slice of the batch */
    int first, count; /* its instructions */
    int folds, registers;
    int effort; /* for each element, counted in ordinary maps */
} pbd_step;

typedef struct {
    pbd_step *steps;
    int step_count;
    pbd_instruction *instructions;
    int instruction_count;
    bool *buffered, *common; /* for each node */
} pbd_steps;

/* The caller frees it, also after a failure. */
bool pbd_steps_make(pbd_steps *schedule, const pbd_graph *graph, const pbd_slice_layout *layout,
                    pbd_error *err);
void pbd_steps_free(pbd_steps *schedule);
