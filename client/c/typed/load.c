/* The typed calls of the job in which the workers read a file. */
#include "base/shared.h"
#include "jobs/run.h"

#include <inttypes.h>
#include <stdio.h>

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
                                  PBD_INTEGER_OPTION("rounds", given.rounds)};
    pbd_job_request job = {"load", PBD_OPTIONS_FROM(own), PBD_ONE_RESULT(target)};
    return pbd_run_for_one(client, job, err);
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
