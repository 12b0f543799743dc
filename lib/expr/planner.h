/* The state of pbd_steps_make, for steps.c, which decides what each step produces, and
 * instructions.c, which writes how. */
#pragma once

#include "expr/steps.h"

/* Something that a step has to produce. Goals that agree in the first five fields share a step. */
typedef struct {
    int level, whole, guard;
    int64_t length;
    bool common;
    int node, output; /* output is -1 for a buffer */
} goal;

typedef struct {
    int level; /* the first at which it can be computed */
    int guard; /* 0, or the condition of a RARELY, without which nothing needs it */
    bool used;
    int pass, value; /* the last pass to compute it, from 1, and its instruction there */
} progress;

typedef struct {
    pbd_steps *schedule;
    const pbd_graph *graph;
    const pbd_layout *layout;
    progress *nodes;
    int capacity; /* of the instructions */
    pbd_step *step;
    int level;
    pbd_error *err;
} planner;

static inline pbd_op_kind kind_of(const planner *p, int node)
{
    return pbd_operators[p->graph->nodes[node].op].kind;
}

/* Gives the present step the instructions and registers for its goals. */
bool pbd_step_fill(planner *p, const goal *goals, int count);
