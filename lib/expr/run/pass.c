/* Runs one pass. It cuts the batch into tiles, and interprets the step's instructions on each tile,
 * so that intermediate values stay in the L1 cache. Partial results of folds go on a stack
 * (partials.h), which the members of a team join at the end. */
#include "expr/run/state.h"

#include "base/arithmetic.h"

#include <string.h>

/* The slices and positions of one tile. */
typedef struct {
    int64_t slice, slices, position, positions;
} tile_extent;

typedef struct {
    pbd_machine *machine;
    const pbd_step *step;
    const pbd_tiling *tiling;
    const pbd_instruction *instructions;
    pbd_partials partials;
    char *arrived; /* room for the stack of other members */
    tile_extent at;
    pbd_tile tile;
    int64_t pitch;   /* of its registers */
    int64_t first;   /* the operand of a sequence */
    int64_t stride;  /* from one position of a tile to the next */
    pbd_band *bands; /* of the tile's first slice */
    bool warm;       /* a tile has run, so the values that all tiles share are loaded */
} tile_pass;

static int64_t leaves_before(const pbd_tiling *t, int64_t position)
{
    return position / t->chunk * pbd_ceil_div(t->chunk, t->leaf) +
           pbd_ceil_div(position % t->chunk, t->leaf);
}

/* Of a run of members. */
static pbd_range leaves_of(const pbd_tiling *t, int first, int end)
{
    return (pbd_range){leaves_before(t, pbd_cut_range(t->distributed, first).begin),
                       leaves_before(t, pbd_cut_range(t->distributed, end).begin)};
}

static int64_t entry_bytes(const pbd_machine *machine, const pbd_step *step)
{
    return step->folds * pbd_round_up(machine->batch, 8) * 8;
}

static int64_t stack_bytes(const pbd_machine *machine, const pbd_step *step, const pbd_tiling *t)
{
    return entry_bytes(machine, step) * pbd_partials_depth(leaves_before(t, step->length));
}

/* The registers, the stack of partial results, the merging kernels, and a stack that arrives. */
int64_t pbd_pass_bytes(const pbd_machine *machine, const pbd_step *step, const pbd_tiling *tiling)
{
    return step->registers * tiling->register_bytes +
           (tiling->distributed ? 2 : 1) * stack_bytes(machine, step, tiling) +
           step->folds * (int64_t)sizeof(void *);
}

static int64_t size_of(const tile_pass *p, const pbd_instruction *instruction)
{
    return pbd_type_size(p->machine->graph->nodes[instruction->node].type);
}

/* A grid with a row for each slice, as the rows of the tile. */
static pbd_strided oriented(const tile_pass *p, char *data, int64_t slice, int64_t position)
{
    return p->tiling->across ? (pbd_strided){data, position, slice}
                             : (pbd_strided){data, slice, position};
}

static pbd_strided register_of(const tile_pass *p, const pbd_instruction *instruction)
{
    return (pbd_strided){p->machine->work + instruction->home * p->tiling->register_bytes, p->pitch,
                         1};
}

static pbd_strided block_grid(const tile_pass *p, const pbd_batch_vector *block, int64_t size)
{
    int64_t position = block->length == 1 ? 0 : block->position;
    int64_t offset = p->at.slice * block->slice + p->at.position * position;
    return oriented(p, (char *)block->data + offset * size, block->slice, position * p->stride);
}

/* The tile in a view, from its position `skip` on. Returns how many positions are evenly spaced. */
static inline int64_t view_grid(const tile_pass *p, const pbd_slice_view *view, int64_t size,
                                int64_t skip, pbd_strided *grid)
{
    const pbd_loop_nest *walk = &view->positions;
    int64_t position = p->at.position + skip * p->stride, left = p->at.positions - skip;
    int64_t stride = walk->loops ? walk->loop[0].stride : 0;
    int64_t offset = view->start + (p->machine->first + p->at.slice) * view->slice +
                     (walk->loops > 1 ? pbd_loop_nest_offset(walk, position) : position * stride);
    *grid = oriented(p, (char *)view->data + offset * size, view->slice, stride * p->stride);
    return walk->loops > 1
               ? pbd_min(left, pbd_ceil_div(walk->loop[0].length - position % walk->loop[0].length,
                                            p->stride))
               : left;
}

static void move(const tile_pass *p, const pbd_slice_view *view, pbd_direction direction,
                 pbd_strided local, int64_t size)
{
    const pbd_loop_nest *walk = &view->positions;
    bool across = p->tiling->across;
    for (int64_t done = 0, run; done < p->at.positions; done += run) {
        pbd_strided far;
        run = view_grid(p, view, size, done, &far);
        int64_t rows = across ? run : p->tile.rows, columns = across ? p->tile.width : run;
        /* Within one slice, whole runs of the fastest loop are the rows of one copy. */
        if (!across && rows == 1 && p->stride == 1 && walk->loops > 1 &&
            run == walk->loop[0].length) {
            const int64_t first = (p->at.position + done) / run % walk->loop[1].length;
            rows = pbd_min((p->at.positions - done) / run, walk->loop[1].length - first);
            far.row = walk->loop[1].stride;
            local.row = run;
            run *= rows;
        }
        pbd_strided_copy(direction == PBD_FETCH ? local : far, direction == PBD_FETCH ? far : local,
                         rows, columns, size);
        local.data = (char *)local.data + run * (across ? local.row : 1) * size;
    }
}

/* Values are read where they lie if the kernels can do that, and otherwise from a copy. */
static pbd_operand load(const tile_pass *p, const pbd_instruction *instruction)
{
    const pbd_machine *machine = p->machine;
    const pbd_node *node = &machine->graph->nodes[instruction->node];
    int64_t size = pbd_type_size(node->type);
    pbd_strided from, copy = register_of(p, instruction);
    const pbd_slice_view *view =
        node->op == PBD_OP_INPUT ? &machine->inputs[node->detail.i64] : NULL;
    bool even = !view || view_grid(p, view, size, 0, &from) == p->at.positions;
    if (!view)
        from = block_grid(p, &machine->nodes[instruction->node].values, size);
    const pbd_node_range *range = &machine->nodes[instruction->node].range;
    if (p->at.position + p->at.positions <= range->near.end && p->at.position >= range->near.begin)
        from.data = (char *)range->nearby + p->at.position * size;
    if (even && (from.column == 0 || from.column == 1 || p->tile.width == 1))
        return (pbd_operand){from.data, from.row, from.column != 0};
    if (even)
        pbd_strided_copy(copy, from, p->tile.rows, p->tile.width, size);
    else
        move(p, view, PBD_FETCH, copy, size);
    return (pbd_operand){copy.data, copy.row, 1};
}

static bool compute(const tile_pass *p, const pbd_instruction *instruction, pbd_tile *tile,
                    pbd_operand *value)
{
    const pbd_machine *machine = p->machine;
    const pbd_node *node = &machine->graph->nodes[instruction->node];
    pbd_tile_kernel *kernel = instruction->kernel;
    pbd_strided to = register_of(p, instruction), far;
    const pbd_slice_view *scattered = NULL;
    if (instruction->destination == PBD_TO_BUFFER) {
        to = block_grid(p, &machine->nodes[instruction->node].values, size_of(p, instruction));
    } else if (instruction->destination == PBD_TO_OUTPUT) {
        const pbd_slice_view *view = &machine->outputs[instruction->number];
        if (view_grid(p, view, size_of(p, instruction), 0, &far) < p->at.positions ||
            (far.column != 1 && p->tile.width > 1))
            scattered = view;
        else
            to = far;
        if (!scattered && machine->config->large_outputs && p->tile.width >= 4 * PBD_WIDEST)
            kernel = pbd_tile_kernels_for(machine->graph->isa, node->type)->stream;
    }
    tile->out = to.data;
    tile->out_row = to.row;
    *value = (pbd_operand){to.data, to.row, 1};
    /* A distributed operator may have written the output already. */
    bool ok =
        (instruction->destination == PBD_TO_OUTPUT && to.data == tile->in[0].data) || kernel(tile);
    if (scattered)
        move(p, scattered, PBD_STORE, to, size_of(p, instruction));
    return ok;
}

/* Copies field by field, as the operand was written a moment ago. A wider load would defeat store
 * forwarding. */
static void copy_operand(pbd_operand *to, const volatile pbd_operand *from)
{
    to->data = from->data;
    to->row = from->row;
    to->step = from->step;
}

static bool run_tile(tile_pass *p, pbd_error *err)
{
    pbd_operand *values = p->machine->values;
    bool across = p->tiling->across;
    p->tile.rows = across ? p->at.positions : p->at.slices;
    p->tile.width = across ? p->at.slices : p->at.positions;
    p->pitch = (p->tile.width + PBD_WIDEST - 1) & -PBD_WIDEST;
    pbd_tile *tile = &p->tile;
    tile->ahead = (pbd_prefetch){.address = (uintptr_t)values * PBD_BYTE};
    bool looks = p->machine->streams &&
                 (!p->machine->by_batch ||
                  (p->step->length == p->machine->config->layout.length && !p->step->guard));
    for (int i = 0, stream = 0, kernels = 0; i < p->step->count; i++) {
        const pbd_instruction *instruction = &p->instructions[i];
        if (p->warm && instruction->is_fixed)
            continue;
        if (looks && instruction->prefetches) {
            pbd_prefetch *ahead = &p->machine->ahead[stream];
            tile->ahead.address = ahead->address;
            tile->ahead.pace = ahead->pace;
            ahead->address += ahead->pace * (uint64_t)(p->tile.rows * p->tile.width);
            stream +=
                ++kernels == p->machine->stream_ends[stream] && stream + 1 < p->machine->streams;
        }
        for (int k = 0; k < instruction->arity; k++)
            copy_operand(&tile->in[k], &values[instruction->operands[k]]);
        if (instruction->action == PBD_DO_SEQUENCE) {
            p->first = p->machine->graph->nodes[instruction->node].detail.i64 + p->at.position;
            tile->in[0] = (pbd_operand){&p->first, across, across ? 0 : p->stride};
        }
        if (instruction->action == PBD_DO_LOAD) {
            values[i] = load(p, instruction);
        } else if (instruction->action == PBD_DO_FOLD) {
            tile->out = pbd_partial(&p->partials, p->partials.count, instruction->number) +
                        p->at.slice * size_of(p, instruction);
            instruction->kernel(tile);
        } else if (instruction->action == PBD_DO_FILTER) {
            tile->out = p->bands;
            tile->out_row = p->machine->graph->nodes[instruction->node].length;
            instruction->kernel(tile);
        } else if (!compute(p, instruction, tile, &values[i])) {
            return pbd_graph_fail(p->machine->graph, instruction->node, err);
        }
    }
    p->warm = true;
    return true;
}

/* This and the next two make a pbd_join of the members' stacks of partial results. */
static int64_t bytes_of_stack(void *self, int first, int end)
{
    const tile_pass *p = self;
    int64_t entries = 0;
    for (pbd_range left = leaves_of(p->tiling, first, end); left.begin < left.end; entries++)
        left.begin += pbd_subtree(left);
    return entries * entry_bytes(p->machine, p->step);
}

static void append_stack(void *self, int first, int end)
{
    tile_pass *p = self;
    int64_t entry = entry_bytes(p->machine, p->step);
    const char *from = p->arrived;
    for (pbd_range left = leaves_of(p->tiling, first, end); left.begin < left.end; from += entry) {
        memcpy(pbd_partial(&p->partials, p->partials.count, 0), from, (size_t)entry);
        pbd_partials_push(&p->partials, pbd_subtree(left));
        left.begin = p->partials.next;
    }
}

static void finish_stack(void *self)
{
    pbd_partials_finish(&((tile_pass *)self)->partials);
}

static bool finish_folds(tile_pass *p)
{
    const pbd_machine_team *team = &p->machine->config->team;
    pbd_join stacks = {p,
                       p->partials.entries,
                       p->arrived,
                       bytes_of_stack,
                       append_stack,
                       finish_stack,
                       entry_bytes(p->machine, p->step)};
    if (!p->tiling->distributed)
        finish_stack(p);
    else if (!team->join(team->self, &stacks))
        return false;
    for (const pbd_instruction *i = p->instructions; i < p->instructions + p->step->count; i++)
        if (i->action == PBD_DO_FOLD)
            memcpy(p->machine->nodes[i->node].values.data, pbd_partial(&p->partials, 0, i->number),
                   (size_t)(p->partials.slices * size_of(p, i)));
    return true;
}

static void start_folds(tile_pass *p, int64_t slices, int64_t position)
{
    pbd_machine *machine = p->machine;
    pbd_partials *partials = &p->partials;
    partials->entries = machine->work + p->step->registers * p->tiling->register_bytes;
    pbd_tile_kernel **merges =
        (pbd_tile_kernel **)(partials->entries + stack_bytes(machine, p->step, p->tiling));
    for (const pbd_instruction *i = p->instructions; i < p->instructions + p->step->count; i++) {
        const pbd_node *node = &machine->graph->nodes[i->node];
        if (i->action == PBD_DO_FOLD)
            merges[i->number] = pbd_tile_kernels_for(machine->graph->isa, node->type)
                                    ->map[pbd_operators[node->op].merge];
    }
    partials->folds = p->step->folds;
    partials->merges = merges;
    partials->batch = pbd_round_up(machine->batch, 8);
    partials->slices = slices;
    partials->next = leaves_before(p->tiling, position);
    p->arrived = (char *)(merges + p->step->folds);
}

/* Sets only the fields that need it, as clearing the whole struct for each batch would be slow. */
static void open_pass(tile_pass *p, pbd_machine *machine, int number, int64_t stride)
{
    p->partials.count = 0;
    p->machine = machine;
    p->step = &machine->schedule.steps[number];
    p->tiling = &machine->tilings[number];
    p->instructions = machine->schedule.instructions + p->step->first;
    p->stride = stride;
    p->bands = NULL;
    p->warm = false;
    p->tile.in[0].data = NULL;
}

/* A pass yields after each leaf. With a long program, one leaf of a whole batch takes too long. */
static bool run_tile_yielding(tile_pass *p, double done, pbd_context *ctx)
{
    enum { LONG_PROGRAM = 64 };
    return run_tile(p, ctx->err) &&
           (p->step->effort < LONG_PROGRAM ||
            pbd_machine_yield_after(p->machine, p->step->effort * p->at.slices * p->at.positions,
                                    done, ctx));
}

bool pbd_pass_filter(pbd_machine *machine, int number, pbd_band *bands, pbd_range slices,
                     pbd_range positions, int64_t stride, pbd_context *ctx)
{
    tile_pass p;
    open_pass(&p, machine, number, stride);
    int64_t count = slices.end - slices.begin, each = machine->graph->nodes[p.step->node].length;
    for (p.at.position = positions.begin; p.at.position < positions.end;
         p.at.position += p.at.positions * stride) {
        p.at.positions =
            pbd_min(p.tiling->leaf, pbd_ceil_div(positions.end - p.at.position, stride));
        machine->streams *= machine->by_batch;
        if (!machine->by_batch && stride == 1 && count == machine->slices)
            pbd_prefetch_for_leaf(machine, number, p.at.position);
        for (p.at.slice = slices.begin; p.at.slice < slices.end; p.at.slice += p.tiling->group) {
            p.at.slices = pbd_min(p.tiling->group, slices.end - p.at.slice);
            p.bands = bands + (p.at.slice - slices.begin) * each;
            if (!run_tile_yielding(&p, 0, ctx))
                return false;
        }
        if (!pbd_machine_yield_after(machine, (p.step->count + each) * count * p.at.positions, 0,
                                     ctx))
            return false;
    }
    return true;
}

bool pbd_pass_run(pbd_machine *machine, int number, pbd_context *ctx)
{
    enum { RESYNC = 16 }; /* leaves of one slice, after which the prefetch address is corrected */
    tile_pass p;
    open_pass(&p, machine, number, 1);
    const pbd_step *step = p.step;
    const pbd_tiling *t = p.tiling;
    pbd_range held = t->distributed ? pbd_cut_range(t->distributed, machine->config->team.member)
                                    : (pbd_range){0, step->length};
    int64_t slices = step->common ? 1 : machine->slices, chunk_end = held.begin;
    int64_t leaves = 0;
    start_folds(&p, slices, held.begin);
    for (p.at.position = held.begin; p.at.position < held.end; p.at.position += p.at.positions) {
        if (p.at.position == chunk_end)
            chunk_end = pbd_min(chunk_end + t->chunk, held.end);
        p.at.positions = pbd_min(t->leaf, chunk_end - p.at.position);
        if (!machine->by_batch && (slices > 1 || leaves++ % RESYNC == 0))
            pbd_prefetch_for_leaf(machine, number, p.at.position);
        double done = (double)(p.at.position - held.begin) / (double)(held.end - held.begin);
        for (p.at.slice = 0; p.at.slice < slices; p.at.slice += t->group) {
            p.at.slices = pbd_min(t->group, slices - p.at.slice);
            if (!run_tile_yielding(&p, done, ctx))
                return false;
        }
        if (step->folds)
            pbd_partials_push(&p.partials, 1);
        if (!pbd_machine_yield_after(machine, step->count * (slices * p.at.positions + PBD_WIDEST),
                                     done, ctx))
            return false;
    }
    return !step->folds || finish_folds(&p);
}
