/* pbdctl explain: prints what eval would compute, and changes nothing. */
#include "jobs/arguments.h"

#include <stdio.h>

/* The text comes as the label of the result's one element. */
static bool perform(pbd_verb_job *job, pbd_error *err)
{
    bool dot = pbd_command_option(job->command, "dot") != NULL;
    pbd_verb_job_set(job, PBD_TEXT_OPTION("action", dot ? "explain_as_graphviz" : "explain"));
    if (!pbd_verb_job_open_inputs(job, err) || !pbd_verb_job_run(job, err))
        return false;
    pbd_labels label = job->results.datasets[0]->array.dims[0].labels;
    printf("%.*s", (int)label.size, label.text);
    return true;
}

static const pbd_option options[] = {
    {"dot", NULL, .help = "Write a graph for Graphviz"},
    {0},
};

const pbd_verb pbd_verb_explain = {
    .name = "explain",
    .operands = "PROGRAM",
    .summary = "What eval would compute, before and after shear",
    .example = "pbdctl explain '@a + w * exp(@b)' --arg w=0",
    .options = {options, pbd_argument_options, pbd_update_options, pbd_mode_options,
                pbd_input_options},
    .run = pbd_job_verb_run,
    .kind = "eval",
    .operand_sets = "program",
    .perform = perform,
};
