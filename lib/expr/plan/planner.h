/* The state of the planner, for steps.c, which decides what each step produces, and instructions.c,
 * which decides how. */
#pragma once

#include "expr/plan/steps.h"

/* Something that a step has to produce. Goals that agree in the first five fields share a step. */
typedef struct {
    int level, nonelementwise, guard;
    int64_t length;
    bool common;
    int node, output; /* output is -1 for a buffer */
} step_goal;

typedef struct {
    int level;       /* the first at which it can be computed */
    int guard;       /* 0, or the condition of a RARELY, without which nothing needs it */
    int uses;        /* as an operand or an output */
    int pass, value; /* the last pass to compute it, from 1, and its instruction there */
} node_plan;

typedef struct {
    pbd_steps *schedule;
    const pbd_graph *graph;
    const pbd_slice_layout *layout;
    node_plan *nodes;
    int capacity; /* of the instructions */
    pbd_step *step;
    int level;
    pbd_error *err;
} step_planner;

static inline pbd_op_kind kind_of(const step_planner *p, int node)
{
    return pbd_operators[p->graph->nodes[node].op].kind;
}

/* Gives the present step the instructions and registers for its goals. */
bool pbd_step_fill(step_planner *p, const step_goal *goals, int count);
