#include "expr/steps.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "expr/sifting.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_INSTRUCTIONS = 10 * PBD_MAX_NODES };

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

bool pbd_layout_across(const pbd_layout *layout, int64_t length)
{
    enum { ENOUGH_SLICES = 8 };
    if (layout->slices < ENOUGH_SLICES)
        return length == 1;
    return length < PBD_SHORT_SLICE || (length == layout->length && layout->interleaved);
}

static pbd_op_kind kind_of(const planner *p, int node)
{
    return pbd_operators[p->graph->nodes[node].op].kind;
}

static bool is_sifted(const planner *p, int node)
{
    return p->layout->sifts && pbd_can_sift(p->graph, node);
}

static void use_under(progress *node, int guard)
{
    node->guard = !node->used || node->guard == guard ? guard : 0;
    node->used = true;
}

static void assign_guards(planner *p)
{
    for (int i = 0; i < p->graph->output_count; i++)
        use_under(&p->nodes[p->graph->outputs[i]], 0);
    for (int n = p->graph->count - 1; n > 0; n--) {
        const pbd_node *node = &p->graph->nodes[n];
        progress *own = &p->nodes[n];
        if (own->guard >= n || node->fallible || kind_of(p, n) == PBD_LEAF)
            own->guard = 0;
        bool guards = node->op == PBD_OP_RARELY && node->length == 1 && node->type == PBD_F64 &&
                      !own->guard && kind_of(p, node->operands[0]) == PBD_MAP;
        for (int i = 0; own->used && i < pbd_operators[node->op].arity; i++)
            use_under(&p->nodes[node->operands[i]],
                      guards && i == 1 ? node->operands[0] : own->guard);
    }
}

/* Notes that `user` needs `operand`, and returns the level from which it has it. */
static int need(planner *p, int user, int operand)
{
    const pbd_node *node = &p->graph->nodes[operand];
    bool whole = kind_of(p, user) == PBD_WHOLE &&
                 !(is_sifted(p, user) && operand == p->graph->nodes[user].operands[0]);
    bool broadcast = kind_of(p, user) == PBD_MAP && node->length != p->graph->nodes[user].length;
    if (node->op == PBD_OP_CONSTANT ||
        (node->op == PBD_OP_INPUT && !(whole && p->layout->awkward >> node->detail.i64 & 1)))
        return 0;
    bool in_memory = whole || broadcast || kind_of(p, operand) >= PBD_FOLD ||
                     operand == p->nodes[user].guard ||
                     (p->nodes[operand].guard && !p->nodes[user].guard);
    p->schedule->buffered[operand] |= in_memory;
    return p->nodes[operand].level + in_memory;
}

static void assign_levels(planner *p)
{
    for (int n = 1; n < p->graph->count; n++) {
        const pbd_node *node = &p->graph->nodes[n];
        bool common = node->op != PBD_OP_INPUT || p->layout->common >> node->detail.i64 & 1;
        for (int i = 0; p->nodes[n].used && i < pbd_operators[node->op].arity; i++) {
            p->nodes[n].level = (int)pbd_max(p->nodes[n].level, need(p, n, node->operands[i]));
            common &= p->schedule->common[node->operands[i]];
        }
        if (p->nodes[n].guard)
            p->nodes[n].level = (int)pbd_max(p->nodes[n].level, need(p, n, p->nodes[n].guard));
        p->schedule->common[n] = common;
        p->schedule->buffered[n] = p->nodes[n].used && kind_of(p, n) >= PBD_FOLD;
    }
}

static int compare_steps(const goal *a, const goal *b)
{
    if (a->level != b->level || a->whole != b->whole)
        return a->level != b->level ? a->level - b->level : a->whole - b->whole;
    /* Outputs have no guard, and may overwrite what a guarded pass reads. */
    if (a->guard != b->guard)
        return b->guard - a->guard;
    return a->length != b->length ? (a->length < b->length ? -1 : 1) : a->common - b->common;
}

/* Within a pass, outputs are written last, after everything has been read. */
static int compare_goals(const void *left, const void *right)
{
    const goal *a = left, *b = right;
    int order = compare_steps(a, b);
    return order ? order : a->output != b->output ? a->output - b->output : a->node - b->node;
}

static int list_goals(planner *p, goal *goals)
{
    const pbd_node *nodes = p->graph->nodes;
    int count = 0;
    for (int n = 1; n < p->graph->count; n++)
        if (p->schedule->buffered[n])
            goals[count++] = (goal){
                .level = p->nodes[n].level,
                .whole = kind_of(p, n) == PBD_WHOLE ? n : 0,
                .guard = p->schedule->common[n] ? 0 : p->nodes[n].guard,
                .length =
                    nodes[kind_of(p, n) == PBD_FOLD || is_sifted(p, n) ? nodes[n].operands[0] : n]
                        .length,
                .common = p->schedule->common[n],
                .node = n,
                .output = -1};
    for (int i = 0; i < p->graph->output_count; i++) {
        int n = p->graph->outputs[i];
        goals[count++] = (goal){.level = p->nodes[n].level + (kind_of(p, n) >= PBD_FOLD),
                                .length = nodes[n].length,
                                .node = n,
                                .output = i};
    }
    /* Vectors of one length are written together, in the last pass of that length. */
    for (goal *output = goals + count - p->graph->output_count; output < goals + count; output++)
        for (const goal *other = goals; other < goals + count; other++)
            if (other->length == output->length && !other->whole && !other->common)
                output->level = (int)pbd_max(output->level, other->level);
    qsort(goals, (size_t)count, sizeof *goals, compare_goals);
    return count;
}

/* Returns its number within the pass, or -1. */
static int emit(planner *p, pbd_instruction instruction)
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
    instruction.fetches_ahead = instruction.arity > 0 && op != PBD_OP_SOME && op != PBD_OP_CAST;
    schedule->instructions[schedule->instruction_count++] = instruction;
    return p->step->count++;
}

static const pbd_tile_kernels *kernels_for(const planner *p, int node)
{
    return pbd_tile_kernels_for(p->graph->isa, p->graph->nodes[node].type);
}

static bool is_in_memory(const planner *p, int n)
{
    pbd_op op = p->graph->nodes[n].op;
    return op == PBD_OP_CONSTANT || op == PBD_OP_INPUT ||
           (p->schedule->buffered[n] && p->nodes[n].level < p->level);
}

/* The instruction of this pass that gives a node's value. */
static int value_of(planner *p, int n)
{
    const pbd_node *node = &p->graph->nodes[n];
    if (p->nodes[n].pass == p->schedule->step_count)
        return p->nodes[n].value;
    pbd_instruction made = {.action = PBD_DO_LOAD, .node = n};
    if (!is_in_memory(p, n)) {
        const pbd_tile_kernels *kernels = kernels_for(p, n);
        made.action = node->op == PBD_OP_SEQUENCE ? PBD_DO_SEQUENCE : PBD_DO_MAP;
        made.arity = pbd_operators[node->op].arity;
        for (int i = 0; i < made.arity; i++)
            made.operands[i] = value_of(p, node->operands[i]);
        made.kernel = node->op == PBD_OP_SEQUENCE ? kernels->sequence
                      : node->op == PBD_OP_CAST
                          ? kernels->cast_from[p->graph->nodes[node->operands[0]].type]
                          : kernels->map[node->op];
        if (p->schedule->buffered[n] && p->schedule->common[n] == p->step->common &&
            !p->step->sifts)
            made.destination = PBD_TO_BUFFER;
    }
    p->nodes[n].pass = p->schedule->step_count;
    return p->nodes[n].value = emit(p, made);
}

static int copy_of(planner *p, int n, pbd_destination destination)
{
    return emit(p, (pbd_instruction){.action = PBD_DO_MAP,
                                     .node = n,
                                     .arity = 1,
                                     .operands = {value_of(p, n)},
                                     .kernel = kernels_for(p, n)->map[PBD_OP_FILL],
                                     .destination = destination});
}

/* Whether this pass computes the node, and by that operator. */
static bool computes(const planner *p, int n, pbd_op op)
{
    return p->graph->nodes[n].op == op && !is_in_memory(p, n);
}

/* The map whose operands the fusion's kernels take in place of the fold's, or 0 if it does not fit.
 */
static int fused_from(const planner *p, const pbd_node *fold, const pbd_fusion *fusion)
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

static int fold_of(planner *p, int n)
{
    const pbd_node *nodes = p->graph->nodes, *fold = &nodes[n];
    const pbd_fusion *fusion = kernels_for(p, n)->fusions;
    int from = 0;
    while (fusion->kernels.rows && !(from = fused_from(p, fold, fusion)))
        fusion++;
    const pbd_node *reader = from ? &nodes[from] : fold;
    pbd_fold_kernels kernels = from ? fusion->kernels : kernels_for(p, n)->fold[fold->op];
    bool across = pbd_layout_across(p->layout, nodes[fold->operands[0]].length);
    pbd_instruction made = {.action = PBD_DO_FOLD,
                            .node = n,
                            .arity = pbd_operators[reader->op].arity,
                            .kernel = across ? kernels.columns : kernels.rows,
                            .number = p->step->folds++};
    for (int i = 0; i < made.arity; i++)
        made.operands[i] = value_of(p, reader->operands[i]);
    return emit(p, made);
}

static bool fill_pass(planner *p, const goal *goals, int count)
{
    int values[PBD_MAX_OUTPUTS] = {0};
    for (const goal *g = goals; g < goals + count; g++) {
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
    for (const goal *g = goals; g < goals + count; g++)
        if (g->output >= 0 &&
            emit(p, (pbd_instruction){.action = PBD_DO_MAP,
                                      .node = g->node,
                                      .arity = 1,
                                      .operands = {values[g->output]},
                                      .kernel = kernels_for(p, g->node)->map[PBD_OP_PUBLISH],
                                      .destination = PBD_TO_OUTPUT,
                                      .number = g->output}) < 0)
            return false;
    return true;
}

static bool fill_sifting(planner *p, int n)
{
    const pbd_node *node = &p->graph->nodes[n];
    return emit(p, (pbd_instruction){
                       .action = PBD_DO_SIFT,
                       .node = n,
                       .arity = 1,
                       .operands = {value_of(p, node->operands[0])},
                       .kernel = pbd_band_kernels_for(p->graph->isa, node->type)->sift}) >= 0;
}

/* A register is free again after the last use of its value, so that few serve, and stay in L1. */
static bool assign_registers(planner *p)
{
    pbd_instruction *all = p->schedule->instructions + p->step->first;
    int count = p->step->count, spare = 0;
    int *last_use = pbd_new(2 * (int64_t)count, sizeof(int), p->err);
    if (!last_use)
        return false;
    int *spares = last_use + count;
    for (int i = 0; i < count; i++)
        for (int k = 0; k < all[i].arity; k++)
            last_use[all[i].operands[k]] = i;
    for (int i = 0; i < count; i++) {
        all[i].home = spare ? spares[--spare] : p->step->registers++;
        if (!last_use[i])
            spares[spare++] = all[i].home;
        for (int k = 0; k < all[i].arity; k++)
            if (last_use[all[i].operands[k]] == i) {
                last_use[all[i].operands[k]] = 0;
                spares[spare++] = all[all[i].operands[k]].home;
            }
    }
    free(last_use);
    return true;
}

static bool make_steps(planner *p, const goal *goals, int count)
{
    pbd_steps *schedule = p->schedule;
    for (int first = 0, end = 1; first < count; first = end++) {
        const goal *g = &goals[first];
        while (end < count && compare_steps(g, &goals[end]) == 0)
            end++;
        p->level = g->level;
        p->step = &schedule->steps[schedule->step_count++];
        *p->step = (pbd_step){.whole = g->whole,
                              .sifts = is_sifted(p, g->whole),
                              .guard = g->guard,
                              .length = g->length,
                              .common = g->common,
                              .first = schedule->instruction_count};
        bool filled =
            g->whole ? !p->step->sifts || fill_sifting(p, g->whole) : fill_pass(p, g, end - first);
        if (!filled || (p->step->count && !assign_registers(p)))
            return false;
    }
    return true;
}

bool pbd_steps_make(pbd_steps *schedule, const pbd_graph *graph, const pbd_layout *layout,
                    pbd_error *err)
{
    int most = graph->count + graph->output_count;
    planner p = {
        .schedule = schedule, .graph = graph, .layout = layout, .capacity = most, .err = err};
    *schedule = (pbd_steps){.steps = pbd_new(most, sizeof(pbd_step), err),
                            .instructions = pbd_new(most, sizeof(pbd_instruction), err),
                            .buffered = pbd_new(graph->count, sizeof(bool), err),
                            .common = pbd_new(graph->count, sizeof(bool), err)};
    goal *goals = pbd_new(most, sizeof *goals, err);
    p.nodes = pbd_new(graph->count, sizeof *p.nodes, err);
    bool ok = schedule->steps && schedule->instructions && schedule->buffered && schedule->common &&
              goals && p.nodes;
    if (ok) {
        assign_guards(&p);
        assign_levels(&p);
        ok = make_steps(&p, goals, list_goals(&p, goals));
    }
    free(goals);
    free(p.nodes);
    return ok;
}

void pbd_steps_free(pbd_steps *schedule)
{
    free(schedule->steps);
    free(schedule->instructions);
    free(schedule->buffered);
    free(schedule->common);
}
