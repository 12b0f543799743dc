/* An atomic replacement writes a temporary file in the same folder, syncs it, and renames it over
 * the target. Large outputs are flushed as they grow, so that the last sync is short. */
#include "formats/bytes/sink.h"

#include "base/arithmetic.h"
#include "base/size.h"
#include "formats/bytes/gzip.h"
#include "formats/bytes/parallel.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40, LARGE_WRITE = 2 * PBD_MIB };

static bool fail_to_write(pbd_error *err)
{
    return pbd_fail(err, PBD_SYSTEM, "cannot write it: %m");
}

bool pbd_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

/* The descriptor that a path such as /dev/fd/1 stands for, or -1. */
static int descriptor_named(const char *path)
{
    bool names_one = strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/fd/", 14) == 0;
    char *end;
    long fd = strtol(basename(path), &end, 10);
    return names_one && !*end && end > basename(path) ? (int)fd : -1;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static bool follow_links(const char *path, char target[PATH_MAX])
{
    int length = snprintf(target, PATH_MAX, "%s", path);
    for (int hops = 0; hops < MOST_LINKS && length < PATH_MAX; hops++) {
        char link[PATH_MAX] = "";
        if (descriptor_named(target) >= 0 || readlink(target, link, sizeof link - 1) < 0)
            return true;
        length = link[0] == '/' ? 0 : folder_length(target);
        length += snprintf(target + length, (size_t)(PATH_MAX - length), "%s", link);
    }
    errno = length < PATH_MAX ? ELOOP : ENAMETOOLONG;
    return false;
}

static const char *name_temporary(pbd_sink *sink)
{
    uint64_t noise;
    if (getrandom(&noise, sizeof noise, 0) < 0)
        noise = (uint64_t)getpid();
    snprintf(sink->temporary, sizeof sink->temporary, "%.*s.pbd-%" PRIx64,
             folder_length(sink->target), sink->target, noise);
    return sink->temporary;
}

static int open_folder(const pbd_sink *sink, int flags, mode_t mode)
{
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(sink->target), sink->target);
    return open(folder, flags | O_CLOEXEC, mode);
}

/* A file without a name (O_TMPFILE) leaves nothing behind if the process is killed. NFS lacks
 * those. */
static int open_temporary(pbd_sink *sink, mode_t mode)
{
    int fd = open_folder(sink, O_TMPFILE | O_WRONLY, mode);
    if (fd < 0 && errno == EOPNOTSUPP)
        fd = open(name_temporary(sink), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    return fd;
}

static int open_replacement(pbd_sink *sink, const struct stat *old)
{
    sink->is_durable = true;
    int fd = access(sink->target, W_OK) == 0 ? open_temporary(sink, 0600) : -1;
    if (fd >= 0) {
        /* The old group's rights must not pass to another group. */
        bool same_group =
            fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, -1, old->st_gid) == 0;
        fchmod(fd, old->st_mode & (same_group ? 0777 : 0707));
    }
    return fd;
}

static int open_path(pbd_sink *sink, const char *path)
{
    if (!follow_links(path, sink->target))
        return -1;
    int named = descriptor_named(sink->target);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (named >= 0 || (exists && !S_ISREG(old.st_mode))) {
        sink->target[0] = '\0';
        return named >= 0 ? fcntl(named, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
    }
    if (!exists)
        return errno == ENOENT && *path ? open_temporary(sink, 0666) : -1;
    return open_replacement(sink, &old);
}

bool pbd_sink_check(const char *path, pbd_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true;
    pbd_sink sink = {0};
    bool ok = pbd_sink_open(&sink, path, false, NULL, err);
    pbd_sink_close(&sink);
    return ok;
}

bool pbd_sink_open(pbd_sink *sink, const char *path, bool gzip, pbd_written *written,
                   pbd_error *err)
{
    sink->fd = path ? open_path(sink, path) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (sink->fd < 0)
        return fail_to_write(err);
    sink->is_open = true;
    sink->is_terminal = isatty(sink->fd);
    sink->written = sink->target[0] ? NULL : written;
    if (sink->written && !written->is_held)
        written->is_held = fcntl(sink->fd, F_DUPFD_CLOEXEC, 0) >= 0;
    return !gzip || (sink->gzip = pbd_gzip_new(err));
}

bool pbd_sink_open_in(pbd_sink *sink, int folder, const char *name, pbd_error *err)
{
    struct stat old;
    bool exists = fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW) == 0;
    if (!exists && errno != ENOENT)
        return fail_to_write(err);
    if (exists && !S_ISREG(old.st_mode))
        return pbd_fail(err, PBD_DENIED, "it is %s, and only a regular file can be replaced",
                        S_ISLNK(old.st_mode)   ? "a symbolic link"
                        : S_ISDIR(old.st_mode) ? "a directory"
                                               : "a special file");
    snprintf(sink->target, sizeof sink->target, "/proc/self/fd/%d/%s", folder, name);
    sink->is_durable = true;
    sink->fd = exists ? open_replacement(sink, &old) : open_temporary(sink, 0666);
    return (sink->is_open = sink->fd >= 0) || fail_to_write(err);
}

bool pbd_sink_name_temporary(pbd_sink *sink, pbd_error *err)
{
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", sink->fd);
    return sink->temporary[0] ||
           linkat(AT_FDCWD, self, AT_FDCWD, name_temporary(sink), AT_SYMLINK_FOLLOW) == 0 ||
           fail_to_write(err);
}

bool pbd_sink_open_part(pbd_sink *sink, int fd, int64_t offset, bool gzip, pbd_error *err)
{
    sink->is_part = true;
    sink->size = sink->flushed = sink->offset = offset;
    sink->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    sink->is_open = sink->fd >= 0;
    sink->is_durable &= sink->is_open;
    if (fd >= 0 && lseek(sink->fd, offset, SEEK_SET) < 0)
        return fail_to_write(err);
    return !gzip || (sink->gzip = pbd_gzip_new(err));
}

int64_t pbd_sink_end(const pbd_sink *sink)
{
    return sink->gzip ? sink->offset + pbd_gzip_size(sink->gzip) : sink->size;
}

static bool is_on_disk(const pbd_sink *sink)
{
    return sink->target[0] || (sink->is_part && sink->is_open);
}

bool pbd_sink_check_room(const pbd_sink *sink, int64_t bytes, pbd_error *err)
{
    struct statvfs disk;
    if (!is_on_disk(sink) || fstatvfs(sink->fd, &disk) != 0)
        return true;
    int64_t room = (int64_t)(disk.f_bavail * disk.f_frsize);
    return bytes <= room ||
           pbd_fail(err, PBD_NO_MEMORY, "the result needs at least %s, and its disk has %s free",
                    pbd_size(bytes).text, pbd_size(room).text);
}

void pbd_sink_expect(const pbd_sink *sink, int64_t bytes)
{
    if (is_on_disk(sink) && !sink->gzip && bytes >= LARGE_WRITE &&
        pbd_sink_check_room(sink, bytes, &(pbd_error){0}))
        (void)!fallocate(sink->fd, FALLOC_FL_KEEP_SIZE, sink->size, bytes);
}

static bool fail_to_resume(pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID,
                    "writing was interrupted and the data has changed since, so it is incomplete");
}

/* Passes over what an earlier sink has written, and counts the rest as written. */
static bool skip_written(pbd_sink *sink, const void **bytes, size_t *size, pbd_error *err)
{
    pbd_written *all = sink->written, *own = &sink->repeated;
    size_t known = (size_t)pbd_min((int64_t)*size, all->size - own->size);
    if (known)
        own->checksum = crc32_gzip_refl(own->checksum, *bytes, known);
    if ((own->size += (int64_t)known) == all->size && own->checksum != all->checksum)
        return fail_to_resume(err);
    if ((*size -= known) == 0)
        return true;
    *bytes = (const char *)*bytes + known;
    all->checksum = own->checksum = crc32_gzip_refl(own->checksum, *bytes, *size);
    all->size = own->size += (int64_t)*size;
    return true;
}

/* Starts to flush the file up to `end`, without waiting for the disk. */
static void write_back_to(pbd_sink *sink, int64_t end)
{
    int64_t whole = end - end % LARGE_WRITE;
    if (whole <= sink->flushed)
        return;
    sync_file_range(sink->fd, sink->flushed, whole - sink->flushed, SYNC_FILE_RANGE_WRITE);
    sink->flushed = whole;
}

typedef struct {
    pbd_sink *sink;
    const void *bytes;
    size_t size;
} large_write;

static bool write_or_flush(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    (void)workspace;
    const large_write *next = arg;
    if (index == 0)
        return pbd_write_all(next->sink->fd, next->bytes, next->size) || fail_to_write(err);
    write_back_to(next->sink, next->sink->size);
    return true;
}

bool pbd_sink_write(pbd_sink *sink, const void *bytes, size_t size, pbd_error *err)
{
    /* While a large piece is written, a second thread sends the earlier ones to the disk. */
    static const pbd_parallel_loop writing = {.run = write_or_flush};
    if (sink->written && !skip_written(sink, &bytes, &size, err))
        return false;
    bool ok;
    if (sink->is_durable && !sink->gzip && size >= LARGE_WRITE) {
        ok = pbd_parallel_for(&writing, &(large_write){sink, bytes, size}, 2, err);
    } else {
        ok = (sink->gzip ? pbd_gzip_write(sink->gzip, sink->fd, bytes, size, false)
                         : !sink->is_open || pbd_write_all(sink->fd, bytes, size)) ||
             fail_to_write(err);
        if (sink->is_durable)
            write_back_to(sink, lseek(sink->fd, 0, SEEK_CUR));
    }
    sink->size += (int64_t)size;
    return ok;
}

bool pbd_sink_write_at(pbd_sink *sink, int64_t offset, const void *bytes, size_t size,
                       pbd_error *err)
{
    assert(!sink->gzip);
    if (offset != sink->size && lseek(sink->fd, offset - sink->size, SEEK_CUR) < 0)
        return fail_to_write(err);
    sink->size = offset;
    sink->written = NULL; /* only an output that is written in order can be resumed */
    return pbd_sink_write(sink, bytes, size, err);
}

/* EINVAL is the answer of a file system that has nothing to sync. */
static bool sync_descriptor(int fd)
{
    return fsync(fd) == 0 || errno == EINVAL;
}

/* A folder that may be written but not read cannot be synced. A power cut then leaves either
 * version of the file, and both are whole. */
static bool sync_folder(const pbd_sink *sink, pbd_error *err)
{
    int fd = open_folder(sink, O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0)
        return errno == EACCES || fail_to_write(err);
    bool ok = sync_descriptor(fd) || fail_to_write(err);
    close(fd);
    return ok;
}

bool pbd_sink_commit(pbd_sink *sink, pbd_error *err)
{
    if (sink->written && sink->repeated.size < sink->written->size)
        return fail_to_resume(err);
    if (sink->gzip && !pbd_gzip_write(sink->gzip, sink->fd, "", 0, true))
        return fail_to_write(err);
    if (sink->is_part && sink->is_durable)
        return sync_descriptor(sink->fd) || fail_to_write(err);
    if (!sink->target[0])
        return true;
    /* The long wait comes while the file has no name that a kill could leave behind. */
    if (sink->is_durable &&
        sync_file_range(sink->fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
        errno != ENOSYS)
        return fail_to_write(err);
    if (!pbd_sink_name_temporary(sink, err))
        return false;
    /* A disk may store the rename before the content, which would leave neither version. The old
     * file may have appeared since the sink was opened. */
    sink->is_durable |= access(sink->target, F_OK) == 0;
    if (sink->is_durable && !sync_descriptor(sink->fd))
        return fail_to_write(err);
    sink->is_open = false;
    if (close(sink->fd) != 0 || rename(sink->temporary, sink->target) != 0)
        return fail_to_write(err);
    sink->temporary[0] = '\0';
    return !sink->is_durable || sync_folder(sink, err);
}

void pbd_sink_close(pbd_sink *sink)
{
    free(sink->gzip);
    if (sink->is_open)
        close(sink->fd);
    if (sink->temporary[0])
        unlink(sink->temporary);
}
