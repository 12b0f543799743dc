/* The planner. It gives each live node a level, which is the number of steps that must come before
 * it, and decides which nodes are kept in buffers. Nodes of one level and one length then share a
 * pass (loop fusion). */
#include "expr/plan/steps.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "expr/plan/planner.h"

#include <stdlib.h>

bool pbd_lanes_across(const pbd_slice_layout *layout, int64_t length)
{
    enum { ENOUGH_SLICES = 8 };
    if (layout->slices < ENOUGH_SLICES)
        return length == 1;
    /* A vector that is a little shorter than a short slice, as after diff, is best read as the
     * slice is. */
    bool alike = layout->length <= PBD_NETWORK_LENGTH && length <= layout->length
                     ? 2 * length > layout->length
                     : length == layout->length;
    return length < PBD_SHORT_SLICE || (alike && layout->interleaved);
}

static bool is_sampled(const step_planner *p, int node)
{
    return p->layout->sampled_selection && pbd_selects_by_sampling(p->graph, node);
}

static void use_under(node_plan *node, int guard)
{
    node->guard = !node->uses || node->guard == guard ? guard : 0;
    node->uses++;
}

/* A node that only the first branch of a RARELY needs is guarded by its condition, and is skipped
 * while that is false. */
static void assign_guards(step_planner *p)
{
    for (int i = 0; i < p->graph->output_count; i++)
        use_under(&p->nodes[p->graph->outputs[i]], 0);
    for (int n = p->graph->count - 1; n > 0; n--) {
        const pbd_node *node = &p->graph->nodes[n];
        node_plan *own = &p->nodes[n];
        if (own->guard >= n || node->fallible || kind_of(p, n) == PBD_LEAF)
            own->guard = 0;
        bool guards = node->op == PBD_OP_RARELY && node->length == 1 && node->type == PBD_F64 &&
                      !own->guard && kind_of(p, node->operands[0]) == PBD_MAP;
        for (int i = 0; own->uses && i < pbd_operators[node->op].arity; i++)
            use_under(&p->nodes[node->operands[i]],
                      guards && i == 1 ? node->operands[0] : own->guard);
    }
}

/* Records that `user` needs `operand`, and returns the first level at which that is available. */
static int need(step_planner *p, int user, int operand)
{
    const pbd_node *node = &p->graph->nodes[operand];
    bool whole = kind_of(p, user) == PBD_NONELEMENTWISE &&
                 !(is_sampled(p, user) && operand == p->graph->nodes[user].operands[0]);
    bool broadcast = kind_of(p, user) == PBD_MAP && node->length != p->graph->nodes[user].length;
    if (node->op == PBD_OP_CONSTANT ||
        (node->op == PBD_OP_INPUT && !(whole && p->layout->needs_copy >> node->detail.i64 & 1)))
        return 0;
    bool in_memory = whole || broadcast || kind_of(p, operand) >= PBD_FOLD ||
                     operand == p->nodes[user].guard ||
                     (p->nodes[operand].guard && !p->nodes[user].guard);
    p->schedule->buffered[operand] |= in_memory;
    return p->nodes[operand].level + in_memory;
}

static void assign_levels(step_planner *p)
{
    for (int n = 1; n < p->graph->count; n++) {
        const pbd_node *node = &p->graph->nodes[n];
        bool common = node->op != PBD_OP_INPUT || p->layout->common >> node->detail.i64 & 1;
        for (int i = 0; p->nodes[n].uses && i < pbd_operators[node->op].arity; i++) {
            p->nodes[n].level = (int)pbd_max(p->nodes[n].level, need(p, n, node->operands[i]));
            common &= p->schedule->common[node->operands[i]];
        }
        if (p->nodes[n].guard)
            p->nodes[n].level = (int)pbd_max(p->nodes[n].level, need(p, n, p->nodes[n].guard));
        p->schedule->common[n] = common;
        p->schedule->buffered[n] = p->nodes[n].uses && kind_of(p, n) >= PBD_FOLD;
    }
}

static int compare_steps(const step_goal *a, const step_goal *b)
{
    if (a->level != b->level || a->nonelementwise != b->nonelementwise)
        return a->level != b->level ? a->level - b->level : a->nonelementwise - b->nonelementwise;
    /* Outputs have no guard, and may overwrite what a guarded pass reads. */
    if (a->guard != b->guard)
        return b->guard - a->guard;
    return a->length != b->length ? (a->length < b->length ? -1 : 1) : a->common - b->common;
}

/* Within a pass, outputs are written last, after everything has been read. */
static int compare_goals(const void *left, const void *right)
{
    const step_goal *a = left, *b = right;
    int order = compare_steps(a, b);
    return order ? order : a->output != b->output ? a->output - b->output : a->node - b->node;
}

static int list_goals(step_planner *p, step_goal *goals)
{
    const pbd_node *nodes = p->graph->nodes;
    int count = 0;
    for (int n = 1; n < p->graph->count; n++)
        if (p->schedule->buffered[n])
            goals[count++] = (step_goal){
                .level = p->nodes[n].level,
                .nonelementwise = kind_of(p, n) == PBD_NONELEMENTWISE ? n : 0,
                .guard = p->schedule->common[n] ? 0 : p->nodes[n].guard,
                .length =
                    nodes[kind_of(p, n) == PBD_FOLD || is_sampled(p, n) ? nodes[n].operands[0] : n]
                        .length,
                .common = p->schedule->common[n],
                .node = n,
                .output = -1};
    for (int i = 0; i < p->graph->output_count; i++) {
        int n = p->graph->outputs[i];
        goals[count++] = (step_goal){.level = p->nodes[n].level + (kind_of(p, n) >= PBD_FOLD),
                                     .length = nodes[n].length,
                                     .node = n,
                                     .output = i};
    }
    /* Vectors of one length are written together, in the last pass of that length. */
    for (step_goal *output = goals + count - p->graph->output_count; output < goals + count;
         output++)
        for (const step_goal *other = goals; other < goals + count; other++)
            if (other->length == output->length && !other->nonelementwise && !other->common)
                output->level = (int)pbd_max(output->level, other->level);
    qsort(goals, (size_t)count, sizeof *goals, compare_goals);
    return count;
}

static bool make_steps(step_planner *p, const step_goal *goals, int count)
{
    pbd_steps *schedule = p->schedule;
    for (int first = 0, end = 1; first < count; first = end++) {
        const step_goal *g = &goals[first];
        while (end < count && compare_steps(g, &goals[end]) == 0)
            end++;
        p->level = g->level;
        p->step = &schedule->steps[schedule->step_count++];
        *p->step = (pbd_step){.node = g->nonelementwise,
                              .selects = is_sampled(p, g->nonelementwise),
                              .guard = g->guard,
                              .length = g->length,
                              .common = g->common,
                              .first = schedule->instruction_count};
        if ((!g->nonelementwise || p->step->selects) && !pbd_step_fill(p, g, end - first))
            return false;
    }
    return true;
}

bool pbd_steps_make(pbd_steps *schedule, const pbd_graph *graph, const pbd_slice_layout *layout,
                    pbd_error *err)
{
    int most = graph->count + graph->output_count;
    step_planner p = {
        .schedule = schedule, .graph = graph, .layout = layout, .capacity = most, .err = err};
    *schedule = (pbd_steps){.steps = pbd_new(most, sizeof(pbd_step), err),
                            .instructions = pbd_new(most, sizeof(pbd_instruction), err),
                            .buffered = pbd_new(graph->count, sizeof(bool), err),
                            .common = pbd_new(graph->count, sizeof(bool), err)};
    step_goal *goals = pbd_new(most, sizeof *goals, err);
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
