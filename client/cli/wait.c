#include "distances.h"
#include "jobs.h"
#include "knn.h"
#include "verbs.h"

#include <inttypes.h>
#include <string.h>

static bool deliver(pbd_client *client, pbd_output *output, pbd_outcome *outcome, pbd_error *err)
{
    pbd_dataset *result = outcome->results[0];
    if (!result)
        return !output->path ||
               pbd_fail(err, PBD_USAGE, "job %" PRIu64 " has no result to write", outcome->job.id);
    if (*result->name && !output->path)
        return true;
    if (strcmp(outcome->job.kind, "dist") == 0)
        return pbd_distances_write_noted(client, output, result, outcome->job.note, err);
    if (output->format->is_archive && strcmp(outcome->job.note, pbd_knn_note) == 0)
        return pbd_knn_archive_table(client, output, result, err);
    outcome->results[0] = NULL;
    return pbd_output_deliver(output, result, err);
}

static bool run(pbd_command *command, pbd_error *err)
{
    uint64_t id;
    pbd_output output;
    pbd_outcome outcome;
    if (!pbd_job_id(command->operands[0], &id, err) || !pbd_output_choose(command, &output, err))
        return false;
    if (output.target.name)
        return pbd_fail(err, PBD_USAGE, "wait writes to a file: give -o @%s beside --detach",
                        output.target.name);
    if (!pbd_command_client(command, err) || !pbd_wait(command->client, id, &outcome, err))
        return false;
    bool ok = deliver(command->client, &output, &outcome, err);
    for (int r = 0; r < PBD_MOST_RESULTS; r++)
        pbd_release(outcome.results[r]);
    return ok;
}

const pbd_verb pbd_verb_wait = {
    .name = "wait",
    .operands = "ID",
    .summary = "Wait for a detached job, and write its result",
    .example = "pbdctl wait 12 -o distances.npy",
    .fewest = 1,
    .most = 1,
    .options = {pbd_file_output_options},
    .run = run,
};
