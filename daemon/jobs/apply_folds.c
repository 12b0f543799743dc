/* Sums and extremes of sparse slices, in sweeps over the entries as they are stored. A sweep adds
 * the entries' terms to a subtotal for each slice. The slice's owner then joins those, and computes
 * what follows from the totals, some of which the next sweep takes. */
#include "apply/subtotals.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "jobs/apply.h"
#include "vector/meter.h"

#include <stdlib.h>

enum { MOST_FOLDS = 4 }; /* in one sweep */

typedef struct {
    bool needed;
    bool ready;  /* it has `own`, or a sweep can compute it */
    bool guards; /* it is the condition of a RARELY */
    int64_t true_somewhere;
    void *own;   /* a single value of each of this worker's slices */
    void *seen;  /* likewise of all slices whose entries it sees */
    void *block; /* its values at some entries */
    pbd_subtotal *subtotals;
    int64_t subtotal_count;
} progress;

typedef struct {
    const pbd_graph *graph;
    const pbd_slices *slices;
    const pbd_vector *vector; /* NULL if the entries have been dealt out */
    pbd_team *team;
    const pbd_subtotal_kernels *kernels;
    int64_t owned, seen; /* numbers of slices */
    progress *nodes;
    int folds[MOST_FOLDS], fold_count;
    int *swept, swept_count; /* the nodes that those need, in their order */
    int64_t keys[PBD_BLOCK], values[PBD_BLOCK];
} folding;

static bool is_foldable(const pbd_graph *graph, const pbd_node *node, int64_t length)
{
    if (pbd_operators[node->op].kind == PBD_FOLD)
        return node->op != PBD_OP_PROD && graph->nodes[node->operands[0]].length == length;
    if (node->op == PBD_OP_INPUT)
        return node->detail.i64 == 0;
    return (node->op == PBD_OP_CONSTANT || pbd_operators[node->op].kind == PBD_MAP) &&
           (node->length == 1 || node->length == length);
}

bool pbd_apply_can_fold(const pbd_apply *apply, int64_t stored, bool *can, pbd_error *err)
{
    enum { FEWEST = 4, WORDS = 8 }; /* entries for each slice, and memory for each entry */
    const pbd_graph *graph = &apply->compiled.program.graph;
    const pbd_slices *s = &apply->slices;
    bool *live = pbd_graph_live(graph, err);
    if (!live)
        return false;
    int64_t words = 0;
    *can = apply->shortens && graph->nodes[graph->outputs[0]].length == 1 &&
           s->count <= stored / FEWEST && pbd_min(s->length, stored) < UINT32_MAX;
    for (int n = 1; *can && n < graph->count; n++) {
        *can = !live[n] || is_foldable(graph, &graph->nodes[n], s->length);
        words += !live[n] ? 0 : graph->nodes[n].length == 1 ? s->count : PBD_BLOCK;
    }
    *can = *can && words <= WORDS * stored + PBD_MIB;
    free(live);
    return true;
}

static const pbd_node *node_of(const folding *f, int n)
{
    return &f->graph->nodes[n];
}

static int64_t size_of(const folding *f, int n)
{
    return pbd_type_size(node_of(f, n)->type);
}

static bool reserve(void **words, int64_t count, pbd_error *err)
{
    return *words || (*words = pbd_metered(8 * count, err));
}

/* An operand that is not computed yet is one that the node does not use. */
static bool map(const folding *f, int n, bool of_entries, void *out, int64_t count, pbd_error *err)
{
    const pbd_node *node = node_of(f, n);
    const pbd_tile_kernels *kernels = pbd_tile_kernels_for(f->graph->isa, node->type);
    pbd_tile tile = {.rows = 1, .width = count, .out = out};
    for (int i = 0; i < pbd_operators[node->op].arity; i++) {
        const progress *operand = &f->nodes[node->operands[i]];
        const void *values = of_entries ? operand->block : operand->own;
        tile.in[i] = values ? (pbd_operand){values, 0, 1}
                            : (pbd_operand){&node_of(f, node->operands[i])->detail, 0, 0};
    }
    tile.ahead.address = (uintptr_t)out * PBD_BYTE;
    return count == 0 ||
           (node->op == PBD_OP_CAST ? kernels->cast_from[node_of(f, node->operands[0])->type]
                                    : kernels->map[node->op])(&tile) ||
           pbd_graph_blame(f->graph, n, err);
}

/* Computes the swept nodes at `count` of `values`, whose slices are in `keys`. */
static bool compute_terms(folding *f, bool of_own, int64_t count, pbd_error *err)
{
    for (const int *n = f->swept; n < f->swept + f->swept_count; n++) {
        const progress *p = &f->nodes[*n];
        const int64_t size = size_of(f, *n);
        const void *singles = of_own || !f->vector ? p->own : p->seen;
        void *block = p->block;
        for (int64_t i = 0; singles && i < count; i++)
            pbd_word_set(block, i, size, pbd_word(singles, f->keys[i], size));
        if (!singles && !map(f, *n, true, block, count, err))
            return false;
    }
    return pbd_proceed(err);
}

static const void *terms_of(const folding *f, int fold)
{
    return f->nodes[node_of(f, fold)->operands[0]].block;
}

static bool add_block(folding *f, int64_t count, pbd_error *err)
{
    if (!compute_terms(f, false, count, err))
        return false;
    for (const int *n = f->folds; n < f->folds + f->fold_count; n++)
        f->kernels->add(node_of(f, *n), f->nodes[*n].subtotals, f->keys, terms_of(f, *n), count);
    return true;
}

static bool add_entries(folding *f, pbd_error *err)
{
    pbd_slices_cursor cursor = {0};
    for (int64_t count;
         (count = pbd_slices_scan(f->slices, f->vector, &cursor, f->keys, f->values));)
        if (!add_block(f, count, err))
            return false;
    return true;
}

static void keep_subtotals(progress *p, pbd_subtotal *subtotals, int64_t count)
{
    pbd_metered_free(p->subtotals, p->subtotal_count * (int64_t)sizeof *subtotals);
    p->subtotals = subtotals;
    p->subtotal_count = subtotals ? count : 0;
}

/* Leaves the subtotals of this worker's own slices, over all workers. */
static bool join_subtotals(const folding *f, int n, pbd_error *err)
{
    const int64_t members = pbd_team_size(f->team), size = sizeof(pbd_subtotal);
    int64_t *counts = pbd_new(2 * members, sizeof *counts, err);
    pbd_subtotal *arrived = counts ? pbd_metered(members * f->owned * size, err) : NULL;
    for (int64_t m = 0; arrived && m < members; m++) {
        counts[m] = pbd_share(f->seen, members, m + 1) - pbd_share(f->seen, members, m);
        counts[members + m] = f->owned;
    }
    bool ok = arrived && pbd_team_deal(f->team, (pbd_blocks){f->nodes[n].subtotals, counts},
                                       (pbd_blocks){arrived, counts + members}, (size_t)size, err);
    for (int64_t m = 1; ok && m < members; m++) {
        f->kernels->join(node_of(f, n), arrived, arrived + m * f->owned, f->owned);
        ok = pbd_proceed(err);
    }
    keep_subtotals(&f->nodes[n], arrived, members * f->owned);
    free(counts);
    return ok;
}

static bool finish_totals(folding *f, pbd_error *err)
{
    pbd_words_fill(f->values, PBD_BLOCK, pbd_type_size(f->slices->type), f->slices->fill);
    for (int64_t first = 0; first < f->owned; first += PBD_BLOCK) {
        int64_t count = pbd_min(PBD_BLOCK, f->owned - first);
        for (int64_t i = 0; i < count; i++)
            f->keys[i] = first + i;
        if (!compute_terms(f, true, count, err))
            return false;
        for (const int *n = f->folds; n < f->folds + f->fold_count; n++)
            f->kernels->finish(node_of(f, *n), f->nodes[*n].subtotals + first, terms_of(f, *n),
                               f->slices->length, (char *)f->nodes[*n].own + first * size_of(f, *n),
                               count);
    }
    return true;
}

static bool show_everywhere(const folding *f, int n, pbd_error *err)
{
    progress *p = &f->nodes[n];
    pbd_part part = {
        .array = {.type = node_of(f, n)->type, .ndim = 1, .dims = {{.length = f->seen}}},
        .cut = {f->seen, 1, (int)pbd_min(pbd_team_size(f->team), f->seen)},
        .range = f->slices->own,
        .data = p->own};
    return p->seen || (reserve(&p->seen, f->seen, err) &&
                       pbd_redistribute(f->team, &part, PBD_FETCH,
                                        pbd_region_of((pbd_range){0, f->seen}), p->seen, err));
}

static bool list_swept(folding *f, pbd_error *err)
{
    for (int n = 1; n < f->graph->count; n++)
        f->nodes[n].needed = false;
    for (int k = 0; k < f->fold_count; k++)
        f->nodes[node_of(f, f->folds[k])->operands[0]].needed = true;
    for (int n = f->graph->count - 1; n > 0; n--)
        for (int i = 0; f->nodes[n].needed && node_of(f, n)->length > 1 && i < PBD_MAX_ARITY; i++)
            f->nodes[node_of(f, n)->operands[i]].needed = true;
    bool ok = true;
    f->swept_count = 0;
    for (int n = 1; ok && n < f->graph->count; n++) {
        progress *p = &f->nodes[n];
        if (!p->needed || pbd_operators[node_of(f, n)->op].kind == PBD_LEAF)
            continue;
        f->swept[f->swept_count++] = n;
        ok = reserve(&p->block, PBD_BLOCK, err) &&
             (!p->own || !f->vector || show_everywhere(f, n, err));
    }
    return ok;
}

static bool sweep(folding *f, pbd_error *err)
{
    const int64_t bytes = f->seen * (int64_t)sizeof(pbd_subtotal);
    bool ok = list_swept(f, err);
    for (int k = 0; ok && k < f->fold_count; k++) {
        progress *p = &f->nodes[f->folds[k]];
        keep_subtotals(p, pbd_metered(bytes, err), f->seen);
        ok = p->subtotals && pbd_fill_proceeding(p->subtotals, bytes / 8, 8, 0, err) &&
             reserve(&p->own, f->owned, err);
    }
    ok = ok && add_entries(f, err);
    for (int k = 0; ok && f->vector && k < f->fold_count; k++)
        ok = join_subtotals(f, f->folds[k], err);
    ok = ok && finish_totals(f, err);
    for (int k = 0; k < f->fold_count; k++) {
        keep_subtotals(&f->nodes[f->folds[k]], NULL, 0);
        f->nodes[f->folds[k]].ready = true;
    }
    return ok;
}

static bool uses(const folding *f, const pbd_node *node, int operand)
{
    return node->op != PBD_OP_RARELY || node->length > 1 || operand != 1 ||
           pbd_operators[node_of(f, node->operands[0])->op].kind != PBD_MAP ||
           f->nodes[node->operands[0]].true_somewhere;
}

static void mark_needs(folding *f)
{
    for (int n = 1; n < f->graph->count; n++)
        f->nodes[n].needed = n == f->graph->outputs[0];
    for (int n = f->graph->count - 1; n > 0; n--) {
        const pbd_node *node = node_of(f, n);
        for (int i = 0; f->nodes[n].needed && i < pbd_operators[node->op].arity; i++)
            f->nodes[node->operands[i]].needed |= uses(f, node, i);
    }
}

/* Collective. */
static bool compute_single(folding *f, int n, pbd_error *err)
{
    progress *p = &f->nodes[n];
    if (!reserve(&p->own, f->owned, err) || !map(f, n, false, p->own, f->owned, err))
        return false;
    p->true_somewhere = p->guards && pbd_block_stored(p->own, f->owned, size_of(f, n), 0) > 0;
    return p->guards ? pbd_team_most(f->team, &p->true_somewhere, err) : pbd_proceed(err);
}

/* Computes all that needs no further sweep, and chooses the folds of the next one. */
static bool advance(folding *f, pbd_error *err)
{
    mark_needs(f);
    f->fold_count = 0;
    for (int n = 1; n < f->graph->count; n++) {
        const pbd_node *node = node_of(f, n);
        const pbd_operator *op = &pbd_operators[node->op];
        bool can = f->nodes[n].needed && !f->nodes[n].ready;
        for (int i = 0; can && i < op->arity; i++)
            can = f->nodes[node->operands[i]].ready || !uses(f, node, i);
        if (can && op->kind == PBD_FOLD && f->fold_count < MOST_FOLDS)
            f->folds[f->fold_count++] = n;
        if (can && op->kind == PBD_MAP && node->length == 1 && !compute_single(f, n, err))
            return false;
        f->nodes[n].ready |= can && op->kind != PBD_FOLD;
    }
    return true;
}

static bool store(folding *f, const pbd_part *result, pbd_error *err)
{
    const int n = f->graph->outputs[0];
    const void *own = f->nodes[n].own;
    if (!reserve(&f->nodes[n].own, f->owned, err))
        return false;
    pbd_tile_kernels_for(f->graph->isa, result->array.type)
        ->map[PBD_OP_PUBLISH](
            &(pbd_tile){.rows = 1,
                        .width = f->owned,
                        .out = f->nodes[n].own,
                        .in = {{own ? own : &node_of(f, n)->detail, 0, own != NULL}}});
    return pbd_redistribute(f->team, result, PBD_STORE, pbd_region_of(f->slices->own),
                            f->nodes[n].own, err);
}

static void close_folding(folding *f)
{
    for (int n = 1; f->nodes && n < f->graph->count; n++) {
        pbd_metered_free(f->nodes[n].own, 8 * f->owned);
        pbd_metered_free(f->nodes[n].seen, 8 * f->seen);
        if (node_of(f, n)->op != PBD_OP_INPUT)
            pbd_metered_free(f->nodes[n].block, 8 * (int64_t)PBD_BLOCK);
    }
    free(f->nodes);
    free(f->swept);
}

bool pbd_apply_fold(const pbd_apply *apply, const pbd_task *task, const pbd_part *result,
                    pbd_error *err)
{
    const pbd_graph *graph = &apply->compiled.program.graph;
    const pbd_slices *slices = &apply->slices;
    folding f = {graph,
                 slices,
                 apply->dealt ? NULL : task->vectors[0],
                 task->team,
                 pbd_subtotal_kernels_for(graph->isa),
                 .owned = slices->own.end - slices->own.begin,
                 .nodes = pbd_new(graph->count, sizeof *f.nodes, err),
                 .swept = pbd_new(graph->count, sizeof *f.swept, err)};
    f.seen = f.vector ? slices->count : f.owned;
    bool ok = f.nodes && f.swept;
    for (int n = 1; ok && n < graph->count; n++) {
        f.nodes[n].block = graph->nodes[n].op == PBD_OP_INPUT ? f.values : NULL;
        f.nodes[graph->nodes[n].operands[0]].guards |= graph->nodes[n].op == PBD_OP_RARELY;
    }
    while (ok && !f.nodes[graph->outputs[0]].ready)
        ok = advance(&f, err) && (f.fold_count == 0 || sweep(&f, err));
    ok = ok && store(&f, result, err);
    close_folding(&f);
    return ok;
}
