/* The compiler's entry points. They parse the text, bind the inputs and the arguments, evaluate a
 * function of a slice or a list of statements, and make the results the outputs of the graph. */
#include "expr/compile/program.h"

#include "expr/compile/compiler.h"
#include "expr/parse/tokens.h"

#include <string.h>

static pbd_value constant(pbd_compiler *c, const pbd_argument *argument)
{
    pbd_compiler own = {.source = c->source, .graph = c->graph, .arena = c->arena, .err = c->err};
    const pbd_syntax *syntax = pbd_parse(argument->constant, c->arena, c->err);
    int first = c->graph->count;
    c->graph->text = argument->constant;
    c->graph->failed = !syntax;
    pbd_value value = syntax ? pbd_operand_value(&own, syntax) : (pbd_value){0};
    c->graph->text = c->source->text;
    for (int n = first; n < c->graph->count; n++)
        c->graph->nodes[n].at = 0;
    if (c->graph->failed)
        pbd_error_place(c->err, "argument %s", argument->name);
    return value;
}

/* Every argument is a variable. Those that are not datasets are also returned, for a call. */
static pbd_actual *bind_arguments(pbd_compiler *c)
{
    pbd_actual *actuals = NULL, **end = &actuals;
    for (int i = 0; i < c->source->argument_count && !c->graph->failed; i++) {
        const pbd_argument *argument = &c->source->arguments[i];
        if (pbd_find(c->variables, argument->name)) {
            c->graph->failed = !pbd_fail(c->err, PBD_INVALID, "the argument \"%s\" is given twice",
                                         argument->name);
            break;
        }
        pbd_value value = argument->constant ? constant(c, argument)
                                             : pbd_input_value(c, argument->input, argument->name);
        pbd_bind(c, argument->name, value);
        if (*argument->name != '@' && (*end = pbd_allocate(c, sizeof **end))) {
            **end = (pbd_actual){.tag = argument->name, .value = value};
            end = &(*end)->next;
        }
    }
    return actuals;
}

static bool mentions(const char *text, const char *name)
{
    for (pbd_token t = pbd_token_next(text, 0); t.kind != PBD_TOKEN_END;
         t = pbd_token_next(text, t.at + t.length)) {
        int quoted = text[t.at] == '`';
        if ((size_t)(t.length - 2 * quoted) == strlen(name) &&
            strncmp(text + t.at + quoted, name, strlen(name)) == 0)
            return true;
    }
    return false;
}

/* Keeps the arguments that a function takes. The others stand for variables that it closes over. */
static pbd_actual *taken_by(pbd_actual *actuals, const pbd_syntax *parameters, const char *text)
{
    pbd_actual *taken = NULL, **end = &taken;
    for (; actuals; actuals = actuals->next) {
        bool formal = false, dots = false;
        for (const pbd_syntax *p = parameters; p; p = p->next) {
            formal |= p != parameters && strcmp(p->text, actuals->tag) == 0;
            dots |= strcmp(p->text, "...") == 0;
        }
        if (formal || (dots && !mentions(text, actuals->tag))) {
            *end = actuals;
            end = &actuals->next;
        }
    }
    *end = NULL;
    return taken;
}

pbd_value pbd_evaluate_body(pbd_compiler *c, const pbd_syntax *body)
{
    pbd_value value = pbd_evaluate(c, body);
    const pbd_exit *exit = c->exits;
    if (c->returned && exit) {
        value = exit->value;
        exit = exit->earlier;
    }
    c->path = (pbd_value){0};
    for (; exit; exit = exit->earlier)
        value = pbd_branch(c, exit->path, exit->value, value);
    return value;
}

static pbd_value apply_function(pbd_compiler *c, const pbd_syntax *program, pbd_actual *actuals)
{
    const pbd_syntax *only = program->first && !program->first->next ? program->first : NULL;
    pbd_actual slice = {.value = pbd_input_value(c, 0, "x"), .next = actuals};
    if (only && only->kind == PBD_SYNTAX_FUNCTION) {
        program = only->first;
        slice.next = taken_by(actuals, program->next, c->source->text);
        pbd_actual *first = pbd_allocate(c, sizeof *first);
        if (first)
            *first = slice;
        pbd_match(c, "the function", program->next, first);
    } else if (pbd_find(c->variables, "x")) {
        return pbd_refuse(c, "x is the slice, so no argument can have that name");
    } else {
        pbd_bind(c, "x", slice.value);
    }
    if (only && only->kind == PBD_SYNTAX_NAME && !pbd_find(c->variables, only->text) &&
        pbd_constant_named(only->text) < 0) {
        c->at = only->at;
        return pbd_call_with(c, only->text, &slice);
    }
    /* Whoever gives na.rm beside "mean(x)" expects it to have an effect. */
    for (const pbd_argument *a = c->source->arguments;
         a < c->source->arguments + c->source->argument_count; a++)
        if (!mentions(c->source->text, a->name) && !mentions(c->source->text, "..."))
            return pbd_refuse(c, "the function does not use the argument \"%s\"", a->name);
    return pbd_evaluate_body(c, program);
}

void pbd_add_output(pbd_compiler *c, const char *dataset, pbd_value value)
{
    pbd_program *program = c->program;
    pbd_graph *graph = c->graph;
    if (graph->output_count == PBD_MAX_OUTPUTS)
        pbd_refuse(c, "a program has at most %d results and assigned datasets", PBD_MAX_OUTPUTS);
    if (pbd_is_text(c, value))
        pbd_refuse(c, "this needs a number, and not a string or NULL");
    if (graph->failed)
        return;
    /* A dataset that exists keeps its own memory and order. */
    const pbd_variable *given = c->variables;
    while (given && !(dataset && given->at < 0 && strcmp(given->name, dataset) == 0))
        given = given->older;
    const bool whole =
        c->source->stages && !given && !graph->output_count && pbd_input_of(c, value) >= 0;
    const pbd_stage_operand stored = whole ? pbd_operand_of(c, value) : (pbd_stage_operand){0};
    program->adopts = whole && c->source->stages[stored.input] ? stored.input + 1 : 0;
    if (program->adopts) {
        const pbd_node *node = pbd_node_of(c, value);
        program->outputs[0] = (pbd_program_output){dataset, stored.array, .mode = value.mode};
        pbd_graph_set_output(graph, 0, node->op == PBD_OP_CAST ? node->operands[0] : value.node);
        return;
    }
    pbd_bounds bounds = pbd_bounds_of(c, value);
    bool exact = !bounds.nan && bounds.low > -0x1p53 && bounds.high < 0x1p53;
    if (value.mode == PBD_DOUBLE && value.weak && !pbd_is_wide(c, value))
        value = pbd_as_float(c, value);
    else if (value.mode == PBD_INTEGER && exact && pbd_type_is_float(pbd_type_of(c, value)))
        value = pbd_cast(c, value, PBD_I64);
    bool masked = c->mask && value.keep == c->mask;
    value = masked ? value : pbd_packed(c, value);
    if (value.mode == PBD_LOGICAL)
        value = pbd_rounded(c, value, PBD_BOOL);
    program->outputs[graph->output_count] = (pbd_program_output){.dataset = dataset,
                                                                 .like = value.like,
                                                                 .names = value.names,
                                                                 .mode = value.mode,
                                                                 .count = value.count,
                                                                 .masked = masked};
    pbd_graph_set_output(graph, graph->output_count, value.node);
}

static bool ends_in_assignment(const pbd_syntax *syntax)
{
    if (!syntax || syntax->kind != PBD_SYNTAX_CALL || !syntax->first)
        return false;
    const pbd_syntax *last = syntax->first;
    while (last->next)
        last = last->next;
    if (strcmp(syntax->text, "if") == 0 || strcmp(syntax->text, "{") == 0)
        return ends_in_assignment(last);
    return strcmp(syntax->text, "<-") == 0;
}

static void run_statements(pbd_compiler *c, const pbd_syntax *syntax)
{
    pbd_value value = {0};
    for (const pbd_syntax *statement = syntax->first; statement; statement = statement->next) {
        pbd_variable *const before = c->variables;
        c->touched = 0;
        if (!pbd_update_in_part(c, statement))
            value = pbd_evaluate(c, statement);
        if (value.keep && !statement->next && !c->updates)
            value = pbd_listed(c, value);
        if (c->program->stage.number) {
            c->graph->failed = false;
            c->variables = before;
            pbd_find_spent(c, statement);
            return;
        }
    }
    if (value.node && !ends_in_assignment(syntax))
        pbd_add_output(c, NULL, value);
    for (const pbd_variable *v = c->variables; v && !c->graph->failed; v = v->older)
        if (*v->name == '@' && v->at >= 0 && pbd_find(c->variables, v->name) == v) {
            c->at = v->at;
            pbd_add_output(c, v->name, v->value);
        }
    if (!c->graph->output_count)
        pbd_refuse(c, "the program has no result, and assigns no dataset");
    const uint64_t read = pbd_program_sources(c->program, pbd_graph_inputs(c->graph));
    for (int i = 0; c->source->stages && i < c->source->input_count; i++)
        c->program->spent |= (uint64_t)(c->source->stages[i] && !(read >> i & 1)) << i;
}

static bool assigns_dataset(const pbd_syntax *syntax)
{
    if (syntax->kind != PBD_SYNTAX_CALL)
        return false;
    const pbd_syntax *part = syntax->first, *target = part;
    while (target && target->kind == PBD_SYNTAX_CALL)
        target = target->first;
    bool found = target && *target->text == '@' && strcmp(syntax->text, "<-") == 0;
    for (; part && !found; part = part->next)
        found = assigns_dataset(part);
    return found;
}

bool pbd_program_compile(pbd_program *program, const pbd_program_source *source, pbd_error *err)
{
    *program = (pbd_program){.input_count = source->input_count};
    memcpy(program->inputs, source->inputs, (size_t)source->input_count * sizeof(void *));
    const pbd_syntax *syntax = pbd_parse(source->text, &program->arena, err);
    if (!syntax || !pbd_graph_init(&program->graph, source->isa, source->text, err))
        return false;
    pbd_compiler c = {.source = source,
                      .program = program,
                      .graph = &program->graph,
                      .arena = &program->arena,
                      .err = err};
    c.updates = assigns_dataset(syntax);
    if (source->masked)
        c.mask = pbd_emit(&c, (pbd_node){PBD_OP_INPUT, PBD_I32, pbd_array_count(source->masked),
                                         .detail.i64 = source->input_count, .extra = "at",
                                         .bounds = {0, 1}});
    pbd_actual *actuals = bind_arguments(&c);
    if (source->of_slice) {
        pbd_value value = source->function ? pbd_slice_call_value(&c, source->function)
                                           : apply_function(&c, syntax, actuals);
        if (!value.node)
            pbd_refuse(&c,
                       "the function has no value: it is empty, or ends in an if without an else");
        pbd_add_output(&c, NULL, value);
    } else {
        run_statements(&c, syntax);
    }
    program->wanted_bounds = c.wanted_bounds;
    return !program->graph.failed;
}

void pbd_program_free(pbd_program *program)
{
    pbd_graph_free(&program->graph);
    pbd_arena_free(&program->arena);
}

bool pbd_program_trim(pbd_program *program, int output, int64_t length, pbd_error *err)
{
    pbd_graph *graph = &program->graph;
    graph->err = err;
    pbd_compiler c = {.graph = graph, .err = err};
    pbd_value value = {.node = graph->outputs[output]};
    const pbd_type type = pbd_type_of(&c, value);
    if (type == PBD_BOOL && pbd_node_of(&c, value)->op == PBD_OP_CAST)
        value.node = pbd_node_of(&c, value)->operands[0];
    if (pbd_type_of(&c, value) == PBD_BOOL)
        value = pbd_rounded(&c, value, PBD_F32);
    pbd_node node = *pbd_node_of(&c, value);
    /* A compaction that is only the output needs no room past that length. If it keeps everything,
     * it is left out. */
    if (node.op == PBD_OP_PACK && length > 0) {
        bool all = node.length == length;
        node.length = length;
        value.node = all ? node.operands[0] : pbd_graph_add(graph, node);
    }
    pbd_graph_set_output(graph, output,
                         pbd_rounded(&c, pbd_window(&c, value, 0, length), type).node);
    program->outputs[output].count = 0;
    return !graph->failed;
}

int pbd_program_mentions(const char *text, pbd_mention *mentions, pbd_arena *arena, pbd_error *err)
{
    int count = 0;
    for (pbd_token t = pbd_token_next(text, 0), next; t.kind != PBD_TOKEN_END; t = next) {
        next = pbd_token_next(text, t.at + t.length);
        if (t.kind != PBD_TOKEN_NAME || text[t.at + (text[t.at] == '`')] != '@')
            continue;
        const char *name = pbd_token_text(text, t, arena, err);
        if (!name)
            return -1;
        int i = 0;
        while (i < count && strcmp(mentions[i].name, name) != 0)
            i++;
        if (i == PBD_MAX_OPERANDS) {
            pbd_error_set(err, PBD_LIMIT, "a program can name at most %d datasets",
                          PBD_MAX_OPERANDS);
            return -1;
        }
        if (i == count)
            mentions[count++] = (pbd_mention){.name = name};
        mentions[i].assigned |=
            strncmp(text + next.at, "<-", 2) == 0 || (text[next.at] == '=' && next.length == 1);
    }
    return count;
}
