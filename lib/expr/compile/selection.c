/* Subscripts of arrays, and joining them: the primitives that ask for the operators of
 * daemon/jobs/arrays. Constant subscripts travel as an option (selection.h), and so need no stage
 * of their own. */
#include "expr/compile/selection.h"

#include "array/labels.h"
#include "base/arithmetic.h"
#include "expr/compile/compiler.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_CONSTANTS = 1024 };

static pbd_value of_known_length(pbd_compiler *c, pbd_value value)
{
    return value.keep ? pbd_stored(c, value) : value;
}

static bool is_tagged(const pbd_actual *a, const char *tag)
{
    return a->tag && strcmp(a->tag, tag) == 0;
}

/* Whether a value is the constant TRUE, or FALSE. */
static bool is_flag(const pbd_compiler *c, pbd_value value, bool truth)
{
    double known;
    return value.mode == PBD_LOGICAL && pbd_is_scalar(c, value) && pbd_known(c, value, &known) &&
           known == truth;
}

/* ---- Subscripts */

typedef struct {
    double first, step;
} progression;

static bool is_whole(double number)
{
    return number == floor(number) && fabs(number) < 0x1p53;
}

/* Whether a node is an arithmetic progression of whole numbers. `budget` bounds the search. */
static bool is_progression(const pbd_graph *graph, int n, progression *p, int *budget)
{
    const pbd_node *node = &graph->nodes[n];
    progression a = {0}, b = {0};
    const int arity = pbd_operators[node->op].arity;
    if (--*budget < 0 || node->type == PBD_F32 || node->type == PBD_BOOL ||
        (arity > 0 && !is_progression(graph, node->operands[0], &a, budget)) ||
        (arity > 1 && !is_progression(graph, node->operands[1], &b, budget)))
        return false;
    const double last = (double)node->length - 1;
    switch (node->op) {
    case PBD_OP_CONSTANT:
        *p = (progression){pbd_number_value(node->type, node->detail), 0};
        break;
    case PBD_OP_SEQUENCE:
        *p = (progression){(double)node->detail.i64, 1};
        break;
    case PBD_OP_CAST:
        *p = a;
        break;
    case PBD_OP_NEGATE:
        *p = (progression){-a.first, -a.step};
        break;
    case PBD_OP_ADD:
        *p = (progression){a.first + b.first, a.step + b.step};
        break;
    case PBD_OP_SUBTRACT:
        *p = (progression){a.first - b.first, a.step - b.step};
        break;
    case PBD_OP_MULTIPLY:
        *p = (progression){a.first * b.first, a.first * b.step + a.step * b.first};
        if (a.step != 0 && b.step != 0)
            return false;
        break;
    case PBD_OP_REVERSE:
        *p = (progression){a.first + last * a.step, -a.step};
        break;
    case PBD_OP_WINDOW:
        *p = (progression){a.first + (double)node->detail.i64 * a.step, a.step};
        break;
    default:
        return false;
    }
    p->step = last > 0 ? p->step : 0;
    return is_whole(p->first) && is_whole(p->step) && is_whole(p->first + last * p->step);
}

typedef struct {
    pbd_stage *stage;
    double *numbers;
    int64_t count;
} subscript_list;

static void put(subscript_list *list, int count, const double *numbers)
{
    memcpy(list->numbers + list->count, numbers, (size_t)count * sizeof *numbers);
    list->count += count;
}

static void put_range(subscript_list *list, double first, double step, double count)
{
    put(list, 4, (double[]){PBD_CONSTANT_RANGE, first, step, count});
}

/* A range that is left out at either end of a dimension leaves a range. */
static bool put_as_range(pbd_compiler *c, subscript_list *list, pbd_value index, int64_t length)
{
    progression p;
    if (index.keep || !is_progression(c->graph, index.node, &p, &(int){32}))
        return false;
    const double count = (double)pbd_capacity(c, index), last = p.first + (count - 1) * p.step;
    const double low = fmin(p.first, last), high = fmax(p.first, last), all = (double)length;
    const bool adjacent = high - low + 1 == count;
    if (low >= 1 && (p.step != 0 || count == 1))
        put_range(list, p.first, count == 1 ? 1 : p.step, count);
    else if (adjacent && high < 0 && low >= -all && (high == -1 || low == -all) && is_whole(all))
        put_range(list, high == -1 ? count + 1 : 1, 1, all - count);
    else
        return false;
    return true;
}

static bool put_as_constants(pbd_compiler *c, subscript_list *list, pbd_value index)
{
    const int64_t count = pbd_capacity(c, index);
    double *numbers = list->numbers + list->count + 2;
    for (int64_t i = 0; i < count; i++)
        if (count > MOST_CONSTANTS || !pbd_known_at(c, index, i, &numbers[i]) ||
            fabs(numbers[i]) >= 0x1p53)
            return false;
    put(list, 2, (double[]){PBD_CONSTANT_POSITIONS, (double)count});
    list->count += count;
    return true;
}

static void match_mask(pbd_compiler *c, const pbd_array *mask, pbd_dim dim)
{
    pbd_error cause;
    if (!pbd_array_labels_match(&(pbd_array){.ndim = 1, .dims = {dim}}, mask,
                                (pbd_operand_names){"the array", "the mask"}, &cause))
        pbd_refuse(c, "%s", cause.message);
}

/* which(mask) is the mask itself, which need not be turned into positions. */
static pbd_value as_mask_if_any(pbd_compiler *c, pbd_value index, pbd_dim dim)
{
    const pbd_node *node = pbd_node_of(c, index);
    const bool which = index.keep && node->op == PBD_OP_SEQUENCE && node->detail.i64 == 1 &&
                       node->length == dim.length;
    if (!which && index.mode != PBD_LOGICAL)
        return index;
    match_mask(c, pbd_array_of(c, index), dim);
    for (uint64_t rest = index.labelled; rest; rest &= rest - 1)
        match_mask(c, c->program->inputs[__builtin_ctzll(rest)], dim);
    return which ? pbd_mask_of(c, index) : index;
}

static void put_subscript(pbd_compiler *c, subscript_list *list, pbd_value index, pbd_dim dim)
{
    pbd_stage *stage = list->stage;
    const bool logical = index.mode == PBD_LOGICAL;
    if (is_flag(c, index, true)) {
        put(list, 1, (double[]){PBD_WHOLE_DIMENSION});
    } else if (is_flag(c, index, false) || (!logical && pbd_capacity(c, index) == 0)) {
        put_range(list, 1, 1, 0);
    } else if (pbd_is_text(c, index) && stage->option_count == PBD_MAX_OPTIONS) {
        pbd_refuse(c, "at most %d subscripts can be labels", PBD_MAX_OPTIONS - 1);
    } else if (pbd_is_text(c, index)) {
        put(list, 2, (double[]){PBD_BY_LABELS, stage->option_count});
        stage->options[stage->option_count++] =
            (pbd_stage_option){"labels", .is_text = true, .text = pbd_text_of(c, index)};
    } else if (logical ||
               !(put_as_range(c, list, index, dim.length) || put_as_constants(c, list, index))) {
        index = as_mask_if_any(c, index, dim);
        if (pbd_is_matrix(index) && index.like->order == PBD_ROW_MAJOR)
            index = pbd_unlabelled(index);
        put(list, 2, (double[]){PBD_BY_OPERAND, stage->operand_count});
        stage->operands[stage->operand_count++] = pbd_operand_of(c, pbd_stored(c, index));
    }
}

/* The result of an operator has the elements of `x`, and so is what R calls those. */
static pbd_value result_like(pbd_compiler *c, const pbd_stage *stage, pbd_value x)
{
    pbd_value result = pbd_stage_result(c, stage);
    result.mode = x.mode;
    return result;
}

pbd_value pbd_listed(pbd_compiler *c, pbd_value value)
{
    progression p;
    if (value.count || value.mode != PBD_INTEGER || !pbd_suits_a_stage(c, value) ||
        pbd_type_of(c, value) != PBD_I64 || !is_progression(c->graph, value.node, &p, &(int){32}))
        return value;
    pbd_actual step = {"step", pbd_integer(c, (int64_t)p.step), NULL},
               first = {"first", pbd_integer(c, (int64_t)p.first), &step},
               mask = {NULL, pbd_mask_of(c, value), &first};
    return result_like(c, pbd_stage_begin(c, "which", &mask), value);
}

/* `operands` start with the array, and `indices` are those of the actuals that have no tag. */
static pbd_stage *subscripted(pbd_compiler *c, const char *name, const pbd_actual *operands,
                              const pbd_actual *indices)
{
    const pbd_array *x = pbd_array_of(c, operands->value);
    subscript_list list = {pbd_stage_begin(c, name, operands),
                           pbd_allocate(c, (size_t)x->ndim * (MOST_CONSTANTS + 2) * sizeof(double)),
                           0};
    if (!list.stage || !list.numbers)
        return NULL;
    list.stage->option_count = 1;
    for (int d = 0; indices && !c->graph->failed; indices = indices->next)
        if (!indices->tag)
            put_subscript(c, &list, indices->value, x->dims[d++]);
    list.stage->options[0] = (pbd_stage_option){"subscripts", list.count, .numbers = list.numbers};
    return c->graph->failed ? NULL : list.stage;
}

/* Without its dimensions of length 1. */
static pbd_value dropped(pbd_compiler *c, pbd_value value)
{
    pbd_array *array = pbd_array_of(c, value);
    const int all = array->ndim;
    array->ndim = 0;
    for (int d = 0; d < all; d++)
        if (array->dims[d].length != 1)
            array->dims[array->ndim++] = array->dims[d];
    value.like = array->ndim ? array : NULL;
    return array->ndim ? value : pbd_unlabelled(value);
}

PBD_PRIMITIVE(drop)
{
    return pbd_is_matrix(a->value) ? dropped(c, a->value) : a->value;
}

/* Counts the subscripts that follow the array, and finds the one argument that may have a tag. */
static int count_indices(pbd_compiler *c, const pbd_actual *a, const char *tag,
                         const pbd_actual **tagged)
{
    int count = 0;
    for (const pbd_actual *each = a ? a->next : NULL; each; each = each->next)
        if (is_tagged(each, tag))
            *tagged = each;
        else if (each->tag)
            pbd_refuse(c, "a subscript cannot have the name \"%s\"", each->tag);
        else
            count++;
    if (!a)
        pbd_refuse(c, "a subscript needs an array");
    return count;
}

/* A vector is an array of one dimension. */
static pbd_value as_array(pbd_compiler *c, pbd_value x)
{
    x = of_known_length(c, x);
    pbd_array *array = pbd_array_of(c, x);
    array->dims[0].length = array->ndim ? array->dims[0].length : 1;
    array->ndim = (int)pbd_max(array->ndim, 1);
    x.like = array;
    return x;
}

static bool fits_indices(pbd_compiler *c, pbd_value x, int count)
{
    if (count != x.like->ndim)
        pbd_refuse(c, "an array of the shape %s takes %d subscript%s, not %d",
                   pbd_shape(x.like).text, x.like->ndim, x.like->ndim == 1 ? "" : "s", count);
    return !c->graph->failed;
}

/* Whether each row of the index gives the place of one element. */
static bool lists_elements(pbd_value x, pbd_value index)
{
    return pbd_is_matrix(x) && index.mode != PBD_LOGICAL && index.like && index.like->ndim == 2 &&
           index.like->dims[1].length == x.like->ndim;
}

PBD_PRIMITIVE(subscript)
{
    const pbd_actual *dropping = NULL;
    const int count = count_indices(c, a, "drop", &dropping);
    double drops = 1;
    if (dropping && !pbd_known(c, dropping->value, &drops))
        pbd_refuse(c, "drop must be TRUE or FALSE");
    if (c->graph->failed || count == 0)
        return a ? a->value : (pbd_value){0};
    const pbd_value first = (a->next->tag ? a->next->next : a->next)->value;
    if (count == 1 && lists_elements(a->value, first)) {
        const pbd_actual operands = {NULL, a->value, &(pbd_actual){.value = first}};
        return result_like(c, pbd_stage_begin(c, "elements", &operands), a->value);
    }
    if (count == 1 && (pbd_is_matrix(a->value) || !(dropping || pbd_is_text(c, first))))
        return pbd_subscript(c, a->value, first);
    const pbd_actual x = {.value = as_array(c, a->value)};
    if (!fits_indices(c, x.value, count))
        return (pbd_value){0};
    const pbd_value result = result_like(c, subscripted(c, "select", &x, a->next), x.value);
    return drops != 0 && count > 1 ? dropped(c, result) : result;
}

/* Fills `indices` with one that is left out for each dimension of the array. */
static pbd_actual *whole_dimensions(pbd_compiler *c, pbd_value x, pbd_actual *indices)
{
    for (int d = 0; d < x.like->ndim; d++)
        indices[d] =
            (pbd_actual){NULL, pbd_logical(c, true), d + 1 < x.like->ndim ? &indices[d + 1] : NULL};
    return indices;
}

/* .slices(x, i): x[i, , ..., drop = FALSE] */
PBD_PRIMITIVE(slices)
{
    const pbd_actual x = {.value = as_array(c, a->value)};
    pbd_actual indices[PBD_MAX_DIMS];
    whole_dimensions(c, x.value, indices)->value = a->next->value;
    return result_like(c, subscripted(c, "select", &x, indices), x.value);
}

/* ---- Operands that share a result */

/* The type in which the values meet. Weak ones adopt that of the others, and so come last. */
static pbd_value common_of(pbd_compiler *c, const pbd_actual *actuals)
{
    pbd_value common = {0};
    pbd_mode mode = PBD_LOGICAL;
    for (int weak = 0; weak < 2; weak++)
        for (const pbd_actual *a = actuals; a; a = a->next) {
            if (a->value.weak != weak)
                continue;
            common = common.node ? common : a->value;
            common = pbd_rounded(c, common, pbd_common_type(c, common, a->value, false));
            mode = a->value.mode < mode ? a->value.mode : mode;
        }
    common.mode = mode;
    return common.weak && mode == PBD_DOUBLE ? pbd_as_float(c, common) : common;
}

/* Stores the values in one type, and returns what R calls them. The type of a computed value may
 * differ from one compilation to the next, so it is that of the stored value that counts. */
static pbd_mode unify_types(pbd_compiler *c, pbd_actual *actuals)
{
    bool logical = true;
    for (const pbd_actual *a = actuals; a; a = a->next)
        logical &= a->value.mode == PBD_LOGICAL;
    if (logical)
        return PBD_LOGICAL;
    for (pbd_actual *a = actuals; a; a = a->next) {
        const bool weak = a->value.weak, truths = a->value.mode == PBD_LOGICAL;
        if (truths && !pbd_bounds_of(c, a->value).nan)
            a->value = pbd_rounded(c, a->value, PBD_I32);
        a->value.mode = truths ? PBD_INTEGER : a->value.mode;
        if (!weak || (truths && !pbd_known(c, a->value, &(double){0})))
            a->value = pbd_stored(c, a->value);
        a->value.weak = weak;
    }
    const pbd_value common = common_of(c, actuals);
    for (pbd_actual *a = actuals; a; a = a->next) {
        a->value = pbd_cast(c, a->value, pbd_type_of(c, common));
        a->value.weak = false;
        a->value.mode = PBD_DOUBLE;
        a->value = pbd_stored(c, a->value);
    }
    return common.mode;
}

/* ---- Replacing */

/* x[i] <- value, as the positions of elements. A condition that is missing replaces nothing. */
static pbd_value element_places(pbd_compiler *c, pbd_value x, pbd_value index)
{
    if (lists_elements(x, index))
        return index;
    if (index.mode == PBD_LOGICAL) {
        pbd_match_labels(c, x, index);
        pbd_value both[] = {x, index};
        int64_t length;
        pbd_align(c, both, 2, &length);
        both[1].node = pbd_graph_fill(c->graph, both[1].node, length);
        return pbd_unlabelled(pbd_call_with(c, "which", &(pbd_actual){.value = both[1]}));
    }
    const bool leaves_out = pbd_node_of(c, index)->op == PBD_OP_NEGATE ||
                            (pbd_bounds_of(c, index).high <= 0 && pbd_capacity(c, index) > 0);
    return pbd_unlabelled(
        leaves_out ? pbd_subscript(c, pbd_sequence(c, 1, pbd_capacity(c, x)), index) : index);
}

pbd_stage *pbd_replacement_stage(pbd_compiler *c, pbd_value x, const pbd_actual *indices,
                                 pbd_value value)
{
    int count = 0;
    for (const pbd_actual *index = indices; index; index = index->next)
        count += !index->tag;
    pbd_actual operands[] = {{NULL, as_array(c, x), &operands[1]}, {.value = value}, {0}};
    pbd_actual whole[PBD_MAX_DIMS];
    if (count == 0 || (count == 1 && is_flag(c, indices->value, true)))
        return subscripted(c, "replace", operands, whole_dimensions(c, operands->value, whole));
    if (count != 1 || !pbd_is_matrix(x))
        return fits_indices(c, operands->value, count)
                   ? subscripted(c, "replace", operands, indices)
                   : NULL;
    operands[1] = (pbd_actual){NULL, pbd_unlabelled(value), &operands[2]};
    operands[2].value = element_places(c, x, indices->value);
    return pbd_stage_begin(c, "replace elements", operands);
}

/* x[mask] <- number works element by element, and so fuses. */
static pbd_value replaced_where(pbd_compiler *c, pbd_value x, pbd_value mask, pbd_value number)
{
    const pbd_value present = pbd_unary(c, PBD_OP_NOT, pbd_unary(c, PBD_OP_IS_NA, mask));
    pbd_value result = pbd_choose(c, PBD_OP_IFELSE, pbd_binary(c, PBD_OP_AND, mask, present),
                                  pbd_unlabelled(number), x);
    result.like = x.like;
    return result;
}

PBD_PRIMITIVE(replace)
{
    const pbd_actual *given = NULL;
    const int count = count_indices(c, a, "value", &given);
    if (!given || given->next)
        return pbd_refuse(c, "a replacement needs an array, its subscripts and then a value");
    const pbd_value first = a->next->value;
    if (count == 1 && first.mode == PBD_LOGICAL && pbd_is_scalar(c, given->value) &&
        pbd_capacity(c, first) == pbd_capacity(c, a->value) && !first.keep && !a->value.keep)
        return replaced_where(c, a->value, first, given->value);
    pbd_actual value = {.value = given->value}, x = {NULL, of_known_length(c, a->value), &value};
    const pbd_mode mode = unify_types(c, &x);
    pbd_value result = pbd_stage_result(c, pbd_replacement_stage(c, x.value, a->next, value.value));
    result.mode = mode;
    return result;
}

/* ---- Joining */

/* The shape that an operand has in the result. One that lacks the margin is a single slice. */
static pbd_array *as_slices(pbd_compiler *c, const pbd_actual *a, int ndim, int margin)
{
    pbd_array *array = pbd_array_of(c, as_array(c, a->value));
    if (array->ndim == ndim - 1) {
        memmove(&array->dims[margin + 1], &array->dims[margin],
                (size_t)(array->ndim++ - margin) * sizeof *array->dims);
        array->dims[margin] = (pbd_dim){1, {(char *)a->tag, a->tag ? strlen(a->tag) + 1 : 0}};
    }
    if (array->ndim != ndim)
        pbd_refuse(c, "an array of the shape %s cannot be joined to one of %d dimensions",
                   pbd_shape(array).text, ndim);
    return array;
}

/* A number is repeated to make a slice. */
static pbd_value as_slice_of(pbd_compiler *c, pbd_value number, const pbd_array *model, int margin)
{
    pbd_array *shape = pbd_array_of(c, number);
    *shape = (pbd_array){.order = PBD_COLUMN_MAJOR};
    for (int d = 0; d < model->ndim; d++)
        if (d != margin)
            shape->dims[shape->ndim++].length = model->dims[d].length;
    const int64_t count = pbd_array_count(shape);
    if (count == 1 && shape->ndim < 2)
        return number;
    number = pbd_unlabelled(number);
    number.node =
        count ? pbd_graph_fill(c->graph, number.node, count) : pbd_window(c, number, 0, 0).node;
    number.like = shape;
    return number;
}

static bool is_number(const pbd_compiler *c, pbd_value value)
{
    return pbd_is_scalar(c, value) && !pbd_is_matrix(value);
}

/* As in R, NULL is left out, and so is an empty vector beside slices that are not empty. */
static pbd_actual *operands_to_join(pbd_compiler *c, const pbd_actual *a, int ndim, int margin)
{
    const pbd_actual *model = NULL;
    for (const pbd_actual *each = a; each; each = each->next)
        if (!pbd_is_text(c, each->value) &&
            (!model || (!pbd_is_matrix(model->value) &&
                        (pbd_is_matrix(each->value) ||
                         pbd_capacity(c, each->value) > pbd_capacity(c, model->value)))))
            model = each;
    if (!model) {
        pbd_refuse(c, "there is nothing to join");
        return NULL;
    }
    const pbd_array *shape = as_slices(c, model, ndim, margin);
    pbd_actual *operands = NULL, **end = &operands;
    for (; a && !c->graph->failed; a = a->next) {
        const bool empty = ndim == 2 && !pbd_is_matrix(a->value) && !pbd_capacity(c, a->value) &&
                           shape->dims[1 - margin].length > 0;
        if (empty || a->value.node == pbd_null(c).node || !(*end = pbd_allocate(c, sizeof **end)))
            continue;
        if (pbd_is_text(c, a->value))
            pbd_refuse(c, "this needs a number, and not a string");
        **end = (pbd_actual){a->tag, .value = is_number(c, a->value)
                                                  ? as_slice_of(c, a->value, shape, margin)
                                                  : a->value};
        end = &(*end)->next;
    }
    return operands;
}

/* The result has at least `ndim` dimensions. */
static pbd_value joined(pbd_compiler *c, const pbd_actual *given, int ndim, int margin)
{
    pbd_actual known[PBD_MAX_OPERANDS];
    int count = 0;
    for (; given && count < PBD_MAX_OPERANDS; given = given->next)
        if (!is_tagged(given, "margin")) {
            const pbd_value value = of_known_length(c, given->value);
            ndim = (int)pbd_max(ndim, value.like ? value.like->ndim : 0);
            known[count] = (pbd_actual){given->tag, value, &known[count + 1]};
            count++;
        }
    if (given || count == 0)
        return pbd_refuse(c, "from 1 to %d arrays can be joined at once", PBD_MAX_OPERANDS);
    known[count - 1].next = NULL;
    pbd_actual *operands = operands_to_join(c, known, ndim, margin);
    const pbd_mode mode = unify_types(c, operands);
    pbd_stage *stage =
        pbd_stage_begin(c, "bind", &(pbd_actual){"margin", .value = pbd_integer(c, margin)});
    for (pbd_actual *a = operands; a && stage && !c->graph->failed; a = a->next) {
        a->value = pbd_stored(c, a->value);
        a->value.like = as_slices(c, a, ndim, margin);
        stage->operands[stage->operand_count++] = pbd_operand_of(c, a->value);
    }
    pbd_value result = pbd_stage_result(c, stage);
    result.mode = mode;
    return result;
}

PBD_PRIMITIVE(bind_rows)
{
    return joined(c, a, 2, 0);
}

PBD_PRIMITIVE(bind_columns)
{
    return joined(c, a, 2, 1);
}

PBD_PRIMITIVE(bind)
{
    double margin = 1;
    for (const pbd_actual *each = a; each; each = each->next)
        if (is_tagged(each, "margin") && !(pbd_known(c, each->value, &margin) && margin >= 1 &&
                                           margin <= PBD_MAX_DIMS && is_whole(margin)))
            return pbd_refuse(c, "the margin must be the number of a dimension");
    return joined(c, a, (int)margin, (int)margin - 1);
}

const pbd_primitive pbd_selection_primitives[] = {
    {"[.matrix", -1, subscript, 0}, {"[<-.matrix", -1, replace, 0},
    {"drop", 1, drop, 0},           {".slices", 2, slices, 0},
    {"rbind", -1, bind_rows, 0},    {"cbind", -1, bind_columns, 0},
    {"bind", -1, bind, 0},          {0},
};
