/* Starts the local daemon by running `pbdd --detach`, which returns once it can run jobs. */
#include "connection/start.h"

#include "proto/owner.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pbd.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { USAGE_STATUS = 2 };

/* The pbdd that was installed with this library, or else the one on PATH. */
static pbd_path find_daemon(void)
{
    Dl_info library;
    pbd_path directory;
    if (dladdr((void *)find_daemon, &library) && realpath(library.dli_fname, directory.text)) {
        dirname(directory.text);
        pbd_path sibling = pbd_path_in(&directory, "../bin/pbdd");
        if (access(sibling.text, X_OK) == 0)
            return sibling;
    }
    return (pbd_path){"pbdd"};
}

/* PyPI's Open MPI lets LD_LIBRARY_PATH come before its own libraries, and R puts the system's
 * there. Returns that variable with them first, or NULL if the program does not use that Open MPI.
 */
static char *own_libraries_first(const char *program)
{
    const char *others = getenv("LD_LIBRARY_PATH"), *name = strrchr(program, '/');
    if (!others || !*others || !name)
        return NULL;
    pbd_path lib;
    snprintf(lib.text, sizeof lib.text, "%.*s/../lib", (int)(name - program), program);
    char *variable;
    if (access(pbd_path_in(&lib, "openmpi/libpmix.so.2").text, F_OK) != 0 ||
        asprintf(&variable, "LD_LIBRARY_PATH=%s:%s/openmpi:%s", lib.text, lib.text, others) < 0)
        return NULL;
    return variable;
}

static pid_t spawn(const char *const *words, int messages, pbd_error *err)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char *libraries = own_libraries_first(words[0]), *variables[count + 1];
    for (size_t i = 0; i < count; i++)
        variables[i] = libraries && strncmp(environ[i], libraries, strlen("LD_LIBRARY_PATH=")) == 0
                           ? libraries
                           : environ[i];
    variables[count] = NULL;
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    errno = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, variables);
    if (errno) {
        pbd_error_set(
            err, PBD_UNREACHABLE,
            "cannot run pbdd, pbd's daemon: %m. Install pbd's .deb package or wheel, or run "
            "deploy/quickstart in its source, or set PBD_URL to a daemon that is running");
        child = -1;
    }
    posix_spawn_file_actions_destroy(&actions);
    free(libraries);
    return child;
}

bool pbd_start(const pbd_start_options *options, pbd_error *err)
{
    pbd_start_options given = options ? *options : (pbd_start_options){0};
    const char *pairs[][2] = {{"--workers", given.workers},
                              {"--memory", given.memory},
                              {"--hostfile", given.hostfile},
                              {"--config", given.config}};
    pbd_path program = find_daemon();
    const char *words[3 + sizeof pairs / sizeof **pairs] = {program.text, "--detach"},
                                                **word = words + 2;
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i][1]) {
            *word++ = pairs[i][0];
            *word++ = pairs[i][1];
        }
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pbd_fail(err, PBD_SYSTEM, "cannot start the daemon: %m");
    pid_t child = spawn(words, ends[1], err);
    close(ends[1]);
    /* Its message fits in the pipe, so it can end before that is read. */
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    char said[sizeof err->message];
    ssize_t size = status ? read(ends[0], said, sizeof said) : 0;
    close(ends[0]);
    if (status == 0)
        return child > 0;
    pbd_code code =
        WIFEXITED(status) && WEXITSTATUS(status) == USAGE_STATUS ? PBD_USAGE : PBD_UNREACHABLE;
    return size > 0 ? pbd_fail(err, code, "%.*s", (int)size - 1, said)
                    : pbd_fail(err, code, "pbdd ended without starting the daemon");
}

bool pbd_is_supervised(void)
{
    pbd_path home;
    pid_t holder;
    return pbd_home(&home, &(pbd_error){0}) && pbd_lock_holder(&home, &holder) && holder != 0;
}
