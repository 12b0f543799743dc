/* The state of a machine, for the files of this folder. */
#pragma once

#include "expr/operators/bands.h"
#include "expr/run/machine.h"
#include "expr/run/partials.h"

/* How a pass cuts a batch into tiles. */
typedef struct {
    bool across;
    const pbd_cut *distributed;
    int64_t chunk, leaf; /* in positions */
    int64_t group;       /* slices in a tile */
    int64_t register_bytes;
    int kernels; /* instructions that fetch ahead */
} pbd_tiling;

enum { PBD_STREAMS = 8, PBD_WIDEST = 16 /* lanes of any vector */ };

typedef struct {
    pbd_batch_vector values; /* if it is in memory, and is not an input that is read in place */
    pbd_node_range range;    /* if a distributed operator has computed it */
    bool quick;              /* of a plugin, as in plugins.h */
} pbd_node_state;

struct pbd_machine {
    const pbd_graph *graph;
    const pbd_machine_config *config;
    pbd_steps schedule;
    pbd_tiling *tilings; /* for each step */
    pbd_node_state *nodes;
    int passes;    /* over the slices */
    int64_t batch; /* the most slices at a time */

    int64_t buffer_bytes, work_bytes;
    char *memory, *work; /* the buffers, and then what each step uses in turn */
    pbd_operand *values; /* of the instructions of a pass */
    bool warm;           /* the steps that are common to all slices have run */

    const pbd_slice_view *inputs, *outputs;
    int64_t first, slices; /* the batch */
    int streams;           /* inputs that are being fetched ahead */
    bool by_batch;         /* a whole batch ahead, because all its passes find it in the cache */
    pbd_prefetch ahead[PBD_STREAMS];
    int stream_ends[PBD_STREAMS]; /* kernels of a tile, after which the next stream is served */
    int64_t effort;               /* elements computed since the last yield point */
};

pbd_tiling pbd_tiling_of(const pbd_machine *machine, const pbd_step *step);

/* The part of `work` that a pass needs. */
int64_t pbd_pass_bytes(const pbd_machine *machine, const pbd_step *step, const pbd_tiling *tiling);

/* prefetch.c: what to fetch ahead during this batch, and during a leaf of a pass. */
void pbd_prefetch_for_batch(pbd_machine *machine);
void pbd_prefetch_for_leaf(pbd_machine *machine, int step, int64_t position);

bool pbd_pass_run(pbd_machine *machine, int step, pbd_context *ctx);

/* Adds every stride-th of some positions to the bands of some slices, of which `bands` is the
 * first's. */
bool pbd_pass_filter(pbd_machine *machine, int step, pbd_band *bands, pbd_range slices,
                     pbd_range positions, int64_t stride, pbd_context *ctx);

/* selection.c: the part of `work` that a sampled selection needs, and that step. */
int64_t pbd_selection_bytes(pbd_machine *machine, int step);
bool pbd_selection_run(pbd_machine *machine, int step, const pbd_batch *batch, pbd_context *ctx);

/* Counts `elements` of work, and passes a yield point once in a million of them. `done` is the
 * fraction of the step. */
bool pbd_machine_yield_after(pbd_machine *machine, int64_t elements, double done, pbd_context *ctx);
