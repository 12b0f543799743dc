/* Whatever cannot be read at any offset is first passed through a filter into a temporary file: a
 * pipe is spooled, gzip is inflated, and text is recoded with iconv. */
#include "formats/bytes/source.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "formats/bytes/gzip.h"
#include "formats/bytes/sink.h"
#include "formats/bytes/zip_member.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 64 * PBD_KIB };

const char *pbd_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

bool pbd_fail_to_copy(pbd_error *err)
{
    return pbd_fail(err, PBD_SYSTEM, "cannot keep a copy in %s: %m; set TMPDIR to another folder",
                    pbd_temporary_folder());
}

bool pbd_source_advance(const pbd_source *source, pbd_error *err)
{
    return !source->watcher || source->watcher->advance(source->watcher, 0, err);
}

bool pbd_source_claim(const pbd_source *source, int64_t bytes, pbd_error *err)
{
    pbd_read_watcher *watcher = source->watcher;
    return !watcher || !watcher->claim || watcher->claim(watcher, bytes, err);
}

bool pbd_source_append(pbd_source *copy, const void *bytes, int64_t size, pbd_error *err)
{
    copy->size += size;
    return (pbd_write_all(copy->fd, bytes, (size_t)size) || pbd_fail_to_copy(err)) &&
           pbd_source_advance(copy, err);
}

static int open_temporary_file(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/pbd-XXXXXX", pbd_temporary_folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

bool pbd_source_transform(pbd_source *source, pbd_source_filter *filter, void *setting,
                          pbd_error *err)
{
    pbd_source copy = {.is_open = true,
                       .fd = open_temporary_file(),
                       .is_temporary = true,
                       .watcher = source->watcher,
                       .from = (source->from + source->to) / 2,
                       .to = source->to};
    source->to = copy.from;
    if (copy.fd < 0)
        return pbd_fail_to_copy(err);
    bool ok = filter(source, &copy, setting, err);
    pbd_source_close(source);
    *source = copy;
    return ok;
}

/* Copies a pipe or a terminal to the end of its input. */
static bool spool(const pbd_source *from, pbd_source *to, void *setting, pbd_error *err)
{
    (void)setting;
    char piece[PIECE];
    /* Someone may be typing it, where a progress bar would be in the way. */
    to->watcher = isatty(from->fd) ? NULL : to->watcher;
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(from->fd, piece, sizeof piece)));) {
        if (size < 0)
            return pbd_fail(err, PBD_INVALID, "cannot read it: %m");
        if (!pbd_source_append(to, piece, size, err))
            return false;
    }
    return true;
}

bool pbd_check_expansion(double bytes, int64_t budget, pbd_error *err)
{
    budget = budget ? budget : sysconf(_SC_PHYS_PAGES) * getpagesize();
    return bytes <= (double)budget ||
           pbd_fail(err, PBD_LIMIT,
                    "it expands past the memory budget of %s; if that is meant, unpack it first",
                    pbd_size(budget).text);
}

static bool recode(const pbd_source *from, pbd_source *to, void *converter, pbd_error *err)
{
    char input[PIECE / 4], output[PIECE];
    for (int64_t offset = 0; offset < from->size;) {
        size_t left = (size_t)pbd_min(sizeof input, from->size - offset), room = sizeof output;
        if (!pbd_source_read(from, offset, input, (int64_t)left, err))
            return false;
        char *in = input, *out = output;
        iconv(converter, &in, &left, &out, &room);
        if (in == input)
            return pbd_fail(err, PBD_INVALID,
                            "byte %" PRId64 " is not text in the encoding that --encoding names",
                            offset + 1);
        if (!pbd_source_append(to, output, out - output, err))
            return false;
        offset += in - input;
    }
    /* Some encodings hold a letter back, in case an accent follows. */
    char *out = output;
    iconv(converter, NULL, NULL, &out, &(size_t){sizeof output});
    return pbd_source_append(to, output, out - output, err);
}

static bool recode_source(pbd_source *source, const char *encoding, pbd_error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return pbd_fail(err, PBD_USAGE, "unknown --encoding \"%s\": `iconv -l` lists them",
                        encoding);
    bool ok = pbd_source_transform(source, recode, converter, err);
    iconv_close(converter);
    return ok;
}

static bool starts_with(const pbd_source *source, const char *magic)
{
    char start[4];
    int64_t size = (int64_t)strlen(magic);
    return source->size >= size && pbd_source_read(source, 0, start, size, &(pbd_error){0}) &&
           memcmp(start, magic, (size_t)size) == 0;
}

static bool is_gzip(const pbd_source *source)
{
    return starts_with(source, "\x1f\x8b");
}

bool pbd_source_open(pbd_source *source, const char *path, int64_t budget,
                     pbd_read_watcher *watcher, pbd_error *err)
{
    const bool is_guarded = watcher && watcher->open;
    int fd = is_guarded               ? watcher->open(watcher, path, err)
             : strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : open(path, O_RDONLY | O_CLOEXEC);
    *source = (pbd_source){.is_open = fd >= 0, .fd = fd, .watcher = watcher, .to = 1};
    if (fd < 0 && is_guarded)
        return false;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return pbd_fail(err, PBD_INVALID, "cannot open it: %m");
    if ((source->is_folder = S_ISDIR(status.st_mode)))
        return true;
    if (S_ISREG(status.st_mode) && status.st_size > 0) {
        source->start = lseek(fd, 0, SEEK_CUR);
        source->size = pbd_max(status.st_size - source->start, 0);
    } else if (!pbd_source_transform(source, spool, NULL, err)) {
        return false;
    }
    return !is_gzip(source) || pbd_source_transform(source, pbd_gunzip, &budget, err);
}

bool pbd_source_open_plain(pbd_source *source, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    *source = (pbd_source){.is_open = fd >= 0, .fd = fd};
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    source->size = status.st_size;
    return !is_gzip(source);
}

bool pbd_source_as_text(pbd_source *source, const char *encoding, pbd_error *err)
{
    if (source->is_folder)
        return pbd_fail(err, PBD_INVALID, "it is a folder");
    if (encoding && !recode_source(source, encoding, err))
        return false;
    int64_t mark = starts_with(source, "\xef\xbb\xbf") ? 3 : 0;
    source->start += mark;
    source->size -= mark;
    return true;
}

static bool read_file(const pbd_source *source, int64_t offset, void *bytes, int64_t size,
                      pbd_error *err)
{
    for (int64_t done = 0, got; done < size; done += got) {
        got = TEMP_FAILURE_RETRY(pread(source->fd, (char *)bytes + done, (size_t)(size - done),
                                       source->start + offset + done));
        if (got < 0)
            return pbd_fail(err, PBD_SYSTEM, "cannot read it: %m");
        if (got == 0)
            return pbd_fail(err, PBD_INVALID, "it shrank while it was being read");
    }
    return true;
}

/* Copies as many of the first bytes as the source holds, and returns their number. */
static int64_t read_held(const pbd_source *source, int64_t offset, void *bytes, int64_t size)
{
    const int64_t at = offset - source->share_begin;
    if (!source->held || at < 0 || at >= source->share_size)
        return 0;
    size = pbd_min(size, source->share_size - at);
    memcpy(bytes, source->held + at, (size_t)size);
    return size;
}

bool pbd_source_read(const pbd_source *source, int64_t offset, void *bytes, int64_t size,
                     pbd_error *err)
{
    const int64_t held = read_held(source, offset, bytes, size);
    if (source->memory)
        memcpy(bytes, source->memory + offset, (size_t)size);
    else if (source->zip_member
                 ? !pbd_zip_member_read(source->zip_member, offset, bytes, size, err)
                 : !read_file(source, offset + held, (char *)bytes + held, size - held, err))
        return false;
    if (!source->watcher || !size)
        return true;
    double fraction = fmin(1, (double)(offset + size - source->share_begin) /
                                  (double)(source->share_size ? source->share_size : source->size));
    return source->watcher->advance(source->watcher,
                                    source->from + fraction * (source->to - source->from), err);
}

bool pbd_source_narrow(pbd_source *source, int64_t begin, int64_t end, bool holds, pbd_error *err)
{
    pbd_source_drop(source);
    source->share_begin = begin;
    source->share_size = end - begin;
    if (!holds)
        return true;
    char *bytes = pbd_source_claim(source, end - begin, err) ? pbd_buffer(end - begin, err) : NULL;
    bool ok = bytes != NULL;
    for (int64_t at = begin; ok && at < end; at += PBD_MIB)
        ok = pbd_source_read(source, at, bytes + (at - begin), pbd_min(PBD_MIB, end - at), err);
    source->held = bytes;
    return ok;
}

int64_t pbd_source_drop(pbd_source *source)
{
    const int64_t size = source->held ? source->share_size : 0;
    pbd_buffer_free(source->held);
    source->held = NULL;
    return size;
}

static void *close_descriptor(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

/* Closing a temporary file frees its pages and blocks, which for gigabytes takes seconds. */
static void close_file(const pbd_source *source)
{
    enum { LARGE = 64 * PBD_MIB };
    void *fd = (void *)(intptr_t)source->fd; // NOLINT(performance-no-int-to-ptr)
    pthread_t thread;
    if (source->is_temporary && source->size > LARGE &&
        pthread_create(&thread, NULL, close_descriptor, fd) == 0)
        pthread_detach(thread);
    else
        close_descriptor(fd);
}

void pbd_source_close(pbd_source *source)
{
    if (source->is_open)
        close_file(source);
    pbd_zip_member_close(source->zip_member);
    pbd_source_drop(source);
    source->is_open = false;
    source->zip_member = NULL;
}
