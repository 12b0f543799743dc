/* A file lock, and behind that an election by files, for file systems whose locks are local to each
 * host. An owner that has fallen silent is fenced off by deleting the file on which it holds its
 * lease. */
#include "supervisor/ownership.h"

#include "base/clock.h"
#include "base/system.h"
#include "host/home.h"
#include "host/lease.h"
#include "host/log.h"
#include "proto/owner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SILENCE_MS = 7000,             /* after which an owner is taken for dead */
    GRACE_MS = PBD_LEASE_MS + 500, /* for one that is not dead to notice that it lost the home */
};

static const char ranks_prefix[] = "ranks-";
static pbd_owner self;

static bool take_lock(int *lock, pbd_error *err)
{
    pbd_path path = pbd_home_file(PBD_LOCK_FILE);
    int fd = *lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && lockf(fd, F_TLOCK, 0) == 0)
        return true;
    if (fd < 0 || (errno != EAGAIN && errno != EACCES))
        return pbd_fail(err, PBD_SYSTEM,
                        "cannot lock %s: %m; set PBD_HOME to a folder whose file system has locks",
                        path.text);
    pid_t holder;
    if (pbd_lock_holder(pbd_daemon_home(), &holder) && holder == PBD_UNKNOWN_HOLDER &&
        !pbd_owner_check_reach(pbd_daemon_home(), true, err))
        return false;
    return pbd_fail(err, PBD_EXISTS, "a daemon is running in %s already", pbd_daemon_home()->text);
}

/* It has no room of its own on the disk, which may be full. */
static bool create_empty(const pbd_path *path, pbd_error *err)
{
    int fd = open(path->text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 && close(fd) == 0) ||
           pbd_fail(err, PBD_SYSTEM, "cannot create %s: %m", path->text);
}

static void end_leases_of_ranks(void)
{
    DIR *folder = opendir(pbd_home_file(PBD_OWNER_FOLDER).text);
    if (!folder)
        return;
    for (const struct dirent *file; (file = readdir(folder));)
        if (strncmp(file->d_name, ranks_prefix, strlen(ranks_prefix)) == 0 &&
            !strchr(file->d_name, ','))
            unlinkat(dirfd(folder), file->d_name, 0);
    closedir(folder);
}

/* Fails if the owner runs. `doubted` becomes the owner if only its silence speaks for its death. */
static bool wait_out(const pbd_owner *owner, const pbd_owner **doubted, pbd_error *err)
{
    /* This process has the lock, which the owner held for as long as it lived. */
    if (pbd_owner_shares_lock(owner, &self) || pbd_owner_has_ended(owner, &self))
        return true;
    /* The file came with a copy of another home, or is from before this host started. Neither is
     * certain, as names and inode numbers can mislead, so these are still watched for a moment. */
    bool copied = owner->folder_inode != self.folder_inode;
    bool rebooted = strcmp(owner->host, self.host) == 0 && strcmp(owner->boot, self.boot) != 0;
    pbd_owner_state state =
        pbd_owner_watch(pbd_daemon_home(), owner, copied || rebooted ? PBD_PROBE_MS : SILENCE_MS);
    if (state == PBD_OWNER_SILENT && !copied && !rebooted)
        *doubted = owner;
    return state != PBD_OWNER_RUNS || pbd_owner_refuse(pbd_daemon_home(), owner, err);
}

static bool is_among(const pbd_owner *owner, const pbd_owner *owners)
{
    while (*owners->name && strcmp(owners->name, owner->name) != 0)
        owners++;
    return *owners->name;
}

/* Each contender makes its file and then looks for others. Of two, at least one sees the other, and
 * withdraws. That takes no lock, and no other atomic step of the file system. */
static bool contend(const pbd_owner *dead, bool *won, pbd_error *err)
{
    pbd_path own = pbd_owner_path(pbd_daemon_home(), self.name);
    pbd_owner *present = create_empty(&own, err) ? pbd_owners(pbd_daemon_home(), err) : NULL;
    bool ok = *won = present != NULL;
    for (const pbd_owner *other = present; *won && *other->name; other++)
        *won = strcmp(other->name, self.name) == 0 || is_among(other, dead);
    free(present);
    if (!*won)
        unlink(own.text);
    return ok;
}

static bool take_over(const pbd_owner *dead, const pbd_owner *doubted, pbd_error *err)
{
    pbd_path own = pbd_owner_path(pbd_daemon_home(), self.name);
    if (!pbd_lease_hold(&own, true, err))
        return false;
    for (; *dead->name; dead++) {
        pbd_path path = pbd_owner_path(pbd_daemon_home(), dead->name);
        if (unlink(path.text) != 0 && errno != ENOENT)
            return pbd_fail(err, PBD_SYSTEM, "cannot remove %s: %m", path.text);
    }
    if (!doubted)
        return true;
    end_leases_of_ranks();
    for (double end = pbd_now() + 1e-3 * GRACE_MS; pbd_now() < end;)
        pbd_sleep(0.05);
    pbd_log("took the home over from host %s, whose daemon (process %d) had fallen silent",
            doubted->host, doubted->pid);
    return true;
}

static bool try_to_take(bool *won, pbd_error *err)
{
    self = pbd_owner_self(pbd_daemon_home());
    pbd_owner *owners = pbd_owners(pbd_daemon_home(), err);
    const pbd_owner *doubted = NULL;
    bool ok = owners != NULL;
    for (const pbd_owner *owner = owners; ok && *owner->name; owner++)
        ok = wait_out(owner, &doubted, err);
    ok = ok && contend(owners, won, err) && (!*won || take_over(owners, doubted, err));
    free(owners);
    return ok;
}

bool pbd_ownership_take(int *lock, pbd_error *err)
{
    pbd_path folder = pbd_home_file(PBD_OWNER_FOLDER);
    if (!take_lock(lock, err))
        return false;
    if (mkdir(folder.text, 0700) != 0 && errno != EEXIST)
        return pbd_fail(err, PBD_SYSTEM, "cannot create %s: %m", folder.text);
    /* Two that both withdrew come back at different times. */
    for (bool won = false; try_to_take(&won, err); pbd_sleep(1e-3 * (pbd_unique_bits() % 100)))
        if (won)
            return true;
    return false;
}

const char *pbd_ownership_lease_to_ranks(pbd_error *err)
{
    static char name[32];
    end_leases_of_ranks();
    snprintf(name, sizeof name, "%s%08" PRIx32, ranks_prefix, (uint32_t)pbd_unique_bits());
    pbd_path path = pbd_owner_path(pbd_daemon_home(), name);
    return create_empty(&path, err) ? name : NULL;
}

void pbd_ownership_release(void)
{
    end_leases_of_ranks();
    pbd_lease_release();
    unlink(pbd_owner_path(pbd_daemon_home(), self.name).text);
}
