/* The typed calls of the job in which the workers read a file. */
#include "base/shared.h"
#include "jobs/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void read_notes(const pbd_dataset *result, pbd_load_notes *notes)
{
    const pbd_dim dim = result->array.dims[0];
    if (dim.length < 3 || !dim.labels.size)
        return;
    const char *summary = dim.labels.text, *values = summary + strlen(summary) + 1;
    snprintf(notes->summary, sizeof notes->summary, "%s", summary);
    notes->is_logical = strcmp(values, "logical") == 0;
    notes->has_open_columns = strcmp(values + strlen(values) + 1, "open columns") == 0;
}

static pbd_dataset *load_file(pbd_client *client, const char *path, const pbd_shared_file *file,
                              const pbd_load_options *options, const pbd_target *target,
                              pbd_error *err)
{
    pbd_load_options given = options ? *options : (pbd_load_options){0};
    /* As text, since they may be past the range of an int64_t. */
    char device[24], inode[24];
    snprintf(device, sizeof device, "%" PRIu64, file->device);
    snprintf(inode, sizeof inode, "%" PRIu64, file->inode);
    const pbd_job_option own[] = {PBD_TEXT_OPTION("path", path),
                                  PBD_TEXT_OPTION("device", device),
                                  PBD_TEXT_OPTION("inode", inode),
                                  PBD_TEXT_OPTION("type", given.type),
                                  PBD_INTEGER_OPTION("header", given.header),
                                  PBD_INTEGER_OPTION("labels", given.labels),
                                  PBD_TEXT_OPTION("columns", given.columns),
                                  PBD_TEXT_OPTION("encoding", given.encoding),
                                  PBD_INTEGER_OPTION("empty_rows", given.empty_rows),
                                  PBD_TEXT_OPTION("member", given.member),
                                  PBD_INTEGER_OPTION("sep", (unsigned char)given.sep),
                                  PBD_INTEGER_OPTION("decimal", (unsigned char)given.decimal),
                                  PBD_INTEGER_OPTION("skip", given.skip),
                                  PBD_INTEGER_OPTION("quotes", given.quotes),
                                  PBD_TEXT_OPTION("comment", given.comment),
                                  PBD_TEXT_OPTION("label_column", given.label_column),
                                  PBD_TEXT_OPTION("na", given.na),
                                  PBD_TEXT_OPTION("rows", given.rows),
                                  PBD_INTEGER_OPTION("distances", given.distances),
                                  PBD_INTEGER_OPTION("rounds", given.rounds),
                                  PBD_TEXT_OPTION("name", given.name),
                                  PBD_INTEGER_OPTION("notes", given.notes != NULL)};
    pbd_job_request job = {"load", PBD_OPTIONS_FROM(own), PBD_ONE_RESULT(target)};
    if (!given.notes)
        return pbd_run_for_one(client, job, err);
    pbd_job_results results;
    job.most_results = 2;
    *given.notes = (pbd_load_notes){0};
    if (pbd_run_job(client, &job, &results, err) && results.count == 2)
        read_notes(results.datasets[1], given.notes);
    pbd_release(results.datasets[1]);
    return results.datasets[0];
}

pbd_dataset *pbd_load(pbd_client *client, const char *path, const pbd_load_options *options,
                      const pbd_target *target, pbd_error *err)
{
    return load_file(client, path, &(pbd_shared_file){0}, options, target, err);
}

pbd_dataset *pbd_load_open_file(pbd_client *client, int fd, const pbd_load_options *options,
                                const pbd_target *target, pbd_error *err)
{
    pbd_shared_file file = pbd_shared_describe(fd);
    return load_file(client, file.path, &file, options, target, err);
}
