/* pbdctl wait: waits for a detached job, and has the verb that started it present the results. */
#include "jobs/job.h"
#include "verbs/service/jobs.h"

#include <inttypes.h>
#include <string.h>

/* The first verb that could have started the job: one of its kind, and with its note if the verb
 * has one. Where there is none, wait itself stands in, and writes the first result. */
static const pbd_verb *verb_of(const pbd_command *command, const pbd_job_status *job)
{
    for (const pbd_verb *const *verb = command->verbs; *verb; verb++)
        if ((*verb)->kind && strcmp((*verb)->kind, job->kind) == 0 &&
            (!(*verb)->note || strcmp((*verb)->note, job->note) == 0))
            return *verb;
    return command->verb;
}

/* Finds mistakes before the wait. The verb is not known yet, so any verb's document passes. */
static bool check_output(pbd_command *command, pbd_error *err)
{
    pbd_output_choice output;
    const pbd_verb *const *verb = command->verbs;
    while (*verb && !pbd_output_is_document(command, *verb))
        verb++;
    return pbd_output_choose(command, *verb ? *verb : command->verb, &output, err) &&
           (!output.target.name ||
            pbd_fail(err, PBD_USAGE, "wait writes to a file: give -o @%s beside --detach",
                     output.target.name));
}

static bool deliver(pbd_verb_job *job, const pbd_job_status *status, pbd_error *err)
{
    const pbd_verb *verb = verb_of(job->command, status);
    const pbd_dataset *first = job->results.datasets[0];
    if (!pbd_output_choose(job->command, verb, &job->output, err))
        return false;
    job->output.target.note = status->note;
    if (!job->output.path && (!first || *first->name))
        return pbd_verb_job_describe(job);
    return first ? pbd_verb_job_present(job, verb, err)
                 : pbd_fail(err, PBD_USAGE, "job %" PRIu64 " has no result to write", status->id);
}

static bool run(pbd_command *command, pbd_error *err)
{
    uint64_t id;
    pbd_outcome outcome;
    if (!pbd_job_id(command->operands[0], &id, err) || !check_output(command, err) ||
        !pbd_command_client(command, err) || !pbd_wait(command->client, id, &outcome, err))
        return false;
    pbd_verb_job job = {.command = command};
    for (int r = 0; r < PBD_MOST_RESULTS && outcome.results[r]; r++)
        job.results.datasets[job.results.count++] = outcome.results[r];
    bool ok = deliver(&job, &outcome.job, err);
    pbd_job_results_release(&job.results);
    return ok;
}

const pbd_verb pbd_verb_wait = {
    .name = "wait",
    .operands = "ID",
    .summary = "Wait for a detached job, and write its result",
    .example = "pbdctl wait 12 -o distances.npy",
    .options = {pbd_file_output_options, pbd_mode_options, pbd_json_options},
    .run = run,
};
