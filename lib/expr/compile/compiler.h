/* The state and the functions that the files of the compiler share. The compiler walks the syntax
 * tree once, and adds nodes to a graph. All of R's semantics are here, so that the machine needs
 * only a few operators, on vectors of fixed lengths and one type.
 *
 * After the first error, every function does nothing and returns a harmless value. So callers need
 * not check each step. */
#pragma once

#include "expr/compile/program.h"
#include "expr/graph/bounds.h"
#include "expr/parse/syntax.h"

/* A value of the language, while it is compiled. A vector whose length depends on the data, such as
 * x[x > 0], is its longest form and a mask. So most such programs move no elements, and run as fast
 * as any other. */
typedef struct {
    int node;  /* 0 for no value */
    int keep;  /* 0, or a node of 1 for each element that is really there, and 0 for the others */
    int count; /* 0, or an i64 node: those that are there are the first `count` */
    pbd_mode mode;
    bool weak;             /* it takes the type of what it meets, as a literal does */
    bool tagged;           /* its names are those that the program gave in c() */
    bool repeated;         /* its shape is only that of a broadcast, whose order need not be kept */
    const pbd_array *like; /* its shape, order and labels; NULL for a number or a plain vector */
    pbd_labels names;
    uint64_t labelled; /* a bit for each input with labels that it follows element by element */
} pbd_value;

typedef struct pbd_actual {
    const char *tag;
    pbd_value value;
    struct pbd_actual *next;
} pbd_actual;

typedef struct pbd_variable {
    const char *name;
    pbd_value value;
    const pbd_syntax *promise; /* a default that has not been evaluated yet, as in R */
    pbd_actual *dots;          /* of "..." */
    int at;                    /* of the assignment; -1 for an argument */
    struct pbd_variable *older;
} pbd_variable;

/* A `return`, and the condition under which it is reached. */
typedef struct pbd_exit {
    pbd_value path, value;
    struct pbd_exit *earlier;
} pbd_exit;

/* The number that a stage would have, whether it is needed or not. */
typedef struct pbd_request {
    int number;
    struct pbd_request *earlier;
} pbd_request;

/* A function that is written in the language, once it has been read. */
typedef struct pbd_parsed {
    const char *definition;
    const pbd_syntax *function;
    struct pbd_parsed *earlier;
} pbd_parsed;

typedef struct {
    const pbd_program_source *source;
    pbd_program *program; /* NULL for a constant argument */
    pbd_graph *graph;
    pbd_arena *arena;
    pbd_error *err;
    int at;             /* the place in the user's text */
    int depth;          /* of evaluation */
    int built_in;       /* calls in progress of functions that are written in the language */
    pbd_parsed *parsed; /* those functions, each read at its first use */
    pbd_variable *variables;
    int mask;                           /* the node of the source's mask, or 0 */
    bool updates;                       /* the program assigns to a dataset */
    uint64_t wanted_bounds;             /* as in pbd_program */
    uint64_t matched[PBD_MAX_OPERANDS]; /* for each input, those whose labels agree with its own */

    const char *input_names[PBD_MAX_OPERANDS];
    pbd_request *requests;
    uint64_t touched;   /* a bit for each intermediate that the present statement has found */
    pbd_array harmless; /* the description that is returned after an error */

    /* Both branches of a condition are computed. So an operator that may fail gets harmless
     * operands where R would not have reached it: outside `path` for an `if`, and outside `lanes`
     * for an ifelse. */
    pbd_value path, lanes;
    bool returned;
    pbd_exit *exits;
} pbd_compiler;

static inline const pbd_node *pbd_node_of(const pbd_compiler *c, pbd_value value)
{
    return &c->graph->nodes[value.node];
}

static inline int64_t pbd_capacity(const pbd_compiler *c, pbd_value value)
{
    return pbd_node_of(c, value)->length;
}

static inline pbd_type pbd_type_of(const pbd_compiler *c, pbd_value value)
{
    return pbd_node_of(c, value)->type;
}

static inline pbd_bounds pbd_bounds_of(const pbd_compiler *c, pbd_value value)
{
    return pbd_node_of(c, value)->bounds;
}

static inline bool pbd_is_scalar(const pbd_compiler *c, pbd_value value)
{
    return !value.keep && pbd_capacity(c, value) == 1;
}

static inline bool pbd_is_matrix(pbd_value value)
{
    return value.like && value.like->ndim > 1;
}

static inline bool pbd_is_text(const pbd_compiler *c, pbd_value value)
{
    return pbd_node_of(c, value)->op == PBD_OP_CONSTANT && pbd_node_of(c, value)->extra;
}

/* ---- program.c */

void pbd_add_output(pbd_compiler *c, const char *dataset, pbd_value value);

/* The value of a function's body, whichever return() it reaches. */
pbd_value pbd_evaluate_body(pbd_compiler *c, const pbd_syntax *body);

/* ---- inputs.c */

pbd_value pbd_input_value(pbd_compiler *c, int number, const char *name);
pbd_value pbd_view_value(pbd_compiler *c, const pbd_input_view *view);

/* Any input of the graph, as a view. */
pbd_input_view pbd_view_of_input(const pbd_compiler *c, int input);

/* A copy of the value's shape and labels, which the caller may change. Its type means nothing. */
pbd_array *pbd_array_of(pbd_compiler *c, pbd_value value);

/* The input of the graph that is this value as it lies in memory, or -1. */
int pbd_input_of(pbd_compiler *c, pbd_value value);

/* For a value that has such an input. */
pbd_stage_operand pbd_operand_of(pbd_compiler *c, pbd_value stored);

/* ---- stages.c. A function that needs a stage stops the compiler, as an error does. */

/* Whether a value is long enough to repay a stage of its own, may have one here, and is dense. */
bool pbd_suits_a_stage(pbd_compiler *c, pbd_value value);

/* A program's result. If it is the places of a long mask, a stage lists them. */
pbd_value pbd_listed(pbd_compiler *c, pbd_value value);

/* The same value as an input. */
pbd_value pbd_stored(pbd_compiler *c, pbd_value value);

/* Describes an array operator, or gives NULL. Arguments with a tag are its options, and must be
 * constants. The others are its operands. */
pbd_stage *pbd_stage_begin(pbd_compiler *c, const char *name, const pbd_actual *actuals);
pbd_value pbd_stage_result(pbd_compiler *c, const pbd_stage *stage);

/* Fills the program's `spent`, given the statement at which it stopped and those after it. */
void pbd_find_spent(pbd_compiler *c, const pbd_syntax *statements);

/* ---- updates.c: assignments to datasets that exist */

/* The one that a name stands for, as it was before the program; or NULL. */
const pbd_variable *pbd_existing_dataset(const pbd_compiler *c, const pbd_syntax *name);

/* For a whole assignment: the value in the dataset's type and shape. Both refuse what would give
 * the dataset other labels. */
pbd_value pbd_conformed(pbd_compiler *c, const char *name, pbd_value value, pbd_value old);
void pbd_check_target(pbd_compiler *c, const pbd_syntax *target);

/* Compiles the rest of a program from this statement on, if that changes only a part of a dataset
 * and no other dataset is assigned. Returns whether it has. */
bool pbd_update_in_part(pbd_compiler *c, const pbd_syntax *statement);

/* ---- shapes.c */

/* R's recycling: a vector with a value for each row of a matrix gets the matrix's shape. */
void pbd_recycle(pbd_compiler *c, pbd_actual *actuals);

/* If a value is made by maps from inputs of its shape, marks those nodes. Otherwise NULL. */
bool *pbd_elementwise_nodes(pbd_compiler *c, pbd_value value);

/* Reads a margin into `dims`, which count from 0, and returns its length. */
int pbd_margin_of(pbd_compiler *c, pbd_value margin, int ndim, int *dims);

/* ---- selection.c */

/* Describes the operator of x[...] <- value, or gives NULL. The subscripts are those of `indices`
 * that have no tag, and the value has x's type. The operands are x, the value, and then any
 * subscripts that are not constants. */
pbd_stage *pbd_replacement_stage(pbd_compiler *c, pbd_value x, const pbd_actual *indices,
                                 pbd_value value);

/* ---- margins.c */

/* A call of apply or along. `actuals` are its other arguments. */
pbd_value pbd_apply_call(pbd_compiler *c, const pbd_syntax *syntax, const pbd_syntax *function,
                         pbd_actual *actuals);
pbd_value pbd_slice_call_value(pbd_compiler *c, const struct pbd_slice_call *call);

/* ---- text.c */

pbd_value pbd_text(pbd_compiler *c, pbd_labels strings);
pbd_value pbd_string(pbd_compiler *c, const char *string);
pbd_value pbd_null(pbd_compiler *c);
pbd_value pbd_joined_text(pbd_compiler *c, const pbd_actual *actuals);

/* The strings of a value, whose `text` is never NULL. A number has none. */
pbd_labels pbd_text_of(const pbd_compiler *c, pbd_value value);
int64_t pbd_string_count(pbd_labels strings);

/* ---- values.c: constants, and operators that work element by element */

pbd_value pbd_refuse(pbd_compiler *c, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void *pbd_allocate(pbd_compiler *c, size_t size);

pbd_value pbd_real(pbd_compiler *c, double number);
pbd_value pbd_integer(pbd_compiler *c, int64_t number);
pbd_value pbd_logical(pbd_compiler *c, bool truth);
bool pbd_known(const pbd_compiler *c, pbd_value value, double *number);

/* One element of a vector, if it is made of constants alone. */
bool pbd_known_at(const pbd_compiler *c, pbd_value value, int64_t position, double *number);

/* All elements of a short vector, which must be so. `what` names it in the error. */
const double *pbd_constants(pbd_compiler *c, pbd_value value, const char *what, int64_t *count);

/* A node at the current place. Its operands have the types that the operator takes. */
int pbd_emit(pbd_compiler *c, pbd_node node);

pbd_value pbd_as_truth(pbd_compiler *c, pbd_value value);

/* An operator of the table, by its typing rule. `b` is ignored where it takes one operand. */
pbd_value pbd_binary(pbd_compiler *c, pbd_op op, pbd_value a, pbd_value b);
pbd_value pbd_unary(pbd_compiler *c, pbd_op op, pbd_value a);

/* `op` is IFELSE or WHERE. */
pbd_value pbd_choose(pbd_compiler *c, pbd_op op, pbd_value test, pbd_value yes, pbd_value no);

/* The value, or an error when the program runs if `wrong` is true anywhere. */
pbd_value pbd_unless(pbd_compiler *c, pbd_value value, pbd_value wrong, const char *message);

/* Adds a node that may fail, with its last operand 0 wherever it must not. */
int pbd_emit_guarded(pbd_compiler *c, pbd_node node, int keep);

/* ---- casts.c: types */

/* Whether it is a float that R would call a double, and not one that holds integers or truths. */
bool pbd_is_real(const pbd_compiler *c, pbd_value value);

/* Whether it is an integer that f64 may be unable to hold. */
bool pbd_is_wide(const pbd_compiler *c, pbd_value value);

/* Whether a weakly typed value loses nothing that matters in f32. */
bool pbd_suits_f32(const pbd_compiler *c, pbd_value weak);

int64_t pbd_longest_input(const pbd_compiler *c);

/* `rounds` says that the result is a float that rounding an operand hardly changes. */
pbd_type pbd_common_type(const pbd_compiler *c, pbd_value a, pbd_value b, bool rounds);

/* These fail, when the program runs, on an integer that they would round. The last gives a float,
 * which can be missing or infinite. */
pbd_value pbd_cast(pbd_compiler *c, pbd_value value, pbd_type type);
void pbd_cast_all(pbd_compiler *c, pbd_value *operands, int count, pbd_type type);
pbd_value pbd_as_nullable(pbd_compiler *c, pbd_value value);

/* These round. The second leaves a float as it is, and makes an integer f64. */
pbd_value pbd_rounded(pbd_compiler *c, pbd_value value, pbd_type type);
pbd_value pbd_as_float(pbd_compiler *c, pbd_value value);

/* For integer arithmetic that was done in f64: it fails where the result may have been rounded. */
pbd_value pbd_check_exact(pbd_compiler *c, pbd_value value);

/* A float with the sign of the exact difference. */
pbd_value pbd_signed_difference(pbd_compiler *c, pbd_value integer, pbd_value real);

/* ---- lengths.c: masks, and the rule for operands of different lengths */

pbd_value pbd_length(pbd_compiler *c, pbd_value value);
pbd_value pbd_sequence(pbd_compiler *c, int64_t first, int64_t length);
pbd_value pbd_mask_of(pbd_compiler *c, pbd_value value);

/* All elements, with `filler` for those that are not there. */
pbd_value pbd_padded(pbd_compiler *c, pbd_value value, double filler);

/* The same vector with its elements in front, and the first `count` of a vector. */
pbd_value pbd_packed(pbd_compiler *c, pbd_value value);
pbd_value pbd_first(pbd_compiler *c, pbd_value value, pbd_value count);

/* Gives the operands one length and one mask, except that scalars stay scalars. Returns a value
 * without a node, which has the shape of their result. */
pbd_value pbd_align(pbd_compiler *c, pbd_value *operands, int count, int64_t *length);

/* `what` must have one element. */
pbd_value pbd_scalar(pbd_compiler *c, pbd_value value, const char *what);

/* The value of an `if`, whose branches may differ in length. */
pbd_value pbd_branch(pbd_compiler *c, pbd_value test, pbd_value yes, pbd_value no);

/* ---- labels.c: the labels of operands that meet element by element must agree */

void pbd_match_labels(pbd_compiler *c, pbd_value a, pbd_value b);

/* The `labelled` of an input. One that is `masked` meets the keys at which the program runs. */
uint64_t pbd_labelled_input(pbd_compiler *c, int input, bool masked);

/* The same elements, with no input's shape, and no labels or names. */
static inline pbd_value pbd_unlabelled(pbd_value value)
{
    value.like = NULL;
    value.names = (pbd_labels){0};
    value.tagged = false;
    value.labelled = 0;
    return value;
}

/* ---- subscripts.c */

pbd_value pbd_window(pbd_compiler *c, pbd_value value, int64_t skip, int64_t length);
pbd_value pbd_pick(pbd_compiler *c, pbd_value value, pbd_value positions);
pbd_value pbd_concat(pbd_compiler *c, pbd_value a, pbd_value b);
pbd_value pbd_subscript(pbd_compiler *c, pbd_value value, pbd_value index);

/* Without its missing values, if `remove` is true. */
pbd_value pbd_present(pbd_compiler *c, pbd_value value, pbd_value remove);

/* ---- names.c: the labels of results, or none where they cannot be known */

/* From tags on single values, and from vectors that have names. */
pbd_labels pbd_joined_names(pbd_compiler *c, const pbd_actual *actuals);
pbd_labels pbd_reversed_names(pbd_compiler *c, pbd_labels names);

/* "25%" and so on. */
pbd_labels pbd_percentage_names(pbd_compiler *c, pbd_value probs);

/* ---- summaries.c: the sum, product, least or greatest of a vector */

pbd_value pbd_fold(pbd_compiler *c, pbd_op op, pbd_value value);

/* A sum or a product that is right also where a partial one leaves the range of f64. */
pbd_value pbd_total(pbd_compiler *c, pbd_op op, pbd_value value);

/* ---- evaluate.c and calls.c */

pbd_value pbd_evaluate(pbd_compiler *c, const pbd_syntax *syntax);
pbd_variable *pbd_bind(pbd_compiler *c, const char *name, pbd_value value);
pbd_variable *pbd_find(pbd_variable *newest, const char *name);
pbd_value pbd_variable_value(pbd_compiler *c, const char *name);
int pbd_constant_named(const char *name); /* such as TRUE or pi; -1 if there is none */

/* As pbd_evaluate, but to have no value is an error. */
pbd_value pbd_operand_value(pbd_compiler *c, const pbd_syntax *syntax);

pbd_value pbd_call(pbd_compiler *c, const pbd_syntax *call);
pbd_value pbd_call_replacement(pbd_compiler *c, const pbd_syntax *target, pbd_value value);
pbd_actual *pbd_arguments_of(pbd_compiler *c, const pbd_syntax *call);
pbd_value pbd_call_with(pbd_compiler *c, const char *name, pbd_actual *actuals);

/* Matches the arguments to a function's parameters, as new variables. */
void pbd_match(pbd_compiler *c, const char *name, const pbd_syntax *parameters,
               pbd_actual *actuals);

/* ---- builtins.c, primitives.c and vector_primitives.c: the functions that have no row in the
 * operator table */

typedef struct {
    const char *name;
    const char *definition; /* in the language */
    bool by_element;
} pbd_builtin;

typedef struct {
    const char *name;
    int arity; /* -1 for any */
    pbd_value (*compile)(pbd_compiler *c, const pbd_actual *actuals, pbd_op op);
    pbd_op op;
} pbd_primitive;

#define PBD_PRIMITIVE(name)                                                                        \
    static pbd_value name(pbd_compiler *c __attribute__((unused)), const pbd_actual *a,            \
                          pbd_op op __attribute__((unused)))

/* Each ends with a row that has no name, and is listed in calls.c. Names that start with a dot are
 * for built-in code alone. As in R, `f.matrix` takes the place of `f` where an argument is a matrix
 * or an array, but not in a function of a slice. */
extern const pbd_builtin pbd_element_builtins[], pbd_rank_builtins[], pbd_distribution_builtins[],
    pbd_hypothesis_builtins[];
extern const pbd_primitive pbd_element_primitives[], pbd_rank_primitives[],
    pbd_distribution_primitives[];
extern const pbd_builtin pbd_builtins[];
extern const pbd_builtin pbd_matrix_builtins[], pbd_algebra_builtins[], pbd_selection_builtins[];
extern const pbd_primitive pbd_primitives[], pbd_vector_primitives[], pbd_text_primitives[];
extern const pbd_primitive pbd_shape_primitives[], pbd_stage_primitives[],
    pbd_selection_primitives[];
extern const pbd_builtin pbd_group_builtins[], pbd_counting_builtins[], pbd_making_builtins[];
extern const pbd_primitive pbd_counting_primitives[], pbd_making_primitives[];
extern const pbd_primitive pbd_algebra_primitives[];
