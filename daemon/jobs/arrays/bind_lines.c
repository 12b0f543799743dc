/* The lines of the operands either follow each other, or are joined end to end. */
#include "jobs/arrays/bind_lines.h"

#include "base/memory.h"
#include "jobs/arrays/assembly.h"

#include <stdlib.h>

typedef struct {
    pbd_lines lines;
    int64_t first_line, first_index; /* in the result */
    bool dense;
} operand;

typedef struct {
    int count;
    bool stacked; /* each line of the result is a line of one operand */
    uint64_t fill;
    operand operands[];
} joining;

/* Those of some lines of the result that this worker holds of an operand. */
static pbd_range held(const operand *x, pbd_range lines)
{
    const int64_t begin = pbd_max(lines.begin, x->lines.own.begin + x->first_line);
    return (pbd_range){begin, pbd_max(begin, pbd_min(lines.end, x->lines.own.end + x->first_line))};
}

static int64_t estimate(const void *state, pbd_range lines)
{
    const joining *self = state;
    int64_t count = 0;
    for (const operand *x = self->operands; x < self->operands + self->count; x++) {
        const pbd_range own = held(x, lines);
        if (own.begin < own.end && !x->dense)
            count += x->lines.starts[pbd_lines_before(&x->lines, own.end - x->first_line)] -
                     x->lines.starts[pbd_lines_before(&x->lines, own.begin - x->first_line)];
        else if (own.begin < own.end)
            count += (own.end - own.begin) * x->lines.length;
    }
    return count;
}

/* A dense operand stores every element, of which those that equal the fill are left out. */
static bool put_line(const joining *self, const operand *x, int64_t number, pbd_assembly *assembly,
                     pbd_context *ctx)
{
    pbd_sparse_line line = pbd_line_numbered(&x->lines, number - x->first_line);
    const int64_t size = pbd_type_size(x->lines.entries.type);
    if (!x->dense)
        return pbd_assembly_put_line(assembly, number, &line, (pbd_range){0, line.count},
                                     x->first_index, ctx);
    int64_t indices[PBD_BLOCK], values[PBD_BLOCK];
    line.base -= x->first_index;
    bool ok = true;
    for (int64_t at = 0; ok && at < line.count; at += PBD_BLOCK) {
        const int64_t count = pbd_min(PBD_BLOCK, line.count - at);
        pbd_line_indices(&line, at, count, indices);
        memcpy(values, (const char *)line.values + at * size, (size_t)(count * size));
        const int64_t kept = pbd_block_drop(indices, values, count, size, self->fill);
        ok = pbd_assembly_put(assembly, number, indices, values, kept, ctx) &&
             pbd_yield_after(count, ctx);
    }
    return ok;
}

/* Puts out the lines that this worker holds of some operands, side by side. */
static bool put_operands(const joining *self, const operand *first, int count, pbd_range lines,
                         pbd_assembly *assembly, pbd_context *ctx)
{
    pbd_range all = {lines.end, lines.begin};
    for (const operand *x = first; x < first + count; x++) {
        const pbd_range own = held(x, lines);
        if (own.begin < own.end)
            all = (pbd_range){pbd_min(all.begin, own.begin), pbd_max(all.end, own.end)};
    }
    bool ok = true;
    for (int64_t number = all.begin; ok && number < all.end; ok = ok && pbd_yield_at(number++, ctx))
        for (const operand *x = first; ok && x < first + count; x++) {
            const pbd_range own = held(x, (pbd_range){number, number + 1});
            ok = own.begin == own.end || put_line(self, x, number, assembly, ctx);
        }
    return ok;
}

static bool make(void *state, pbd_range lines, pbd_assembly *assembly, pbd_context *ctx)
{
    const joining *self = state;
    const int together = self->stacked ? 1 : self->count;
    bool ok = true;
    for (int i = 0; ok && i < self->count; i += together)
        ok = put_operands(self, &self->operands[i], together, lines, assembly, ctx);
    return ok;
}

/* ---- Stacking sparse operands, whose entries move in blocks straight to their places */

/* How many entries here come before a line of the operand, which may lie anywhere. */
static int64_t entries_before(const pbd_lines *lines, int64_t number)
{
    if (number <= lines->own.begin || lines->entries.count == 0)
        return 0;
    if (number >= lines->own.end)
        return lines->entries.count;
    const pbd_sparse_line line = pbd_line_numbered(lines, number);
    return ((const char *)line.keys - (const char *)lines->entries.keys) / line.key_size;
}

/* Collective: the entries of an operand that go to each member, and then those that come. */
static bool count_moves(const pbd_task *task, const operand *x, int dim, int64_t *moves)
{
    const int members = pbd_team_size(task->team);
    for (int m = 0; m < members; m++) {
        const pbd_range own = pbd_lines_owned(task->team, &task->plan->results[0], dim, m);
        moves[m] = entries_before(&x->lines, own.end - x->first_line) -
                   entries_before(&x->lines, own.begin - x->first_line);
    }
    return pbd_team_alltoall(task->team, moves, moves + members);
}

static bool shift_keys(void *keys, int64_t size, pbd_range some, int64_t by, pbd_context *ctx)
{
    for (int64_t done = 0; by && done < some.end - some.begin; done += PBD_YIELD_EVERY) {
        const pbd_range batch = pbd_batch_at(some, done, PBD_YIELD_EVERY);
        for (int64_t i = batch.begin; i < batch.end; i++)
            pbd_word_set(keys, i, size, pbd_word(keys, i, size) + (uint64_t)by);
        if (!pbd_yield_after(batch.end - batch.begin, ctx))
            return false;
    }
    return true;
}

/* Collective. A key counts from its worker's first line, and so changes as it moves. */
static bool append_operand(const pbd_task *task, int input, const operand *x, const int64_t *moves,
                           pbd_lines_writer *writer, pbd_context *ctx)
{
    pbd_team *team = task->team;
    pbd_partition *to = &writer->entries;
    const int64_t *coming = moves + pbd_team_size(team);
    const int64_t key_size = pbd_key_size(to), size = pbd_type_size(to->type);
    bool ok = pbd_team_alltoallv(team, (pbd_blocks){x->lines.entries.keys, moves},
                                 (pbd_blocks){(char *)to->keys + to->count * key_size, coming},
                                 (size_t)key_size) &&
              pbd_team_alltoallv(team, (pbd_blocks){x->lines.entries.values, moves},
                                 (pbd_blocks){(char *)to->values + to->count * size, coming},
                                 (size_t)size);
    for (int m = 0; ok && m < pbd_team_size(team); to->count += coming[m++]) {
        const int64_t first =
            pbd_lines_owned(team, task->plan->inputs[input], writer->dim, m).begin;
        ok = shift_keys(to->keys, key_size, (pbd_range){to->count, to->count + coming[m]},
                        (x->first_line + first - writer->lines.begin) * writer->length, ctx);
    }
    return ok;
}

static bool stack(const joining *self, const pbd_task *task, int dim, pbd_context *ctx)
{
    const pbd_array *result = &task->plan->results[0];
    const int64_t members = pbd_team_size(task->team);
    const pbd_range own = pbd_lines_owned(task->team, result, dim, pbd_team_member(task->team));
    int64_t *moves = pbd_new(2 * members * self->count, sizeof *moves, ctx->err), coming = 0;
    bool ok = moves != NULL;
    for (int i = 0; ok && i < self->count; i++) {
        ok = count_moves(task, &self->operands[i], dim, moves + 2 * members * i);
        for (int m = 0; m < members; m++)
            coming += moves[2 * members * i + members + m];
    }
    pbd_lines_writer writer = {0};
    ok = ok && pbd_lines_begin(&writer, result, dim, own, self->fill, coming, ctx);
    for (int i = 0; ok && i < self->count; i++)
        ok = append_operand(task, i, &self->operands[i], moves + 2 * members * i, &writer, ctx);
    ok = ok && pbd_lines_finish(&writer, task->team, task->sparse_results[0], ctx);
    pbd_lines_writer_close(&writer, ctx);
    free(moves);
    return ok;
}

/* Collective: whether all operands are sparse, and keys have one size wherever there may be some.
 */
static bool find_if_stackable(const joining *self, const pbd_task *task, int dim, bool *stackable)
{
    const pbd_array *result = &task->plan->results[0];
    const pbd_range own = pbd_lines_owned(task->team, result, dim, pbd_team_member(task->team));
    const pbd_partition written = {.span = (own.end - own.begin) * result->dims[1 - dim].length};
    const int64_t key_size = pbd_key_size(&written);
    int64_t found[] = {key_size, -key_size, !self->stacked};
    for (const operand *x = self->operands; x < self->operands + self->count; x++)
        found[2] |=
            x->dense || (x->lines.entries.count > 0 && pbd_key_size(&x->lines.entries) != key_size);
    const bool ok = pbd_team_max(task->team, found, PBD_COUNT(found));
    *stackable = found[0] == -found[1] && !found[2];
    return ok;
}

/* ---- Either way */

static bool join(const pbd_task *task, int dim, int margin, pbd_context *ctx)
{
    const pbd_plan *plan = task->plan;
    joining *self = pbd_new(1, sizeof *self + plan->input_count * sizeof(operand), ctx->err);
    if (!self)
        return false;
    self->stacked = margin == dim;
    bool ok = true;
    for (int64_t offset = 0; ok && self->count < plan->input_count; self->count++) {
        const int i = self->count;
        operand *x = &self->operands[i];
        *(self->stacked ? &x->first_line : &x->first_index) = offset;
        offset += plan->inputs[i]->dims[margin].length;
        x->dense = !plan->sparse_inputs[i].parts;
        self->fill = x->dense ? self->fill : task->vectors[i]->fill;
        ok = pbd_lines_open_unlisted(&x->lines, task->team, plan->inputs[i], task->vectors[i], dim,
                                     ctx);
    }
    bool stackable = false;
    ok = ok && find_if_stackable(self, task, dim, &stackable);
    for (int i = 0; ok && !stackable && i < self->count; i++)
        ok = pbd_lines_list(&self->operands[i].lines, ctx);
    ok = ok &&
         (stackable ? stack(self, task, dim, ctx)
                    : pbd_assemble(task, self->fill, &(pbd_line_maker){self, make, estimate}, ctx));
    for (int i = 0; i < self->count; i++)
        pbd_lines_close(&self->operands[i].lines, ctx);
    free(self);
    return ok;
}

bool pbd_bind_lines(const pbd_task *task, int margin, bool *done, pbd_context *ctx)
{
    const pbd_plan *plan = task->plan;
    const int dim = pbd_array_slowest(&plan->results[0], 0);
    bool ok = true;
    *done = true;
    for (int i = 0; ok && *done && i < plan->input_count; i++)
        if (pbd_array_count(plan->inputs[i]) == 0)
            *done = false;
        else if (plan->sparse_inputs[i].parts)
            ok = pbd_has_compressed_lines(task, i, dim, done);
    return ok && (!*done || join(task, dim, margin, ctx));
}
