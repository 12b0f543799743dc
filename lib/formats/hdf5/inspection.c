/* Starts lib/pbd/hdf5-inspector, and waits for it while the reader's watcher allows. It is spawned
 * and not forked, so a worker's memory is never copied. */
#include "formats/hdf5/inspection.h"

#include "base/module.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const pbd_source *file;
    const pbd_read_options *options;
} inspection;

bool pbd_hdf5_fail_report(pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "the HDF5 file is damaged");
}

/* No variable but the loader's path is passed on, since libhdf5 takes settings from several. */
static char *library_path_setting(void)
{
    static const char name[] = "LD_LIBRARY_PATH=";
    for (char **setting = environ; *setting; setting++)
        if (strncmp(*setting, name, sizeof name - 1) == 0)
            return *setting;
    return NULL;
}

/* Returns an error number. The child's standard error is `errors`. */
static int spawn(pid_t *child, char *const *arguments, int file, int report, int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file, PBD_HDF5_FILE_FD);
    posix_spawn_file_actions_adddup2(&actions, report, PBD_HDF5_REPORT_FD);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    int failure = posix_spawn(child, arguments[0], &actions, NULL, arguments,
                              (char *[]){library_path_setting(), NULL});
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* The pipe of its standard error closes when the child ends. What it says there is dropped. */
static bool await_end(pid_t child, int errors, const pbd_source *file, pbd_error *err)
{
    enum { MILLISECONDS = 20 };
    char said[512];
    bool ok;
    while ((ok = pbd_source_advance(file, err)))
        if (poll(&(struct pollfd){.fd = errors, .events = POLLIN}, 1, MILLISECONDS) > 0 &&
            read(errors, said, sizeof said) == 0)
            break;
    if (!ok)
        kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return ok;
}

static bool write_report(const pbd_source *nothing, pbd_source *to, void *arg, pbd_error *err)
{
    (void)nothing;
    const inspection *self = arg;
    char program[PATH_MAX], module[PATH_MAX], start[24], size[24], budget[24];
    if (!pbd_module_path("hdf5-inspector", program, err) ||
        !pbd_module_path("hdf5.so", module, err))
        return false;
    snprintf(start, sizeof start, "%" PRId64, self->file->start);
    snprintf(size, sizeof size, "%" PRId64, self->file->size);
    snprintf(budget, sizeof budget, "%" PRId64, self->options->budget);
    char *labels = self->options->labels == PBD_NO ? "0" : "1",
         *member = (char *)self->options->member;
    char *arguments[] = {program, module, start, size, budget, labels, member, NULL};
    int errors[2];
    if (pipe2(errors, O_CLOEXEC) != 0)
        return pbd_fail(err, PBD_SYSTEM, "cannot start %s: %m", program);
    pid_t child;
    int failure = spawn(&child, arguments, self->file->fd, to->fd, errors[1]);
    close(errors[1]);
    bool ok = failure ? pbd_fail(err, PBD_SYSTEM, "cannot start %s: %s", program, strerror(failure))
                      : await_end(child, errors[0], self->file, err);
    close(errors[0]);
    to->size = lseek(to->fd, 0, SEEK_END);
    return ok;
}

bool pbd_hdf5_run_inspection(const pbd_source *file, const pbd_read_options *options,
                             pbd_hdf5_report *report, pbd_source *rest, pbd_error *err)
{
    if (!pbd_source_transform(rest, write_report, &(inspection){file, options}, err))
        return false;
    if (!pbd_source_read(rest, 0, report, sizeof *report, err) || !report->is_complete)
        return pbd_fail(err, PBD_INVALID, "the HDF5 file is damaged: libhdf5 broke down on it");
    report->summary[sizeof report->summary - 1] = '\0';
    report->error.message[sizeof report->error.message - 1] = '\0';
    for (int i = 0; i < PBD_HDF5_PARTS; i++)
        report->parts[i].dtype[sizeof report->parts[i].dtype - 1] = '\0';
    return report->error.code == PBD_OK ||
           pbd_fail(err, report->error.code, "%s", report->error.message);
}
