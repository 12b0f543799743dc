/* Lengths, masks and recycling. A vector whose length depends on the data is its longest form and a
 * mask. pbd_align has the rule for operands of different lengths and shapes, which every map goes
 * through. */
#include "expr/compile/compiler.h"

#include "base/arithmetic.h"

#include <inttypes.h>

pbd_value pbd_sequence(pbd_compiler *c, int64_t first, int64_t length)
{
    pbd_value value = pbd_integer(c, first);
    if (length != 1)
        value.node = pbd_emit(c, (pbd_node){PBD_OP_SEQUENCE, PBD_I64, length, .detail.i64 = first});
    return value;
}

pbd_value pbd_mask_of(pbd_compiler *c, pbd_value value)
{
    int all = value.keep ? value.keep
                         : pbd_graph_fill(c->graph, pbd_integer(c, 1).node, pbd_capacity(c, value));
    return (pbd_value){.node = all, .mode = PBD_LOGICAL, .weak = !value.keep};
}

pbd_value pbd_length(pbd_compiler *c, pbd_value value)
{
    if (pbd_is_text(c, value))
        return pbd_refuse(c, "this needs a number, and not a string or NULL");
    pbd_value length = pbd_integer(c, pbd_capacity(c, value));
    if (value.count)
        length.node = value.count;
    else if (value.keep && pbd_capacity(c, value) > (int64_t)1 << 53) /* past what f64 counts */
        length.node = pbd_fold(c, PBD_OP_SUM, pbd_cast(c, pbd_mask_of(c, value), PBD_I64)).node;
    else if (value.keep)
        length.node = pbd_cast(c, pbd_fold(c, PBD_OP_SUM, pbd_mask_of(c, value)), PBD_I64).node;
    return length;
}

static pbd_value unmasked(pbd_value value)
{
    value.keep = value.count = 0;
    return value;
}

pbd_value pbd_padded(pbd_compiler *c, pbd_value value, double filler)
{
    if (!value.keep)
        return value;
    pbd_type type = pbd_type_of(c, value);
    pbd_value padding = {
        .node = pbd_graph_number(c->graph, type, filler), .mode = value.mode, .weak = value.weak};
    return pbd_choose(c, PBD_OP_WHERE, pbd_mask_of(c, value), unmasked(value), padding);
}

pbd_value pbd_first(pbd_compiler *c, pbd_value value, pbd_value count)
{
    double known;
    value = unmasked(value);
    if (pbd_known(c, count, &known))
        return pbd_window(c, value, 0, (int64_t)known);
    value.count = pbd_cast(c, count, PBD_I64).node;
    value.keep =
        pbd_binary(c, PBD_OP_AT_MOST, pbd_sequence(c, 1, pbd_capacity(c, value)), count).node;
    return pbd_unlabelled(value);
}

pbd_value pbd_packed(pbd_compiler *c, pbd_value value)
{
    if (!value.keep || value.count)
        return value;
    pbd_value count = pbd_length(c, value);
    pbd_type type = pbd_type_of(c, value);
    int keep = pbd_cast(c, pbd_mask_of(c, value), type).node;
    if (pbd_capacity(c, value) > 1)
        value.node = pbd_emit(c, (pbd_node){PBD_OP_PACK, type, pbd_capacity(c, value),
                                            .operands = {value.node, keep}});
    return pbd_first(c, value, count);
}

static pbd_value is_one(pbd_compiler *c, pbd_value length)
{
    return pbd_binary(c, PBD_OP_EQUAL, length, pbd_integer(c, 1));
}

/* Aligns operands with different masks by compacting each. Their lengths are checked when the
 * program runs. */
static void align_masks(pbd_compiler *c, pbd_value *operands, int count)
{
    pbd_value one = pbd_integer(c, 1), length = one;
    int64_t capacity = 0;
    for (int i = 0; i < count; i++) {
        pbd_value own = pbd_length(c, operands[i]);
        own = pbd_choose(c, PBD_OP_WHERE, is_one(c, own), length, own);
        length = pbd_choose(c, PBD_OP_WHERE, is_one(c, length), own, length);
        length = pbd_unless(c, length, pbd_binary(c, PBD_OP_UNEQUAL, own, length),
                            "the operands have different lengths, and neither has length 1");
        capacity = pbd_max(capacity, pbd_capacity(c, operands[i]));
    }
    for (int i = 0; i < count; i++) {
        if (pbd_is_scalar(c, operands[i]))
            continue;
        pbd_value positions = pbd_choose(c, PBD_OP_WHERE, is_one(c, pbd_length(c, operands[i])),
                                         one, pbd_sequence(c, 1, capacity));
        operands[i] = pbd_first(c, pbd_pick(c, pbd_packed(c, operands[i]), positions), length);
    }
}

static int dimensions_over_one(const pbd_array *array)
{
    int count = 0;
    for (int d = 0; d < array->ndim; d++)
        count += array->dims[d].length != 1;
    return count;
}

/* The shape of `main`, with the labels that only the other operand has. */
static const pbd_array *with_labels_of(pbd_compiler *c, pbd_value main, const pbd_array *other)
{
    pbd_array *both = pbd_array_of(c, main);
    for (int d = 0; d < both->ndim; d++)
        if (!both->dims[d].labels.size)
            both->dims[d] = other->dims[d];
    return both;
}

/* As in R, a vector goes with any array of its length, and two arrays must have one shape. */
static const pbd_array *common_shape(pbd_compiler *c, pbd_value first, pbd_value second)
{
    const pbd_array *a = first.like, *b = second.like;
    if (!a || !b || a == b || c->source->of_slice)
        return a && (!c->source->of_slice || b != c->source->inputs[0]) ? a : b;
    bool same = a->ndim == b->ndim;
    for (int d = 0; same && d < a->ndim; d++)
        same = a->dims[d].length == b->dims[d].length;
    if (!same && dimensions_over_one(a) > 1 && dimensions_over_one(b) > 1)
        pbd_refuse(c, "the operands have the shapes %s and %s", pbd_shape(a).text,
                   pbd_shape(b).text);
    if (same && (first.repeated || second.repeated))
        return second.repeated ? with_labels_of(c, first, b) : with_labels_of(c, second, a);
    if (b->ndim > a->ndim ||
        (same && !pbd_array_label_bytes(a) && pbd_array_label_bytes(b) && a->order == b->order))
        return b;
    for (int d = 0; same && d < a->ndim; d++)
        if (!a->dims[d].labels.size && b->dims[d].labels.size)
            return with_labels_of(c, first, b);
    return a;
}

pbd_value pbd_align(pbd_compiler *c, pbd_value *operands, int count, int64_t *length)
{
    const pbd_value *longest = operands;
    for (const pbd_value *v = operands; v < operands + count; v++) {
        if (pbd_is_scalar(c, *longest) && !pbd_is_scalar(c, *v))
            longest = v;
        if (pbd_is_scalar(c, *v))
            continue;
        if (v->keep != longest->keep)
            align_masks(c, operands, count);
        else if (pbd_capacity(c, *v) != pbd_capacity(c, *longest))
            pbd_refuse(c,
                       "the operands have lengths %" PRId64 " and %" PRId64
                       ": they must be equal, or one must be 1",
                       pbd_capacity(c, *longest), pbd_capacity(c, *v));
    }
    *length = pbd_capacity(c, *longest);
    pbd_value shape = {.keep = longest->keep, .count = longest->count};
    for (const pbd_value *v = operands; v < operands + count; v++) {
        if (pbd_capacity(c, *v) != *length)
            continue;
        if (!shape.keep && v->like) {
            const bool repeated = v->repeated && (shape.repeated || !shape.like);
            shape.like = common_shape(c, shape, *v);
            shape.repeated = repeated;
        }
        if (!shape.keep && !shape.names.size) {
            shape.names = v->names;
            shape.tagged = v->tagged;
        }
        for (const pbd_value *before = operands; before < v; before++)
            if (pbd_capacity(c, *before) == *length)
                pbd_match_labels(c, *before, *v);
        shape.labelled |= v->labelled;
    }
    return shape;
}

pbd_value pbd_scalar(pbd_compiler *c, pbd_value value, const char *what)
{
    if (pbd_is_scalar(c, value))
        return value;
    if (!value.keep || pbd_capacity(c, value) == 0)
        return pbd_refuse(c, "%s has length %" PRId64 ", not 1", what, pbd_capacity(c, value));
    return pbd_unless(c, pbd_window(c, unmasked(pbd_packed(c, value)), 0, 1),
                      pbd_unary(c, PBD_OP_NOT, is_one(c, pbd_length(c, value))),
                      "this needs one value, and the length is not 1");
}

pbd_value pbd_branch(pbd_compiler *c, pbd_value test, pbd_value yes, pbd_value no)
{
    test = pbd_unlabelled(test);
    if (!yes.node || !no.node)
        return (pbd_value){0};
    if (yes.keep == no.keep && pbd_capacity(c, yes) == pbd_capacity(c, no))
        return pbd_choose(c, PBD_OP_IFELSE, test, yes, no);
    pbd_value count = pbd_choose(c, PBD_OP_WHERE, test, pbd_length(c, yes), pbd_length(c, no));
    pbd_value all = pbd_sequence(c, 1, pbd_max(pbd_capacity(c, yes), pbd_capacity(c, no)));
    return pbd_first(c,
                     pbd_choose(c, PBD_OP_IFELSE, test, pbd_pick(c, pbd_packed(c, yes), all),
                                pbd_pick(c, pbd_packed(c, no), all)),
                     count);
}
