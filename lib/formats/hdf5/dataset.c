/* Chunks are inflated on several threads, a window of whole bands at a time. A chunk that is as
 * wide as the array and is not shuffled goes straight to its place there. */
#include "formats/hdf5/dataset.h"

#include "base/memory.h"
#include "base/size.h"
#include "formats/bytes/parallel.h"
#include "formats/hdf5/inspection.h"
#include "formats/text/text.h"

#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 4 * PBD_MIB, BEST_DEFLATE_RATIO = 1032 };

typedef struct {
    pbd_text packed, shuffled, plain;
    struct inflate_state state;
} chunk_workspace;

typedef struct {
    const pbd_reader *reader;
    pbd_stored_elements stored;
    int64_t first, count;
    char *elements;
} conversion;

static bool fail_chunk(const pbd_hdf5_chunk *chunk, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "the HDF5 file is damaged in the chunk at byte %" PRId64,
                    chunk->address);
}

/* Returns the size of the largest, or -1. */
static int64_t check_chunks(const pbd_hdf5_dataset *self, int64_t count, pbd_error *err)
{
    int64_t largest = 0;
    for (const pbd_hdf5_chunk *chunk = self->chunks; chunk < self->chunks + count; chunk++) {
        int64_t size = chunk->size;
        if (!pbd_hdf5_is_within((pbd_hdf5_extent){chunk->address, size}, self->source) ||
            (chunk->filters & PBD_HDF5_DEFLATE ? size * BEST_DEFLATE_RATIO < self->chunk_bytes
                                               : size != self->chunk_bytes)) {
            fail_chunk(chunk, err);
            return -1;
        }
        largest = pbd_max(largest, size);
    }
    return largest;
}

static bool open_chunks(pbd_hdf5_dataset *self, const pbd_source *report, int64_t budget,
                        pbd_error *err)
{
    const pbd_hdf5_storage *storage = &self->storage;
    int64_t count = 1, size = self->dtype.size, table = storage->extent.size;
    self->chunk_bytes = size;
    for (int d = 0; d < storage->ndim; d++) {
        if (storage->chunk[d] < 1)
            return pbd_hdf5_fail_report(err);
        self->chunk_bytes = pbd_times(self->chunk_bytes, storage->chunk[d]);
        count = pbd_times(count, pbd_ceil_div(storage->shape[d], storage->chunk[d]));
    }
    if (!storage->ndim || !count || self->chunk_bytes > UINT32_MAX ||
        table != pbd_times(count, sizeof *self->chunks) ||
        !pbd_hdf5_is_within(storage->extent, report))
        return pbd_hdf5_fail_report(err);
    int64_t bands = pbd_ceil_div(storage->shape[0], storage->chunk[0]), largest;
    self->band_chunks = count / bands;
    self->band_count =
        self->count / storage->shape[0] * pbd_min(storage->chunk[0], storage->shape[0]);
    int64_t threads = pbd_count_threads(count), band_bytes = self->band_count * size;
    self->window_bands =
        pbd_min(pbd_max(WINDOW / band_bytes, pbd_ceil_div(threads, self->band_chunks)), bands);
    int64_t window = self->window_bands * band_bytes;
    return pbd_check_expansion((double)self->chunk_bytes, budget, err) &&
           pbd_source_claim(self->source, table, err) && (self->chunks = pbd_buffer(table, err)) &&
           pbd_source_read(report, storage->extent.offset, self->chunks, table, err) &&
           (largest = check_chunks(self, count, err)) >= 0 &&
           pbd_source_claim(self->source, window + threads * (largest + 2 * self->chunk_bytes),
                            err) &&
           (self->window = pbd_buffer(window, err));
}

bool pbd_hdf5_dataset_open(pbd_hdf5_dataset *self, const pbd_hdf5_storage *storage,
                           const pbd_source *file, const pbd_source *report,
                           const pbd_read_options *options, pbd_error *err)
{
    *self = (pbd_hdf5_dataset){*storage, .count = 1,
                               .source = storage->layout == PBD_HDF5_DECODED ? report : file};
    if (storage->ndim < 0 || storage->ndim > PBD_MAX_DIMS || !*storage->dtype)
        return pbd_hdf5_fail_report(err);
    for (int d = 0; d < storage->ndim; d++) {
        if (storage->shape[d] < 0)
            return pbd_hdf5_fail_report(err);
        self->count = pbd_times(self->count, storage->shape[d]);
    }
    if (!pbd_dtype_parse(&self->dtype, storage->dtype,
                         options->has_type && pbd_type_is_float(options->type), err))
        return false;
    int64_t bytes = pbd_times(self->count, self->dtype.size);
    if (storage->layout == PBD_HDF5_CHUNKED)
        return bytes < INT64_MAX / 4 ? open_chunks(self, report, options->budget, err)
                                     : pbd_hdf5_fail_report(err);
    return pbd_hdf5_is_within((pbd_hdf5_extent){storage->extent.offset, bytes}, self->source) ||
           pbd_fail(err, PBD_INVALID, "it is cut short: a dataset of %s lies past its end",
                    pbd_size(bytes).text);
}

static bool inflate_chunk(const pbd_hdf5_dataset *self, const pbd_hdf5_chunk *chunk, char *to,
                          chunk_workspace *room, pbd_error *err)
{
    if (!(chunk->filters & PBD_HDF5_DEFLATE))
        return pbd_source_read(self->source, chunk->address, to, chunk->size, err);
    if (!pbd_text_reserve(&room->packed, chunk->size, err) ||
        !pbd_source_read(self->source, chunk->address, room->packed.text, chunk->size, err))
        return false;
    struct inflate_state *state = &room->state;
    isal_inflate_init(state);
    state->crc_flag = ISAL_ZLIB;
    state->next_in = (uint8_t *)room->packed.text;
    state->avail_in = chunk->size;
    state->next_out = (uint8_t *)to;
    state->avail_out = (uint32_t)self->chunk_bytes;
    return (isal_inflate(state) == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH &&
            !state->avail_out) ||
           fail_chunk(chunk, err);
}

static inline __attribute__((always_inline)) void
interleave(char *restrict to, const char *restrict from, int64_t count, int size)
{
    for (int64_t i = 0; i < count; i++)
        for (int byte = 0; byte < size; byte++)
            to[i * size + byte] = from[byte * count + i];
}

/* The shuffle filter stores the first bytes of all elements, then the second, and so on. A constant
 * size lets the compiler use vectors. */
static void unshuffle(char *to, const char *from, int64_t count, int size)
{
    if (size == 4)
        interleave(to, from, count, 4);
    else if (size == 8)
        interleave(to, from, count, 8);
    else
        interleave(to, from, count, size);
}

/* Copies the part of a chunk that lies within the array, from dimension `d` on. The strides are the
 * bytes that this dimension spans on each side. */
static void place_chunk(const pbd_hdf5_storage *storage, const int64_t *corner, int d, char *to,
                        int64_t to_stride, const char *from, int64_t from_stride)
{
    int64_t length = pbd_min(storage->chunk[d], storage->shape[d] - corner[d]);
    to_stride /= storage->shape[d];
    from_stride /= storage->chunk[d];
    to += d ? corner[d] * to_stride : 0;
    if (d == storage->ndim - 1)
        memcpy(to, from, (size_t)(length * to_stride));
    else
        for (int64_t i = 0; i < length; i++)
            place_chunk(storage, corner, d + 1, to + i * to_stride, to_stride,
                        from + i * from_stride, from_stride);
}

static bool decode_chunk(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    const pbd_hdf5_dataset *self = arg;
    const pbd_hdf5_storage *storage = &self->storage;
    chunk_workspace *room = workspace;
    int64_t size = self->dtype.size, bytes = self->chunk_bytes, corner[PBD_MAX_DIMS] = {0};
    char *band = self->window + index / self->band_chunks * self->band_count * size;
    index += self->first / self->band_count * self->band_chunks;
    const pbd_hdf5_chunk *chunk = &self->chunks[index];
    bool is_shuffled = chunk->filters & PBD_HDF5_SHUFFLE;
    bool is_band = storage->chunk[0] <= storage->shape[0];
    for (int d = storage->ndim - 1; d >= 0; d--) {
        int64_t across = pbd_ceil_div(storage->shape[d], storage->chunk[d]);
        corner[d] = index % across * storage->chunk[d];
        index /= across;
        is_band &= d == 0 || storage->chunk[d] == storage->shape[d];
    }
    if ((is_shuffled && !pbd_text_reserve(&room->shuffled, (size_t)bytes, err)) ||
        (!is_band && !pbd_text_reserve(&room->plain, (size_t)bytes, err)))
        return false;
    char *plain = is_band ? band : room->plain.text;
    if (!inflate_chunk(self, chunk, is_shuffled ? room->shuffled.text : plain, room, err))
        return false;
    if (is_shuffled)
        unshuffle(plain, room->shuffled.text, bytes / size, (int)size);
    if (!is_band)
        place_chunk(storage, corner, 0, band, self->count * size, plain, bytes);
    return true;
}

static void clear_workspace(void *workspace)
{
    chunk_workspace *room = workspace;
    free(room->packed.text);
    free(room->shuffled.text);
    free(room->plain.text);
}

/* Decodes as many bands as fit, of those that hold the elements from `first` to `end`. */
static bool move_window(pbd_hdf5_dataset *self, int64_t first, int64_t end, pbd_error *err)
{
    static const pbd_parallel_loop decoding = {
        .run = decode_chunk, .workspace_size = sizeof(chunk_workspace), .clear = clear_workspace};
    int64_t band = first / self->band_count;
    int64_t bands = pbd_min(pbd_ceil_div(end, self->band_count) - band, self->window_bands);
    self->first = self->end = band * self->band_count;
    if (!pbd_parallel_for(&decoding, self, bands * self->band_chunks, err))
        return false;
    self->end += bands * self->band_count;
    return true;
}

enum { RUN = 8 * PBD_PIECE };

static bool convert_run(void *arg, int64_t index, void *room, pbd_error *err)
{
    const conversion *c = arg;
    int64_t size = pbd_type_size(c->reader->array.type), end = pbd_min((index + 1) * RUN, c->count);
    for (int64_t at = index * RUN; at < end; at += PBD_PIECE)
        if (!pbd_dtype_read(c->reader, &c->stored, c->first + at, pbd_min(PBD_PIECE, end - at),
                            c->elements + at * size, room, err))
            return false;
    return true;
}

static bool convert(conversion *c, pbd_error *err)
{
    static const pbd_parallel_loop converting = {.run = convert_run,
                                                 .workspace_size = PBD_PIECE_ROOM};
    return pbd_parallel_for(&converting, c, pbd_ceil_div(c->count, RUN), err);
}

bool pbd_hdf5_dataset_read(pbd_hdf5_dataset *self, const pbd_reader *reader, int64_t first,
                           int64_t count, void *elements, pbd_error *err)
{
    conversion c = {
        reader, {&self->dtype, self->source, self->storage.extent.offset}, first, count, elements};
    if (!self->chunks)
        return convert(&c, err);
    const pbd_source window = {.memory = self->window};
    for (int64_t end = first + count; c.first < end; c.first += c.count) {
        if ((c.first < self->first || c.first >= self->end) &&
            !move_window(self, c.first, end, err))
            return false;
        c.stored = (pbd_stored_elements){&self->dtype, &window, -self->first * self->dtype.size};
        c.count = pbd_min(end, self->end) - c.first;
        if (!convert(&c, err))
            return false;
        c.elements += c.count * pbd_type_size(reader->array.type);
    }
    return true;
}

void pbd_hdf5_dataset_close(pbd_hdf5_dataset *self)
{
    pbd_buffer_free(self->chunks);
    pbd_buffer_free(self->window);
}
