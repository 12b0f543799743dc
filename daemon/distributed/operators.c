/* The table of distributed operators, and what surrounds each run of one: describing its operands
 * as parts, and placing its result. */
#include "base/memory.h"
#include "distributed/global_op.h"

#include <stdlib.h>

typedef struct {
    pbd_distributed_operator *run;
    int words;      /* of working memory for each element, beside that of the operator's kernel */
    bool canonical; /* its values are canonical, so it may write straight into an output */
    bool bypassed;  /* on a team of one, the local kernel is faster */
} distributed_method;

/* The fallback for an operator without a distributed form: the first worker gathers the operands,
 * and scatters the result. */
static bool gathered(pbd_global_op *op)
{
    const pbd_node *node = &op->graph->nodes[op->node];
    bool first = pbd_team_member(op->team) == 0, elsewhere = op->out.cut.parts > 1;
    pbd_batch_vector in[2], out = pbd_flat(op->out.data, first ? node->length : 0);
    if (elsewhere && !(out.data = pbd_global_buffer(op, out.length, pbd_type_size(node->type))))
        return false;
    return pbd_global_gather(op, 0, first, &in[0]) && pbd_global_gather(op, 1, first, &in[1]) &&
           pbd_local_kernel(op, node->op, op->in->array.type, out, in[0], in[1]) &&
           (!elsewhere || pbd_redistribute(op->team, &op->out, PBD_STORE,
                                           pbd_region_of((pbd_range){0, out.length}), out.data));
}

static distributed_method method_of(pbd_op op, int members)
{
    static const distributed_method methods[PBD_OPS] = {
        [PBD_OP_WINDOW] = {pbd_distributed_window},
        [PBD_OP_REVERSE] = {pbd_distributed_reverse, .canonical = true},
        [PBD_OP_CONCAT] = {pbd_distributed_concat},
        [PBD_OP_PACK] = {pbd_distributed_pack, 1, .canonical = true},
        [PBD_OP_INDEX] = {pbd_distributed_index, 4, .bypassed = true},
        [PBD_OP_EXCLUDE] = {pbd_distributed_exclude, 4, .bypassed = true},
        [PBD_OP_COUNT_BELOW] = {pbd_distributed_search, .canonical = true},
        [PBD_OP_COUNT_AT_MOST] = {pbd_distributed_search, .canonical = true},
        [PBD_OP_LOCATE] = {pbd_distributed_search, .canonical = true},
        [PBD_OP_TALLY] = {pbd_distributed_tally, 4, .canonical = true, .bypassed = true},
        [PBD_OP_CUMSUM] = {pbd_distributed_scan, .canonical = true},
        [PBD_OP_CUMMIN] = {pbd_distributed_scan, .canonical = true},
        [PBD_OP_CUMMAX] = {pbd_distributed_scan, .canonical = true},
        [PBD_OP_SORT] = {pbd_distributed_sort, 2, .canonical = true, .bypassed = true},
        [PBD_OP_SELECT] = {pbd_distributed_select, 5, .bypassed = true},
        [PBD_OP_ORDER] = {pbd_distributed_order, 5, .canonical = true, .bypassed = true},
        [PBD_OP_RANK] = {pbd_distributed_rank, 4, .canonical = true, .bypassed = true},
    };
    bool gathers = !methods[op].run || (members == 1 && methods[op].bypassed);
    return gathers ? (distributed_method){gathered, members == 1 ? 0 : 3, false, false}
                   : methods[op];
}

int64_t pbd_distributed_bytes(const pbd_graph *graph, const pbd_machine_config *config)
{
    enum { FIXED = 4 * PBD_MIB };
    int64_t results = 0, work = 0, members = config->team.members;
    for (int n = 1; n < graph->count; n++) {
        const pbd_node *node = &graph->nodes[n];
        if (!node->live || !pbd_runs_distributed(config, graph, n))
            continue;
        int64_t longest = pbd_longest_operand(graph, n),
                bytes = pbd_times(node->length, pbd_type_size(node->type));
        results = pbd_plus(
            results, pbd_times(bytes, pbd_distributed_cut(config, node->length) ? 1 : members));
        bytes = pbd_plus(pbd_times(longest, 8 * (int64_t)method_of(node->op, (int)members).words),
                         pbd_batch_scratch(node->op, longest));
        /* Each member gets all of what is searched. */
        if (method_of(node->op, (int)members).run == pbd_distributed_search)
            bytes = pbd_times(graph->nodes[node->operands[0]].length, 8 * members);
        work = pbd_max(work, pbd_plus(bytes, FIXED * members));
    }
    return pbd_plus(results, work);
}

static pbd_part part_of(const pbd_global_op *op, const pbd_machine_config *config,
                        const pbd_node *node)
{
    const pbd_cut *cut = pbd_distributed_cut(config, node->length);
    return pbd_global_part(op, node->type,
                           cut ? *cut : (pbd_cut){node->length, node->length + 1, 1}, NULL);
}

/* A replicated vector is copied, as it may be a view that runs backwards. */
static bool open_operand(pbd_global_op *op, const pbd_machine_config *config, int i,
                         const pbd_batch_vector *block)
{
    const pbd_node *nodes = op->graph->nodes;
    pbd_part *part = &op->in[i];
    *part = part_of(op, config, &nodes[nodes[op->node].operands[i]]);
    int64_t size = pbd_type_size(part->array.type);
    if (pbd_distributed_cut(config, block->length)) {
        part->data = pbd_element_at(block->data, part->range.begin, size);
        return true;
    }
    if (!(part->data = op->everywhere[i] = pbd_global_buffer(op, block->length, size)))
        return false;
    pbd_strided_copy((pbd_strided){part->data, 0, 1},
                     (pbd_strided){block->data, 0, block->position}, 1, block->length, size);
    return true;
}

static bool open_result(pbd_global_op *op, pbd_distributed_state *state, bool canonical)
{
    const pbd_node *node = &state->graph->nodes[op->node];
    bool distributed = pbd_distributed_cut(state->config, node->length);
    int64_t size = pbd_type_size(node->type);
    op->out = part_of(op, state->config, node);
    for (int i = 0; distributed && canonical && i < state->graph->output_count; i++)
        if (state->graph->outputs[i] == op->node)
            op->out.data = state->outputs[i].data;
    if (!op->out.data)
        op->out.data = state->results[op->node] =
            pbd_buffer((distributed ? pbd_held(&op->out) : node->length) * size, op->ctx->err);
    *op->result = (pbd_node_range){
        .data = pbd_element_at(op->out.data, distributed ? -op->out.range.begin : 0, size)};
    return op->out.data != NULL;
}

static bool close_result(const pbd_global_op *op, const pbd_machine_config *config)
{
    pbd_range lacking = {pbd_held(&op->out), op->out.cut.count};
    pbd_tile_kernels_for(op->ctx->isa, PBD_F64)->fence();
    return pbd_distributed_cut(config, lacking.end) ||
           pbd_redistribute(op->team, &op->out, PBD_FETCH, pbd_region_of(lacking), op->out.data);
}

bool pbd_distributed_run(void *self, int node, const pbd_batch *batch, pbd_node_range *result)
{
    pbd_distributed_state *state = self;
    const pbd_graph *graph = state->graph;
    pbd_type type = graph->nodes[graph->nodes[node].operands[0]].type;
    distributed_method way = method_of(graph->nodes[node].op, pbd_team_size(state->team));
    pbd_global_op op = {.team = state->team,
                        .graph = graph,
                        .node = node,
                        .ctx = batch->ctx,
                        .kernels = pbd_range_kernels_for(batch->ctx->isa, type),
                        .size = pbd_type_size(type),
                        .result = result};
    bool ok = (state->results ||
               (state->results = pbd_new(graph->count, sizeof(void *), batch->ctx->err))) &&
              open_operand(&op, state->config, 0, &batch->in[0]) &&
              open_operand(&op, state->config, 1, &batch->in[1]) &&
              open_result(&op, state, way.canonical) && way.run(&op) &&
              close_result(&op, state->config);
    while (op.buffer_count > 0)
        pbd_buffer_free(op.buffers[--op.buffer_count]);
    return ok;
}

void pbd_distributed_free(pbd_distributed_state *state)
{
    for (int n = 0; state->results && n < state->graph->count; n++)
        pbd_buffer_free(state->results[n]);
    free(state->results);
}
