/* Asking for stages (stage.h), and finding the intermediates that later stages still need. */
#include "expr/compile/compiler.h"

#include <string.h>

const pbd_stage_option *pbd_stage_option_named(const pbd_stage *stage, const char *name)
{
    for (int i = 0; i < stage->option_count; i++)
        if (strcmp(stage->options[i].name, name) == 0)
            return &stage->options[i];
    return NULL;
}

double pbd_stage_number(const pbd_stage *stage, const char *name, double otherwise)
{
    const pbd_stage_option *option = pbd_stage_option_named(stage, name);
    return option && option->count > 0 ? option->numbers[0] : otherwise;
}

const char *pbd_stage_text(const pbd_stage *stage, const char *name, const char *otherwise)
{
    const pbd_stage_option *option = pbd_stage_option_named(stage, name);
    return option && option->text.size ? option->text.text : otherwise;
}

/* A stage is known by its place in the text, and not by its turn. The bounds of the inputs are
 * known in some compilations and not in others, and may decide whether an earlier one is needed. */
static int next_number(pbd_compiler *c)
{
    enum { AT_ONE_PLACE = 256 };
    pbd_request *request = pbd_allocate(c, sizeof *request);
    if (!request)
        return 0;
    const pbd_request *earlier = c->requests;
    while (earlier && earlier->number / AT_ONE_PLACE != c->at)
        earlier = earlier->earlier;
    *request = (pbd_request){earlier ? earlier->number + 1 : c->at * AT_ONE_PLACE + 1, c->requests};
    c->requests = request;
    if (request->number % AT_ONE_PLACE == 0)
        pbd_refuse(c, "this call has too many operands");
    return request->number;
}

/* The intermediate that a stage has made. If there is none, the caller describes the stage. */
static bool find_intermediate(pbd_compiler *c, int number, pbd_value *value)
{
    *value = (pbd_value){0};
    if (c->source->of_slice || !c->program)
        pbd_refuse(c, "this works on whole arrays, and so cannot stand in %s",
                   c->program ? "a function of a slice" : "an argument");
    else if (c->source->masked)
        pbd_refuse(c, "this works on whole arrays, and so cannot run at some keys alone");
    for (int i = 0; !c->graph->failed && c->source->stages && i < c->source->input_count; i++)
        if (c->source->stages[i] == number) {
            c->touched |= (uint64_t)1 << i;
            *value = pbd_input_value(c, i, "a stage's result");
        }
    return value->node || c->graph->failed;
}

/* The compiler unwinds as it does after an error. */
static pbd_value stop_for(pbd_compiler *c, int number)
{
    if (!c->graph->failed) {
        c->program->stage.number = number;
        c->program->stage.at = c->at;
    }
    c->graph->failed = true;
    return (pbd_value){0};
}

pbd_value pbd_stored(pbd_compiler *c, pbd_value value)
{
    const int number = next_number(c);
    pbd_value stored;
    if (pbd_input_of(c, value) >= 0)
        return value;
    if (!find_intermediate(c, number, &stored)) {
        pbd_add_output(c, NULL, value);
        return stop_for(c, number);
    }
    stored.mode = value.mode;
    return stored;
}

static pbd_stage_option option_of(pbd_compiler *c, const pbd_actual *actual)
{
    pbd_stage_option option = {actual->tag, .is_text = pbd_is_text(c, actual->value)};
    if (option.is_text)
        option.text = pbd_text_of(c, actual->value);
    else
        option.numbers = pbd_constants(c, actual->value, actual->tag, &option.count);
    return option;
}

pbd_stage *pbd_stage_begin(pbd_compiler *c, const char *name, const pbd_actual *actuals)
{
    pbd_stage *stage = pbd_allocate(c, sizeof *stage);
    for (const pbd_actual *a = actuals; a && !c->graph->failed; a = a->next) {
        if (a->tag ? stage->option_count == PBD_MAX_OPTIONS
                   : stage->operand_count == PBD_MAX_OPERANDS)
            pbd_refuse(c, "this call has too many operands");
        else if (a->tag)
            stage->options[stage->option_count++] = option_of(c, a);
        else
            stage->operands[stage->operand_count++] = pbd_operand_of(c, pbd_stored(c, a->value));
    }
    if (c->graph->failed)
        return NULL;
    stage->name = name;
    return stage;
}

pbd_value pbd_stage_result(pbd_compiler *c, const pbd_stage *stage)
{
    const int number = next_number(c);
    pbd_value result;
    if (find_intermediate(c, number, &result) || !stage)
        return result;
    c->program->stage = *stage;
    return stop_for(c, number);
}

/* A bit for each input that the nodes which are `needed` depend on. */
static uint64_t inputs_of_nodes(pbd_compiler *c, bool *needed)
{
    uint64_t inputs = 0;
    for (int n = c->graph->count - 1; n > 0; n--) {
        const pbd_node *node = &c->graph->nodes[n];
        for (int i = 0; needed[n] && i < pbd_operators[node->op].arity; i++)
            needed[node->operands[i]] = true;
        if (needed[n] && node->op == PBD_OP_INPUT)
            inputs |= (uint64_t)1 << node->detail.i64;
    }
    return pbd_program_sources(c->program, inputs);
}

bool pbd_suits_a_stage(pbd_compiler *c, pbd_value value)
{
    enum { LONG = 1 << 18 };
    const pbd_program_source *source = c->source;
    if (c->graph->failed || !c->program || source->of_slice || source->masked || !source->stages ||
        pbd_is_text(c, value) || pbd_capacity(c, value) < LONG)
        return false;
    bool *needed = pbd_allocate(c, (size_t)c->graph->count);
    if (needed)
        needed[value.node] = needed[value.keep] = needed[value.count] = true;
    return needed && !(inputs_of_nodes(c, needed) & source->sparse);
}

/* A bit for each input that some variable depends on, if one of the statements may read that. */
static uint64_t inputs_of_variables(pbd_compiler *c, const pbd_syntax *statements, bool *needed)
{
    for (const pbd_variable *v = c->variables; v; v = v->older) {
        bool read = *v->name == '@';
        for (const pbd_syntax *s = statements; s && !read; s = s->next)
            read = pbd_syntax_uses(s, v->name);
        if (read && pbd_find(c->variables, v->name) == v)
            needed[v->value.node] = needed[v->value.keep] = needed[v->value.count] = true;
    }
    return inputs_of_nodes(c, needed);
}

void pbd_find_spent(pbd_compiler *c, const pbd_syntax *statements)
{
    bool *needed = c->source->stages ? pbd_allocate(c, (size_t)c->graph->count) : NULL;
    if (!needed)
        return;
    const uint64_t live = c->touched | inputs_of_variables(c, statements, needed);
    for (int i = 0; i < c->source->input_count; i++)
        if (c->source->stages[i] && !(live >> i & 1))
            c->program->spent |= (uint64_t)1 << i;
}

/* .operator(name, ...): arguments with names are its options, and the others its operands. */
PBD_PRIMITIVE(array_operator)
{
    return pbd_stage_result(c, pbd_stage_begin(c, pbd_text_of(c, a->value).text, a->next));
}

PBD_PRIMITIVE(stored)
{
    return pbd_stored(c, a->value);
}

const pbd_primitive pbd_stage_primitives[] = {
    {".operator", -1, array_operator, 0},
    {".stored", 1, stored, 0},
    {0},
};
