#include "formats/bytes/zipped.h"

#include "base/memory.h"

#include <isa-l/crc.h>
#include <pthread.h>
#include <stdlib.h>

struct pbd_zipped {
    zip_file_t *file;
    pthread_mutex_t lock;
    int64_t position;
};

/* libzip sums every stored byte with zlib's function of this name, which is slower than the disk's
 * cache. A program's own definition comes first, and ISA-L gives the same sum. */
__attribute__((visibility("default"))) unsigned long
crc32(unsigned long sum, const unsigned char *bytes, unsigned size)
{
    return bytes ? crc32_gzip_refl((uint32_t)sum, bytes, size) : 0;
}

bool pbd_fail_damaged_zip(zip_error_t *error, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "the zip is damaged or cut short: %s",
                    zip_error_strerror(error));
}

pbd_zipped *pbd_zipped_open(zip_t *zip, zip_uint64_t index, pbd_error *err)
{
    pbd_zipped *member = pbd_new(1, sizeof *member, err);
    if (!member)
        return NULL;
    *member = (pbd_zipped){.file = zip_fopen_index(zip, index, ZIP_FL_COMPRESSED),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    if (member->file)
        return member;
    pbd_fail_damaged_zip(zip_get_error(zip), err);
    free(member);
    return NULL;
}

bool pbd_zipped_read(pbd_zipped *member, int64_t offset, void *bytes, int64_t size, pbd_error *err)
{
    pthread_mutex_lock(&member->lock);
    bool is_there = offset == member->position || zip_fseek(member->file, offset, SEEK_SET) == 0;
    int64_t got = is_there ? zip_fread(member->file, bytes, (zip_uint64_t)size) : -1;
    member->position = got < 0 ? -1 : offset + got;
    if (got < 0)
        pbd_fail_damaged_zip(zip_file_get_error(member->file), err);
    pthread_mutex_unlock(&member->lock);
    return got >= 0 && (got == size || pbd_fail(err, PBD_INVALID, "the zip is cut short"));
}

void pbd_zipped_close(pbd_zipped *member)
{
    if (member)
        zip_fclose(member->file);
    free(member);
}
