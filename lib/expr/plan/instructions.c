/* Writes the instructions of one step: it loads what is in memory, computes the rest in dependency
 * order, fuses maps into folds and into each other where a kernel exists for that, and allocates
 * registers by linear scan. */
#include "expr/plan/planner.h"

#include "base/memory.h"
#include "expr/operators/bands.h"
#include "expr/operators/scalar.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_INSTRUCTIONS = 10 * PBD_MAX_NODES };

/* Returns its number within the pass, or -1. */
static int emit(step_planner *p, pbd_instruction instruction)
{
    pbd_steps *schedule = p->schedule;
    if (schedule->instruction_count == MAX_INSTRUCTIONS) {
        pbd_error_set(p->err, PBD_LIMIT, "the program takes more than %d operations to run",
                      MAX_INSTRUCTIONS);
        return -1;
    }
    if (schedule->instruction_count == p->capacity) {
        pbd_instruction *more = pbd_new(2 * p->capacity, sizeof *more, p->err);
        if (!more)
            return -1;
        memcpy(more, schedule->instructions, (size_t)p->capacity * sizeof *more);
        free(schedule->instructions);
        schedule->instructions = more;
        p->capacity *= 2;
    }
    for (int i = 0; i < instruction.arity; i++)
        if (instruction.operands[i] < 0)
            return -1;
    pbd_op op = p->graph->nodes[instruction.node].op;
    instruction.prefetches = instruction.arity > 0 && op != PBD_OP_SOME && op != PBD_OP_CAST;
    schedule->instructions[schedule->instruction_count++] = instruction;
    p->step->effort += op == PBD_OP_SCALAR && instruction.arity > 1 ? PBD_SCALAR_EFFORT : 1;
    return p->step->count++;
}

static const pbd_tile_kernels *kernels_for(const step_planner *p, int node)
{
    return pbd_tile_kernels_for(p->graph->isa, p->graph->nodes[node].type);
}

static bool is_in_memory(const step_planner *p, int n)
{
    pbd_op op = p->graph->nodes[n].op;
    return op == PBD_OP_CONSTANT || op == PBD_OP_INPUT ||
           (p->schedule->buffered[n] && p->nodes[n].level < p->level);
}

/* Whether this pass computes the node, and by that operator. */
static bool computes(const step_planner *p, int n, pbd_op op)
{
    return p->graph->nodes[n].op == op && !is_in_memory(p, n);
}

/* The pair that computes a map together with an operand that nothing else needs, or NULL. */
static const pbd_map_pair *pair_for(const step_planner *p, int n)
{
    const pbd_node *node = &p->graph->nodes[n];
    for (const pbd_map_pair *pair = kernels_for(p, n)->pairs; pair && pair->kernel; pair++) {
        const int inner = node->operands[pair->place];
        if (pair->outer == node->op && computes(p, inner, pair->inner) &&
            p->nodes[inner].uses == 1 && !p->schedule->buffered[inner])
            return pair;
    }
    return NULL;
}

static int value_of(step_planner *p, int n);

static pbd_instruction map_of(step_planner *p, int n)
{
    const pbd_node *nodes = p->graph->nodes, *node = &nodes[n];
    const pbd_map_pair *pair = pair_for(p, n);
    const pbd_node *reader = pair ? &nodes[node->operands[pair->place]] : node;
    pbd_instruction made = {.action = PBD_DO_MAP, .node = n};
    for (; made.arity < pbd_operators[reader->op].arity; made.arity++)
        made.operands[made.arity] = value_of(p, reader->operands[made.arity]);
    if (pair)
        made.operands[made.arity++] = value_of(p, node->operands[1 - pair->place]);
    made.kernel =
        pair ? pair->kernel : pbd_map_kernel(p->graph->isa, node, nodes[node->operands[0]].type);
    return made;
}

/* The instruction of this pass that gives a node's value. */
static int value_of(step_planner *p, int n)
{
    const pbd_node *node = &p->graph->nodes[n];
    if (p->nodes[n].pass == p->schedule->step_count)
        return p->nodes[n].value;
    pbd_instruction made = {
        .action = PBD_DO_LOAD, .node = n, .is_fixed = node->length == 1 && p->schedule->common[n]};
    if (!is_in_memory(p, n)) {
        made = node->op == PBD_OP_SEQUENCE
                   ? (pbd_instruction){PBD_DO_SEQUENCE, n, .kernel = kernels_for(p, n)->sequence}
                   : map_of(p, n);
        if (p->schedule->buffered[n] && p->schedule->common[n] == p->step->common &&
            !p->step->selects)
            made.destination = PBD_TO_BUFFER;
    }
    p->nodes[n].pass = p->schedule->step_count;
    return p->nodes[n].value = emit(p, made);
}

static int copy_of(step_planner *p, int n, pbd_destination destination)
{
    return emit(p, (pbd_instruction){.action = PBD_DO_MAP,
                                     .node = n,
                                     .arity = 1,
                                     .operands = {value_of(p, n)},
                                     .kernel = kernels_for(p, n)->map[PBD_OP_FILL],
                                     .destination = destination});
}

/* The map whose operands the fusion's kernels take in place of the fold's, or 0 if it does not fit.
 */
static int fused_from(const step_planner *p, const pbd_node *fold, const pbd_fusion *fusion)
{
    int outer = fold->operands[0];
    const int *inner = p->graph->nodes[outer].operands;
    if (fusion->fold != fold->op || !computes(p, outer, fusion->outer))
        return 0;
    if (fusion->inner == PBD_OP_FILL)
        return outer;
    return computes(p, inner[0], fusion->inner) && (!inner[1] || inner[1] == inner[0]) ? inner[0]
                                                                                       : 0;
}

static int fold_of(step_planner *p, int n)
{
    const pbd_node *nodes = p->graph->nodes, *fold = &nodes[n];
    const pbd_fusion *fusion = kernels_for(p, n)->fusions;
    int from = 0;
    while (fusion->kernels.rows && !(from = fused_from(p, fold, fusion)))
        fusion++;
    const pbd_node *reader = from ? &nodes[from] : fold;
    pbd_fold_kernels kernels = from ? fusion->kernels : kernels_for(p, n)->fold[fold->op];
    bool across = pbd_lanes_across(p->layout, nodes[fold->operands[0]].length);
    pbd_instruction made = {.action = PBD_DO_FOLD,
                            .node = n,
                            .arity = pbd_operators[reader->op].arity,
                            .kernel = across ? kernels.columns : kernels.rows,
                            .number = p->step->folds++};
    for (int i = 0; i < made.arity; i++)
        made.operands[i] = value_of(p, reader->operands[i]);
    return emit(p, made);
}

static bool fill_pass(step_planner *p, const step_goal *goals, int count)
{
    int values[PBD_MAX_OUTPUTS] = {0};
    for (const step_goal *g = goals; g < goals + count; g++) {
        bool input = p->graph->nodes[g->node].op == PBD_OP_INPUT;
        /* An output may be the memory of an input, which another output must see as it was. */
        int made = g->output < 0 && kind_of(p, g->node) == PBD_FOLD ? fold_of(p, g->node)
                   : input && g->output < 0 ? copy_of(p, g->node, PBD_TO_BUFFER)
                   : input                  ? copy_of(p, g->node, PBD_TO_REGISTER)
                                            : value_of(p, g->node);
        if (made < 0)
            return false;
        if (g->output >= 0)
            values[g->output] = made;
    }
    for (const step_goal *g = goals; g < goals + count; g++)
        if (g->output >= 0 &&
            emit(p, (pbd_instruction){.action = PBD_DO_MAP,
                                      .node = g->node,
                                      .arity = 1,
                                      .operands = {values[g->output]},
                                      .kernel = kernels_for(p, g->node)->map[PBD_OP_CANONICAL],
                                      .destination = PBD_TO_OUTPUT,
                                      .number = g->output}) < 0)
            return false;
    return true;
}

static bool fill_selection(step_planner *p, int n)
{
    const pbd_node *node = &p->graph->nodes[n];
    return emit(p, (pbd_instruction){
                       .action = PBD_DO_FILTER,
                       .node = n,
                       .arity = 1,
                       .operands = {value_of(p, node->operands[0])},
                       .kernel = pbd_band_kernels_for(p->graph->isa, node->type)->filter}) >= 0;
}

/* The free registers. Loads and outputs need theirs only where memory is strided. They have a list
 * of their own, so that the few registers of the other instructions stay in the L1 cache. */
typedef struct {
    int *spares[2], count[2];
} register_lists;

static bool seldom_needs_register(const pbd_instruction *instruction)
{
    return instruction->action == PBD_DO_LOAD || instruction->destination == PBD_TO_OUTPUT;
}

static void take_register(register_lists *lists, pbd_step *step, pbd_instruction *instruction)
{
    const bool list = seldom_needs_register(instruction);
    if (!instruction->is_fixed)
        instruction->home =
            lists->count[list] ? lists->spares[list][--lists->count[list]] : step->registers++;
}

static void free_register(register_lists *lists, const pbd_instruction *instruction)
{
    const bool list = seldom_needs_register(instruction);
    if (!instruction->is_fixed)
        lists->spares[list][lists->count[list]++] = instruction->home;
}

/* Whether its kernel reads each element before it writes that, and so may overwrite an operand.
 * An output that lies where its operand does is taken to be written already. */
static bool works_in_place(const step_planner *p, const pbd_instruction *instruction)
{
    const pbd_node *node = &p->graph->nodes[instruction->node];
    return instruction->action == PBD_DO_MAP && instruction->destination != PBD_TO_OUTPUT &&
           node->type != PBD_BOOL && node->op != PBD_OP_CAST && node->op != PBD_OP_SCALAR;
}

/* A register is free again after the last use of its value, so that few serve. */
static bool assign_registers(step_planner *p)
{
    pbd_instruction *all = p->schedule->instructions + p->step->first;
    const int64_t count = p->step->count;
    int *last_use = pbd_new(3 * count, sizeof(int), p->err);
    if (!last_use)
        return false;
    register_lists lists = {.spares = {last_use + count, last_use + 2 * count}};
    for (int i = 0; i < count; i++)
        for (int k = 0; k < all[i].arity; k++)
            last_use[all[i].operands[k]] = i;
    for (int i = 0; i < count; i++) {
        const bool in_place = works_in_place(p, &all[i]);
        if (!in_place)
            take_register(&lists, p->step, &all[i]);
        for (int k = 0; k < all[i].arity; k++)
            if (last_use[all[i].operands[k]] == i) {
                last_use[all[i].operands[k]] = 0;
                free_register(&lists, &all[all[i].operands[k]]);
            }
        if (in_place)
            take_register(&lists, p->step, &all[i]);
        if (!last_use[i])
            free_register(&lists, &all[i]);
    }
    free(last_use);
    return true;
}

bool pbd_step_fill(step_planner *p, const step_goal *goals, int count)
{
    return (p->step->selects ? fill_selection(p, goals->nonelementwise)
                             : fill_pass(p, goals, count)) &&
           assign_registers(p);
}
