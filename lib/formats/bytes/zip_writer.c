/* A zip is each member's local header and bytes, then a central directory that lists them again,
 * and then records that locate the directory. All sizes and offsets take the Zip64 form, so that a
 * member of 4 GiB is no special case. The records are little-endian, as are pbd's hosts. */
#include "formats/bytes/zip_writer.h"

#include "base/arithmetic.h"

#include <assert.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <string.h>

enum { ZIP64_VERSION = 45, ZIP64_TAG = 1, UNIX_HOST = 3 << 8, JANUARY_1980 = 0x21 };

/* The fields that both headers have. A size of UINT32_MAX refers to the zip64_field. */
typedef struct __attribute__((packed)) {
    uint16_t version, flags, method, time, date;
    uint32_t crc, packed_size, size;
    uint16_t name_length, extra_length;
} shared_fields;

typedef struct __attribute__((packed)) {
    char signature[4];
    shared_fields shared;
} local_header;

typedef struct __attribute__((packed)) {
    char signature[4];
    uint16_t made_by;
    shared_fields shared;
    uint16_t comment_length, disk, internal_attributes, dos_attributes, mode;
    uint32_t offset;
} central_header;

/* It follows a header's name. A local header leaves out the offset. */
typedef struct __attribute__((packed)) {
    uint16_t tag, length;
    int64_t size, packed_size, offset;
} zip64_field;

enum { LOCAL_EXTRA = offsetof(zip64_field, offset) };

/* The Zip64 end of the central directory, its locator, and the classic end. */
typedef struct __attribute__((packed)) {
    char signature[4];
    int64_t length;
    uint16_t made_by, version;
    uint32_t disk, first_disk;
    int64_t count_on_disk, count, size, offset;
    char locator_signature[4];
    uint32_t own_disk;
    int64_t own_offset;
    uint32_t disks;
    char classic_signature[4];
    uint16_t classic_disks[2], classic_counts[2];
    uint32_t classic_size, classic_offset;
    uint16_t comment_length;
} end_records;

static int64_t start_of(const pbd_zip_entry *entry)
{
    return entry->header + (int64_t)(sizeof(local_header) + strlen(entry->name) + LOCAL_EXTRA);
}

pbd_zip_entry *pbd_zip_add(pbd_zip_writer *zip, const char *stem, const char *suffix, int64_t size,
                           pbd_error *err)
{
    if (zip->count == PBD_COUNT(zip->entries)) {
        pbd_error_set(err, PBD_LIMIT, "an archive holds at most %d arrays", zip->count);
        return NULL;
    }
    pbd_zip_entry *entry = &zip->entries[zip->count++];
    snprintf(entry->name, sizeof entry->name, "%s%s", stem, suffix);
    entry->header = zip->end;
    entry->next = start_of(entry);
    zip->end = entry->end = pbd_min(pbd_plus(entry->next, size), INT64_MAX / 2);
    return entry;
}

bool pbd_zip_write(pbd_zip_writer *zip, pbd_zip_entry *entry, const void *bytes, int64_t size,
                   pbd_error *err)
{
    entry->crc = crc32_gzip_refl(entry->crc, bytes, (uint64_t)size);
    entry->next += size;
    return pbd_sink_write_at(zip->sink, entry->next - size, bytes, (size_t)size, err);
}

/* Writes the member's local header, and adds its central one to the directory. */
static bool write_headers(pbd_sink *sink, const pbd_zip_entry *entry, char **directory,
                          pbd_error *err)
{
    uint16_t length = (uint16_t)strlen(entry->name);
    int64_t size = entry->end - start_of(entry);
    shared_fields shared = {ZIP64_VERSION, .date = JANUARY_1980, entry->crc, UINT32_MAX, UINT32_MAX,
                            length,        sizeof(zip64_field)};
    zip64_field extra = {ZIP64_TAG, sizeof extra - 4, size, size, entry->header};
    central_header central = {
        {'P', 'K', 1, 2}, UNIX_HOST | ZIP64_VERSION, shared, .mode = 0100644, UINT32_MAX};
    char *to = mempcpy(*directory, &central, sizeof central);
    *directory = mempcpy(mempcpy(to, entry->name, length), &extra, sizeof extra);

    char local[sizeof(local_header) + sizeof entry->name + LOCAL_EXTRA];
    shared.extra_length = LOCAL_EXTRA;
    extra.length = LOCAL_EXTRA - 4;
    to = mempcpy(local, &(local_header){{'P', 'K', 3, 4}, shared}, sizeof(local_header));
    to = mempcpy(mempcpy(to, entry->name, length), &extra, LOCAL_EXTRA);
    assert(entry->header + (to - local) == start_of(entry));
    return pbd_sink_write_at(sink, entry->header, local, (size_t)(to - local), err);
}

bool pbd_zip_finish(pbd_zip_writer *zip, pbd_error *err)
{
    enum { LONGEST = sizeof(central_header) + sizeof zip->entries->name + sizeof(zip64_field) };
    char directory[PBD_COUNT(zip->entries) * LONGEST + sizeof(end_records)], *to = directory;
    for (const pbd_zip_entry *entry = zip->entries; entry < zip->entries + zip->count; entry++) {
        if (entry->next != entry->end)
            return pbd_fail(err, PBD_INVALID, "the data changed while it was being written");
        if (!write_headers(zip->sink, entry, &to, err))
            return false;
    }
    uint16_t count = (uint16_t)zip->count;
    int64_t size = to - directory;
    end_records end = {{'P', 'K', 6, 6},
                       offsetof(end_records, locator_signature) - 12,
                       ZIP64_VERSION,
                       ZIP64_VERSION,
                       .count_on_disk = count,
                       count,
                       size,
                       zip->end,
                       {'P', 'K', 6, 7},
                       .own_offset = zip->end + size,
                       .disks = 1,
                       {'P', 'K', 5, 6},
                       .classic_counts = {count, count},
                       (uint32_t)size,
                       UINT32_MAX};
    to = mempcpy(to, &end, sizeof end);
    return pbd_sink_write_at(zip->sink, zip->end, directory, (size_t)(to - directory), err);
}
