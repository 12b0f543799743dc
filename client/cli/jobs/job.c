/* Turns a command line into one call of pbd_run_job. Nothing here knows a kind of job: what differs
 * between verbs is in their pbd_verb and their lists of options. */
#include "jobs/job.h"

#include "base/memory.h"
#include "jobs/arguments.h"
#include "jobs/metric.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const pbd_option pbd_strategy_options[] = {
    {"explain", NULL, .help = "Say on standard error which strategies computed the result"},
    {0},
};

/* An option on the command line sets at most two fields, and a verb's own code only a few. */
static size_t most_options(const pbd_command *command)
{
    return 2 * (size_t)command->given_count + 16;
}

void pbd_verb_job_set(pbd_verb_job *job, pbd_job_option option)
{
    assert(job->option_count < most_options(job->command));
    job->options[job->option_count++] = option;
}

static bool set_field(pbd_verb_job *job, const pbd_option *option, pbd_error *err)
{
    const pbd_command *command = job->command;
    const char *value = pbd_command_option(command, option->name);
    if (!value && option->required)
        return pbd_fail(err, PBD_USAGE, "%s needs %s%s %s, %s", command->verb->name,
                        pbd_option_dashes(option), option->name, option->value, option->required);
    if (!value || !option->sets)
        return true;
    pbd_job_option field = PBD_TEXT_OPTION(option->sets, value);
    bool ok = true;
    if (!option->value || option->takes == PBD_TAKES_ARRAY) {
        field.text = option->to ? option->to : "true";
    } else if (option->takes == PBD_TAKES_NUMBER) {
        field = PBD_REAL_OPTION(option->sets, 0);
        ok = pbd_command_number(command, option->name, &field.real, err);
    } else if (option->takes == PBD_TAKES_INTEGER) {
        field = PBD_INTEGER_OPTION(option->sets, 0);
        ok = pbd_command_integer(command, option, &field.integer, err);
    }
    pbd_verb_job_set(job, field);
    return ok;
}

/* The formats know nothing of a verb's pictures, so those are added to their list. */
static bool check_extension(const pbd_command *command, pbd_error *err)
{
    const pbd_verb *verb = command->verb;
    const char *path = pbd_command_option(command, "output");
    if (!path || *path == '@' || pbd_output_is_document(command, verb) ||
        pbd_format_of_output(path, err))
        return true;
    for (int i = 0; i < PBD_MOST_DOCUMENTS && verb->documents[i]; i++)
        pbd_error_append(err, "%s %s", i ? "," : "; or for a picture", verb->documents[i]);
    return false;
}

static bool read_options(pbd_verb_job *job, pbd_error *err)
{
    const pbd_command *command = job->command;
    const pbd_verb *verb = command->verb;
    for (int i = 0; pbd_verb_option(verb, i); i++)
        if (!set_field(job, pbd_verb_option(verb, i), err))
            return false;
    if (verb->operand_sets)
        pbd_verb_job_set(job, PBD_TEXT_OPTION(verb->operand_sets, command->operands[0]));
    if (pbd_command_option(command, "explain") && pbd_command_option(command, "detach"))
        return pbd_fail(err, PBD_USAGE, "--explain does not go with --detach");
    if (!check_extension(job->command, err) ||
        !pbd_output_choose(job->command, verb, &job->output, err))
        return false;
    const pbd_format *format = job->output.format;
    if (format && format->is_tree && !verb->gives_tree)
        return pbd_fail(err, PBD_USAGE, "%s holds a tree, and %s gives none: use .csv or .npy",
                        format->name, verb->name);
    return pbd_metric_read(job, err);
}

bool pbd_verb_job_open_inputs(pbd_verb_job *job, pbd_error *err)
{
    pbd_command *command = job->command;
    bool ok = true;
    for (int i = 0; ok && !command->verb->operand_sets && i < command->operand_count; i++)
        ok = (job->inputs[job->input_count++] = pbd_input_open(command, command->operands[i], err));
    ok = ok && pbd_arguments_open(job, err);
    for (int i = 0; ok && pbd_verb_option(command->verb, i); i++) {
        const pbd_option *option = pbd_verb_option(command->verb, i);
        const char *operand = pbd_command_option(command, option->name);
        if (operand && option->takes == PBD_TAKES_ARRAY)
            ok = (job->inputs[job->input_count++] = pbd_input_open(command, operand, err));
    }
    return ok;
}

static void note_strategies(pbd_verb_job *job)
{
    char word[sizeof job->results.strategy + 2], *rest = job->results.strategy;
    while (rest && *rest) {
        size_t used = strlen(job->strategies);
        snprintf(word, sizeof word, ",%s,", strsep(&rest, ","));
        if (!strstr(job->strategies, word))
            snprintf(job->strategies + used, sizeof job->strategies - used, "%s", word + 1);
    }
}

bool pbd_verb_job_run(pbd_verb_job *job, pbd_error *err)
{
    pbd_job_request request = {.kind = job->kind,
                               .option_count = job->option_count,
                               .options = job->options,
                               .input_count = job->input_count,
                               .inputs = (const pbd_dataset *const *)job->inputs,
                               .target_count = 1,
                               .targets = &job->output.target};
    pbd_client *client = pbd_command_client(job->command, err);
    pbd_job_results_release(&job->results);
    if (!client || !pbd_run_job(client, &request, &job->results, err))
        return false;
    note_strategies(job);
    return true;
}

bool pbd_verb_job_write(const pbd_verb_job *job, const char *const *names, pbd_error *err)
{
    const pbd_job_results *results = &job->results;
    int named = 0;
    while (named < results->count && names[named])
        named++;
    return named && job->output.format->is_archive
               ? pbd_output_archive(&job->output, results->datasets, names, named, err)
               : pbd_output_write(&job->output, results->datasets[0], err);
}

bool pbd_verb_job_present(pbd_verb_job *job, const pbd_verb *verb, pbd_error *err)
{
    assert(job->results.count > 0 && (verb->present || job->output.format));
    return verb->present ? verb->present(job, err) : pbd_verb_job_write(job, verb->results, err);
}

bool pbd_verb_job_describe(const pbd_verb_job *job)
{
    const pbd_dataset *first = job->results.datasets[0];
    if (job->output.json)
        pbd_json_print(first ? pbd_json_dataset(first) : cJSON_CreateObject());
    return true;
}

static void release_inputs(pbd_verb_job *job)
{
    while (job->input_count > 0)
        pbd_release(job->inputs[--job->input_count]);
}

bool pbd_verb_job_deliver(pbd_verb_job *job, pbd_error *err)
{
    const pbd_dataset *first = job->results.datasets[0];
    bool json = job->output.json;
    int64_t id;
    /* Writing may need the daemon's memory, so the inputs give theirs back first. */
    release_inputs(job);
    if (job->output.target.detach)
        return pbd_get(first, &id, err) &&
               printf(json ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", id);
    return first && !job->output.target.name ? pbd_verb_job_present(job, job->command->verb, err)
                                             : pbd_verb_job_describe(job);
}

bool pbd_verb_job_complete(pbd_verb_job *job, pbd_error *err)
{
    return pbd_verb_job_open_inputs(job, err) && pbd_verb_job_run(job, err) &&
           pbd_verb_job_deliver(job, err);
}

static void explain(const pbd_verb_job *job)
{
    int length = (int)strlen(job->strategies) - 2;
    if (length > 0)
        fprintf(stderr, "strategy: %.*s\n", length, job->strategies + 1);
    else
        fputs("strategy: none was reported\n", stderr);
}

bool pbd_job_verb_run(pbd_command *command, pbd_error *err)
{
    const pbd_verb *verb = command->verb;
    pbd_verb_job job = {
        .command = command,
        .kind = verb->kind,
        .options = pbd_new((int64_t)most_options(command), sizeof *job.options, err),
        .inputs = pbd_new(command->operand_count + command->given_count, sizeof *job.inputs, err),
        .strategies = ","};
    bool ok = job.options && job.inputs && read_options(&job, err) &&
              (verb->perform ? verb->perform : pbd_verb_job_complete)(&job, err);
    if (ok && pbd_command_option(command, "explain"))
        explain(&job);
    release_inputs(&job);
    pbd_job_results_release(&job.results);
    free(job.options);
    free(job.inputs);
    return ok;
}
