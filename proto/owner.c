/* Reads the owners' files and the lock of a home, to tell whether a daemon runs there. */
#include "proto/owner.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOOK_MS = 20 };

static struct stat status_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return status;
}

pbd_owner pbd_owner_self(const pbd_path *home)
{
    struct stat lock = status_of(pbd_path_in(home, PBD_LOCK_FILE).text);
    pbd_owner self = {.pid = getpid(),
                      .pid_namespace = status_of("/proc/self/ns/pid").st_ino,
                      .lock_device = lock.st_dev,
                      .lock_inode = lock.st_ino,
                      .folder_inode = status_of(pbd_path_in(home, PBD_OWNER_FOLDER).text).st_ino};
    gethostname(self.host, sizeof self.host - 1);
    for (char *c = self.host; (c = strpbrk(c, ",/"));)
        *c = '_';
    if (!*self.host)
        *self.host = '_';
    /* Where the kernel does not tell, this process shares a boot with no other. */
    uint32_t unique = (uint32_t)pbd_unique_bits();
    snprintf(self.boot, sizeof self.boot, "%" PRIx32, unique);
    pbd_read_line("/proc/sys/kernel/random/boot_id", self.boot, sizeof self.boot);
    char name[sizeof self.name];
    snprintf(name, sizeof name, "%s,%d,%s,%" PRIx64 ",%" PRIx64 ",%" PRIx64 ",%" PRIx64 ",%" PRIx32,
             self.host, self.pid, self.boot, self.pid_namespace, self.lock_device, self.lock_inode,
             self.folder_inode, unique);
    memcpy(self.name, name, sizeof name);
    return self;
}

static bool parse(const char *name, pbd_owner *owner)
{
    _Static_assert(sizeof owner->host == 65 && sizeof owner->boot == 40, "the widths below");
    return sscanf(name, "%64[^,],%d,%39[^,],%" SCNx64 ",%" SCNx64 ",%" SCNx64 ",%" SCNx64,
                  owner->host, &owner->pid, owner->boot, &owner->pid_namespace, &owner->lock_device,
                  &owner->lock_inode, &owner->folder_inode) == 7 &&
           snprintf(owner->name, sizeof owner->name, "%s", name) > 0;
}

pbd_path pbd_owner_path(const pbd_path *home, const char *name)
{
    pbd_path folder = pbd_path_in(home, PBD_OWNER_FOLDER);
    return pbd_path_in(&folder, name);
}

pbd_owner *pbd_owners(const pbd_path *home, pbd_error *err)
{
    pbd_path folder = pbd_path_in(home, PBD_OWNER_FOLDER);
    struct dirent **files = NULL;
    int count = scandir(folder.text, &files, NULL, NULL);
    if (count < 0 && errno != ENOENT) {
        pbd_error_set(err, PBD_SYSTEM, "cannot read %s: %m", folder.text);
        return NULL;
    }
    pbd_owner *owners = pbd_new(count + 2, sizeof *owners, err), *next = owners;
    for (int i = 0; i < count; i++) {
        if (owners)
            next += parse(files[i]->d_name, next);
        free(files[i]);
    }
    free(files);
    return owners;
}

bool pbd_owner_shares_lock(const pbd_owner *owner, const pbd_owner *self)
{
    return strcmp(owner->boot, self->boot) == 0 && owner->lock_device == self->lock_device &&
           owner->lock_inode == self->lock_inode;
}

bool pbd_owner_has_ended(const pbd_owner *owner, const pbd_owner *self)
{
    if (strcmp(owner->boot, self->boot) != 0 || owner->pid_namespace != self->pid_namespace)
        return false;
    return pbd_process_has_ended(owner->pid);
}

pbd_owner_state pbd_owner_watch(const pbd_path *home, const pbd_owner *owner, int milliseconds)
{
    pbd_path path = pbd_owner_path(home, owner->name);
    struct statx first = {0}, now;
    /* Looks are counted, not timed: while the file system stands still, so does the owner. */
    for (int waited = 0; waited <= milliseconds; waited += LOOK_MS, pbd_sleep(1e-3 * LOOK_MS)) {
        /* Without the flag, NFS and FUSE would answer from their caches. */
        if (statx(AT_FDCWD, path.text, AT_STATX_FORCE_SYNC, STATX_MTIME, &now) != 0)
            return errno == ENOENT || errno == ESTALE ? PBD_OWNER_LEFT : PBD_OWNER_RUNS;
        if (waited == 0)
            first = now;
        if (now.stx_mtime.tv_sec != first.stx_mtime.tv_sec)
            return PBD_OWNER_RUNS;
    }
    return PBD_OWNER_SILENT;
}

bool pbd_lock_holder(const pbd_path *home, pid_t *holder)
{
    *holder = 0;
    int fd = open(pbd_path_in(home, PBD_LOCK_FILE).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT;
    struct flock lock = {.l_type = F_WRLCK};
    /* A process id of another host means nothing here, or means another process. It is read while
     * the lock is held, before and after, so that a supervisor that ends is not taken for one. */
    for (pid_t before = 0; fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
         before = lock.l_pid, lock = (struct flock){.l_type = F_WRLCK}) {
        char path[32], program[32] = "";
        snprintf(path, sizeof path, "/proc/%d/comm", lock.l_pid);
        pbd_read_line(path, program, sizeof program);
        bool known = strcmp(program, "pbdd") == 0;
        if (known || lock.l_pid == before) {
            *holder = known ? lock.l_pid : PBD_UNKNOWN_HOLDER;
            break;
        }
    }
    close(fd);
    return true;
}

bool pbd_owner_refuse(const pbd_path *home, const pbd_owner *owner, pbd_error *err)
{
    return pbd_fail(err, PBD_DENIED,
                    "a daemon is running in %s already, on host %s (process %d): stop it there, "
                    "set PBD_URL to its network address, or set PBD_HOME to another folder",
                    home->text, owner->host, owner->pid);
}

/* No owner runs, but somebody has the lock. */
static bool refuse_lock(const pbd_path *home, const pbd_owner *last, pbd_error *err)
{
    if (*last->name)
        return pbd_fail(err, PBD_DENIED,
                        "the lock of %s is held, and its last daemon, on host %s (process %d), is "
                        "suspended or down: resume or end it, or set PBD_HOME to another folder",
                        home->text, last->host, last->pid);
    return pbd_fail(err, PBD_DENIED,
                    "%s/%s is held from another host or PID namespace, or by another program: end "
                    "the process that holds it, or set PBD_HOME to another folder",
                    home->text, PBD_LOCK_FILE);
}

static bool is_still_locked(const pbd_path *home)
{
    pid_t holder;
    return pbd_lock_holder(home, &holder) && holder == PBD_UNKNOWN_HOLDER;
}

bool pbd_owner_check_reach(const pbd_path *home, bool locked, pbd_error *err)
{
    pbd_owner self = pbd_owner_self(home), last = {0}, *owners = pbd_owners(home, err);
    /* A supervisor holds the lock without a file for a moment, as it starts and as it ends. */
    for (int waited = 0; owners && !*owners->name && locked && waited < PBD_PROBE_MS;
         waited += LOOK_MS) {
        pbd_sleep(1e-3 * LOOK_MS);
        locked = is_still_locked(home);
        free(owners);
        owners = pbd_owners(home, err);
    }
    if (!owners)
        return false;
    pbd_owner_state state = PBD_OWNER_SILENT;
    for (const pbd_owner *owner = owners; *owner->name && state == PBD_OWNER_SILENT; owner++) {
        if (!locked && (pbd_owner_shares_lock(owner, &self) || pbd_owner_has_ended(owner, &self)))
            continue;
        state = pbd_owner_watch(home, owner, PBD_PROBE_MS);
        last = *owner;
    }
    free(owners);
    if (state == PBD_OWNER_RUNS)
        return pbd_owner_shares_lock(&last, &self) || pbd_owner_refuse(home, &last, err);
    return state == PBD_OWNER_LEFT || !locked || !is_still_locked(home) ||
           refuse_lock(home, &last, err);
}
