/* What pbd itself parses of HDF5: the storage that an inspection reports, and the chunks. The input
 * is a recipe for those, and then the file. Chunks may be deflated first, since mutation would
 * hardly ever get past zlib's checksum. */
#include "fuzz.h"

#include "formats/hdf5/dataset.h"

#include <isa-l/igzip_lib.h>

enum { MOST_CHUNKS = 64, ROOM = 64 * PBD_KIB };

typedef struct {
    const uint8_t *next, *end;
} recipe;

static int take(recipe *from)
{
    return from->next < from->end ? *from->next++ : 0;
}

/* Mostly a small number. */
static int64_t take_length(recipe *from)
{
    static const int64_t extremes[] = {-1, INT32_MAX, (int64_t)1 << 32, INT64_MAX, INT64_MIN};
    int byte = take(from);
    return byte < 251 ? byte % 5 : extremes[byte - 251];
}

static uint32_t deflate_zeros(char *to, int64_t size)
{
    static uint8_t zeros[ROOM / 2];
    static struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.gzip_flag = IGZIP_ZLIB;
    stream.next_in = zeros;
    stream.avail_in = (uint32_t)size;
    stream.next_out = (uint8_t *)to;
    stream.avail_out = ROOM / 2;
    isal_deflate_stateless(&stream);
    return stream.total_out;
}

static void read_all(const pbd_hdf5_storage *storage, const pbd_source *file,
                     const pbd_source *report, pbd_type type)
{
    enum { PIECE = 7, MOST = 512 };
    pbd_read_options options = {.has_type = true, .type = type, .budget = PBD_MIB};
    pbd_reader reader = {.array.type = type};
    pbd_hdf5_dataset dataset;
    pbd_error err;
    int64_t elements[PIECE];
    bool ok = pbd_hdf5_dataset_open(&dataset, storage, file, report, &options, &err);
    for (int64_t at = 0; ok && at < pbd_min(dataset.count, MOST); at += PIECE)
        ok = pbd_hdf5_dataset_read(&dataset, &reader, at, pbd_min(PIECE, dataset.count - at),
                                   elements, &err);
    if (!ok)
        check_message(&err);
    pbd_hdf5_dataset_close(&dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const dtypes[] = {"|b1", ">i2", "<f4", ">u8", "<f16", "<c8"};
    static char bytes[ROOM];
    recipe from = {data, data + size};
    pbd_type type = (pbd_type)(take(&from) % PBD_TYPES);
    size_t dtype = (size_t)take(&from) % PBD_COUNT(dtypes);
    pbd_hdf5_storage storage = {.layout = take(&from) % 3};
    snprintf(storage.dtype, sizeof storage.dtype, "%s", dtypes[dtype]);
    storage.ndim = take(&from) % 4;
    int64_t count = 1, chunk_bytes = 1 << dtype;
    for (int d = 0; d < storage.ndim; d++) {
        int64_t length = storage.shape[d] = take_length(&from);
        int64_t chunk = storage.chunk[d] = take_length(&from);
        count = pbd_times(count, pbd_ceil_div(pbd_max(length, 1), pbd_max(chunk, 1)));
        chunk_bytes = pbd_times(chunk_bytes, pbd_max(chunk, 1));
    }
    count = pbd_min(count, MOST_CHUNKS);
    chunk_bytes = pbd_min(chunk_bytes, 1024);
    memset(bytes, 0, sizeof bytes);
    uint32_t deflated = deflate_zeros(bytes, chunk_bytes);
    pbd_hdf5_chunk chunks[MOST_CHUNKS] = {0};
    for (int64_t i = 0; i < count; i++) {
        int choice = take(&from);
        chunks[i] =
            (pbd_hdf5_chunk){.size = choice & PBD_HDF5_DEFLATE ? deflated : (uint32_t)chunk_bytes,
                             .filters = choice % 4};
        chunks[i].address = choice & 4 ? take_length(&from) : 0;
        chunks[i].size += choice & 8 ? (uint32_t)take_length(&from) : 0;
    }
    storage.extent = (pbd_hdf5_extent){take_length(&from), count * (int64_t)sizeof *chunks};
    memcpy(bytes, from.next, (size_t)pbd_min(from.end - from.next, ROOM));
    read_all(&storage, &(pbd_source){.memory = bytes, .size = sizeof bytes},
             &(pbd_source){.memory = (const char *)chunks, .size = sizeof chunks}, type);
    return 0;
}
