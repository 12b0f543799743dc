/* Writing and reading protobuf messages behind their sizes and checksums. */
#include "store/envelope.h"

#include "base/memory.h"
#include "store/checksum.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    uint64_t size, checksum;
} envelope_header;

_Static_assert(sizeof(envelope_header) == PBD_ENVELOPE_HEADER, "the header is two words");

size_t pbd_envelope_size(const ProtobufCMessage *message)
{
    return sizeof(envelope_header) + protobuf_c_message_get_packed_size(message);
}

void pbd_envelope_seal(uint8_t *envelope, size_t size, uint64_t seed)
{
    envelope_header head = {size, pbd_checksum(envelope + sizeof head, size, seed)};
    memcpy(envelope, &head, sizeof head);
}

bool pbd_write_at(int fd, const void *bytes, size_t size, int64_t offset)
{
    for (ssize_t written; size > 0; size -= (size_t)written, offset += written) {
        if ((written = pwrite(fd, bytes, size, offset)) < 0)
            return false;
        bytes = (const char *)bytes + written;
    }
    return true;
}

bool pbd_envelope_write(int fd, int64_t offset, int64_t end, uint64_t seed,
                        const ProtobufCMessage *message)
{
    size_t size = pbd_envelope_size(message);
    if (end - offset > (int64_t)size)
        size = (size_t)(end - offset);
    uint8_t *envelope = pbd_new((int64_t)size, 1, &(pbd_error){0});
    if (!envelope)
        return false;
    pbd_envelope_seal(envelope,
                      protobuf_c_message_pack(message, envelope + sizeof(envelope_header)), seed);
    bool ok = pbd_write_at(fd, envelope, size, offset);
    free(envelope);
    return ok;
}

size_t pbd_envelope_extent(ProtobufCBinaryData bytes)
{
    envelope_header head;
    if (bytes.len < sizeof head)
        return 0;
    memcpy(&head, bytes.data, sizeof head);
    return head.size > 0 && head.size <= bytes.len - sizeof head ? sizeof head + head.size : 0;
}

void *pbd_envelope_open(ProtobufCBinaryData bytes, uint64_t seed,
                        const ProtobufCMessageDescriptor *type)
{
    envelope_header head;
    if (!pbd_envelope_extent(bytes))
        return NULL;
    memcpy(&head, bytes.data, sizeof head);
    const uint8_t *packed = bytes.data + sizeof head;
    return head.checksum == pbd_checksum(packed, head.size, seed)
               ? protobuf_c_message_unpack(type, NULL, head.size, packed)
               : NULL;
}

ProtobufCBinaryData pbd_read_whole(const char *path)
{
    ProtobufCBinaryData file = {0};
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file;
    if (fstat(fd, &status) == 0 && (file.data = malloc((size_t)status.st_size + 1))) {
        ssize_t got = read(fd, file.data, (size_t)status.st_size);
        file.len = got > 0 ? (size_t)got : 0;
    }
    close(fd);
    return file;
}
