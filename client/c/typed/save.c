/* The typed calls of the job in which the workers write a file. */
#include "base/shared.h"
#include "formats/bytes/sink.h"
#include "jobs/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* `lent` is NULL if the workers open the file. */
static bool run_save(pbd_client *client, const char *path, const pbd_sink *lent,
                     const pbd_saved_arrays *arrays, pbd_error *err)
{
    enum { FIXED = 8 };
    if (arrays->count > PBD_MOST_SAVED)
        return pbd_fail(err, PBD_LIMIT, "an archive holds at most %d arrays", PBD_MOST_SAVED);
    pbd_shared_file file = lent ? pbd_shared_describe(lent->fd) : (pbd_shared_file){0};
    /* As text, since they may be past the range of an int64_t. */
    char device[24], inode[24];
    snprintf(device, sizeof device, "%" PRIu64, file.device);
    snprintf(inode, sizeof inode, "%" PRIu64, file.inode);
    pbd_job_option options[FIXED + PBD_MOST_SAVED] = {
        PBD_TEXT_OPTION("path", path),
        PBD_INTEGER_OPTION("lower", arrays->lower),
        PBD_INTEGER_OPTION("diag", arrays->diag),
        PBD_INTEGER_OPTION("upper", arrays->upper),
        PBD_TEXT_OPTION("lent", file.path),
        PBD_TEXT_OPTION("device", device),
        PBD_TEXT_OPTION("inode", inode),
        PBD_INTEGER_OPTION("durable", lent && lent->is_durable)};
    size_t count = FIXED;
    for (size_t i = 0; arrays->names && i < arrays->count; i++)
        options[count++] = PBD_TEXT_OPTION("members", arrays->names[i]);
    pbd_job_request job = {"save",           count, options, arrays->count, arrays->datasets,
                           .most_results = 1};
    return pbd_run_job(client, &job, &(pbd_job_results){0}, err);
}

/* A pipe is not opened, as its reader would see it close. */
static bool open_regular(pbd_sink *sink, const char *path, pbd_error *err)
{
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    return (is_special || pbd_sink_open(sink, path, false, NULL, err)) &&
           (sink->target[0] || pbd_fail(err, PBD_DENIED, "it is not a regular file"));
}

static bool save_lent(pbd_client *client, const char *path, const pbd_saved_arrays *arrays,
                      pbd_error *err)
{
    pbd_sink sink = {0};
    bool is_open = open_regular(&sink, path, err);
    if (!is_open) {
        err->code = PBD_DENIED;
        pbd_error_place(err, "%s", path);
    }
    bool ok = is_open && run_save(client, path, &sink, arrays, err) &&
              (!arrays->count || pbd_sink_commit(&sink, err) || pbd_fail_at(err, "%s", path));
    pbd_sink_close(&sink);
    return ok;
}

/* A path that is relative, or that passes through "..", is resolved on the caller's host. */
static bool save_in_data_dirs(pbd_client *client, const char *path, const pbd_saved_arrays *arrays,
                              pbd_error *err)
{
    if (*path == '/' && !strstr(path, "/../"))
        return run_save(client, path, NULL, arrays, err);
    char folder[PATH_MAX], real[PATH_MAX], absolute[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    if (!realpath(folder, real))
        return pbd_fail(err, PBD_SYSTEM, "%s: cannot write it: %m", path);
    snprintf(absolute, sizeof absolute, "%s/%s", real, basename(path));
    return run_save(client, absolute, NULL, arrays, err);
}

bool pbd_save_all(pbd_client *client, const char *path, const pbd_saved_arrays *arrays,
                  pbd_save_way way, pbd_error *err)
{
    if (way == PBD_SAVE_IN_DATA_DIRS)
        return save_in_data_dirs(client, path, arrays, err);
    if (save_lent(client, path, arrays, err))
        return true;
    if (way == PBD_SAVE_LENT || err->code != PBD_DENIED)
        return false;
    const pbd_error first = *err;
    bool ok = save_in_data_dirs(client, path, arrays, err);
    /* Where the caller could not create the file either, that may be the cause that matters. */
    if (!ok && err->code == PBD_DENIED && strncmp(first.message, path, strlen(path)) == 0)
        pbd_error_place(err, "%s; and on the workers", first.message);
    return ok;
}

bool pbd_save(const pbd_dataset *dataset, const char *path, pbd_error *err)
{
    return pbd_save_all(pbd_handle_of(dataset)->client, path,
                        &(pbd_saved_arrays){.count = 1, .datasets = &dataset}, PBD_SAVE_ANYWHERE,
                        err);
}
