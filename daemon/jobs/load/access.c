/* No message tells whether a file exists outside data_dirs. */
#include "jobs/load/access.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_allowed(const pbd_pinned_file *file)
{
    return pbd_pinned_is_inside(file, pbd_job_settings->data_dirs);
}

static bool refuse(const char *path, const char *name, pbd_error *err)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    pbd_pinned_file folder = pbd_pin_file(dirname(copy));
    struct stat status;
    bool missing = is_allowed(&folder) && lstat(path, &status) != 0;
    if (missing)
        pbd_error_set(err, PBD_NOT_FOUND, "%s: %m", name);
    else
        pbd_error_set(err, PBD_DENIED, "%s is not a file inside the daemon's data_dirs", name);
    if (folder.fd >= 0)
        close(folder.fd);
    return false;
}

/* Opening a pipe or a device could block, or do harm. */
static bool holds_data(const struct stat *status)
{
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode);
}

bool pbd_load_pin(const Pbd__Load *spec, pbd_pinned_file *file, pbd_error *err)
{
    *file = pbd_pin_file(spec->path);
    struct stat status;
    bool is_data = fstat(file->fd, &status) == 0 && holds_data(&status);
    if (!spec->inode)
        return (is_data && is_allowed(file)) || refuse(spec->path, spec->path, err);
    return (is_data && status.st_dev == spec->device && status.st_ino == spec->inode) ||
           pbd_fail(err, PBD_DENIED, "a worker cannot reach the client's file");
}

int pbd_load_open_inside(const char *path, pbd_error *err)
{
    pbd_pinned_file file = pbd_pin_file(path);
    struct stat status;
    int fd = -1;
    if (fstat(file.fd, &status) != 0 || !holds_data(&status) || !is_allowed(&file))
        refuse(path, strrchr(path, '/') + 1, err);
    else if ((fd = open(file.path, O_RDONLY | O_CLOEXEC)) < 0)
        pbd_error_set(err, PBD_INVALID, "cannot open it: %m");
    if (file.fd >= 0)
        close(file.fd);
    return fd;
}
