/* The folder is pinned and checked, and all else is done by names within it, without following
 * links. The temporary file has no name while all workers are on one host, so that even a crash
 * leaves nothing behind. */
#include "jobs/save/destination.h"

#include "host/home.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool pbd_destination_check(const Pbd__Save *spec, pbd_error *err)
{
    const char *path = spec->path, *name = basename(path);
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return pbd_fail(err, PBD_USAGE, "\"%s\" is not the name of a file", path);
    if (*spec->lent)
        return true;
    if (!pbd_job_settings->data_dirs)
        return pbd_fail(
            err, PBD_DENIED,
            "workers write files only inside data_dirs, which the daemon's settings do not have");
    /* Whether a path through ".." arrives would tell which directories exist outside. */
    return (*path == '/' && strlen(path) < PATH_MAX && !strstr(path, "/../")) ||
           pbd_fail(err, PBD_USAGE,
                    "a file that the workers write needs an absolute path without \"..\"");
}

/* Whether the daemon itself depends on that file, or on the files of that folder. */
static bool is_reserved(const pbd_pinned_file *folder, const char *name)
{
    const pbd_settings *settings = pbd_job_settings;
    const char *const files[] = {settings->token_file, settings->certificate_file,
                                 settings->hostfile};
    const pbd_path path = pbd_path_join(folder->real, folder->real[1] ? "/" : "", name);
    pbd_pinned_file home = pbd_pin_file(pbd_daemon_home()->text);
    bool reserved = (*home.real && pbd_pinned_is_under(folder, home.real)) ||
                    (settings->plugin_dir && pbd_pinned_is_under(folder, settings->plugin_dir));
    for (size_t i = 0; i < PBD_COUNT(files); i++)
        reserved |= files[i] && strcmp(path.text, files[i]) == 0;
    if (home.fd >= 0)
        close(home.fd);
    return reserved;
}

/* The message never tells whether a folder exists outside data_dirs. */
static bool pin_folder(pbd_destination *self, pbd_error *err)
{
    const char *path = self->spec->path, *name = basename(path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(name - path), path);
    self->folder = pbd_pin_file(folder);
    if (!pbd_pinned_is_inside(&self->folder, pbd_job_settings->data_dirs))
        return pbd_fail(err, PBD_DENIED, "%s is not a directory inside the daemon's data_dirs",
                        folder);
    return !is_reserved(&self->folder, name) ||
           pbd_fail(err, PBD_DENIED, "%s would be among the daemon's own files", path);
}

static bool create_temporary(void *arg, pbd_error *err)
{
    pbd_destination *self = arg;
    const char *path = self->spec->path;
    if (!pin_folder(self, err))
        return false;
    if (!pbd_sink_open_in(&self->sink, self->folder.fd, basename(path), err))
        return pbd_fail_at(err, "%s", path);
    self->address.file = pbd_shared_describe(self->sink.fd);
    self->address.folder = pbd_shared_describe(self->folder.fd);
    return (self->fd = fcntl(self->sink.fd, F_DUPFD_CLOEXEC, 0)) >= 0 ||
           pbd_fail(err, PBD_SYSTEM, "%s: %m", path);
}

static bool name_temporary(void *arg, pbd_error *err)
{
    pbd_destination *self = arg;
    if (!pbd_sink_name_temporary(&self->sink, err))
        return pbd_fail_at(err, "%s", self->spec->path);
    snprintf(self->address.name, sizeof self->address.name, "%.31s",
             basename(self->sink.temporary));
    return true;
}

/* Takes the descriptor only if its file is new, so that nothing else can be put in its place. */
static bool adopt(pbd_destination *self, int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink <= 1 &&
        status.st_size == 0)
        self->fd = fd;
    else if (fd >= 0)
        close(fd);
    return self->fd >= 0;
}

static bool fail_to_share(const pbd_destination *self, pbd_error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return pbd_fail(err, PBD_INVALID,
                    "%s: worker %d on %s does not share that directory with the first worker: "
                    "choose one that all hosts mount",
                    self->spec->path, pbd_team_member(self->team) + 1, host);
}

/* It leaves `fd` at -1 on another host than the first worker's. */
static bool join_on_host(void *arg, pbd_error *err)
{
    pbd_destination *self = arg;
    if (!pin_folder(self, err))
        return fail_to_share(self, err);
    const pbd_shared_file own = pbd_shared_describe(self->folder.fd), *file = &self->address.file;
    if (own.device == self->address.folder.device && own.inode == self->address.folder.inode)
        adopt(self, pbd_shared_open(file->path, file->device, file->inode));
    return true;
}

static bool join_by_name(void *arg, pbd_error *err)
{
    pbd_destination *self = arg;
    return adopt(self, openat(self->folder.fd, self->address.name,
                              O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) ||
           fail_to_share(self, err);
}

/* A job that runs again finds what its first run wrote. */
static bool borrow(void *arg, pbd_error *err)
{
    pbd_destination *self = arg;
    const Pbd__Save *spec = self->spec;
    struct stat status;
    self->fd = pbd_shared_open(spec->lent, spec->device, spec->inode);
    return (fstat(self->fd, &status) == 0 && S_ISREG(status.st_mode) &&
            (!status.st_size || ftruncate(self->fd, 0) == 0)) ||
           pbd_fail(err, PBD_DENIED, "a worker cannot reach the client's file");
}

static bool on_disk(pbd_destination *self, pbd_reading_work *work, double done, pbd_context *ctx)
{
    return pbd_reading_run(&self->disk, work, self, done, done, ctx);
}

bool pbd_destination_open(pbd_destination *file, const pbd_task *task, pbd_context *ctx)
{
    pbd_team *team = task->team;
    *file = (pbd_destination){task->plan->spec->save, team, .fd = -1, .folder.fd = -1};
    pbd_reading_init(&file->disk);
    if (*file->spec->lent)
        return on_disk(file, borrow, 0, ctx) && pbd_team_agree(team);
    const bool is_first = pbd_team_member(team) == 0;
    if ((is_first && !on_disk(file, create_temporary, 0, ctx)) ||
        !pbd_team_broadcast(team, &file->address, sizeof file->address) ||
        (!is_first && !on_disk(file, join_on_host, 0, ctx)))
        return false;
    int64_t needs_name = file->fd < 0;
    if (!pbd_team_max(team, &needs_name, 1))
        return false;
    return !needs_name ||
           ((!is_first || on_disk(file, name_temporary, 0, ctx)) &&
            pbd_team_broadcast(team, &file->address, sizeof file->address) &&
            (file->fd >= 0 || on_disk(file, join_by_name, 0, ctx)) && pbd_team_agree(team));
}

/* Without a lock on its own range, an NFS client may write back the whole of a page that two parts
 * share. A file system that has no locks refuses, and no harm is done. */
void pbd_destination_claim(const pbd_destination *file, pbd_range bytes)
{
    struct flock range = {.l_type = F_WRLCK,
                          .l_whence = SEEK_SET,
                          .l_start = bytes.begin,
                          .l_len = bytes.end - bytes.begin};
    if (*file->address.name && range.l_len > 0)
        fcntl(file->fd, F_OFD_SETLK, &range);
}

static bool rename_temporary(void *arg, pbd_error *err)
{
    pbd_destination *self = arg;
    return pbd_sink_commit(&self->sink, err) || pbd_fail_at(err, "%s", self->spec->path);
}

bool pbd_destination_commit(pbd_destination *file, pbd_context *ctx)
{
    return pbd_team_agree(file->team) &&
           (!file->sink.is_open || on_disk(file, rename_temporary, 1, ctx));
}

static bool close_all(void *arg, pbd_error *err)
{
    (void)err;
    pbd_destination *self = arg;
    if (self->fd >= 0)
        close(self->fd);
    pbd_sink_close(&self->sink);
    if (self->folder.fd >= 0)
        close(self->folder.fd);
    *self = (pbd_destination){.fd = -1, .folder.fd = -1};
    return true;
}

/* Freeing the blocks of a large file takes long. The second call does the work only if no thread
 * could be started. */
void pbd_destination_close(pbd_destination *file, pbd_context *ctx)
{
    pbd_reading disk;
    pbd_reading_init(&disk);
    pbd_reading_run(&disk, close_all, file, 1, 1, ctx);
    close_all(file, NULL);
}
