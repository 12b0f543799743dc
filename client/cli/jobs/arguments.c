/* Turns --arg and --at into the fields and inputs of a job that runs a program. */
#include "jobs/arguments.h"

const pbd_option pbd_argument_options[] = {
    {"arg", "NAME=VALUE", "Gives a name a number, TRUE, FALSE, c(...), a file or an @name",
     .takes = PBD_TAKES_BINDING},
    {0},
};

const pbd_option pbd_update_options[] = {
    {"at", "OPERAND", "Run on its stored keys alone, and leave all others as they are",
     .takes = PBD_TAKES_BOUND_ARRAY},
    {"keep-storage", NULL, "Keep the storage of each part that is assigned to",
     .sets = "keep_storage"},
    {0},
};

/* Opens the job's next input, and gives its number to a field. */
static bool add_input(pbd_verb_job *job, const char *field, const char *operand, pbd_error *err)
{
    pbd_verb_job_set(job, PBD_INTEGER_OPTION(field, (int64_t)job->input_count));
    return (job->inputs[job->input_count++] = pbd_input_open(job->command, operand, err));
}

bool pbd_arguments_open(pbd_verb_job *job, pbd_error *err)
{
    const pbd_command *command = job->command;
    const char *at = pbd_command_option(command, "at");
    /* An array that is also an argument is opened once, since a pipe can be read only once. */
    const pbd_given_option *shared = at ? pbd_command_binding(command, at) : NULL;
    for (int i = 0; i < command->given_count; i++) {
        const pbd_given_option *given = &command->given[i];
        if (!given->key)
            continue;
        if (given == shared)
            pbd_verb_job_set(job, PBD_INTEGER_OPTION("at", (int64_t)job->input_count));
        pbd_verb_job_set(job, PBD_TEXT_OPTION("arguments[].name", given->key));
        if (!given->is_array)
            pbd_verb_job_set(job, PBD_TEXT_OPTION("arguments.constant", given->value));
        else if (!add_input(job, "arguments.input", given->value, err))
            return false;
    }
    return !at || shared || add_input(job, "at", at, err);
}
