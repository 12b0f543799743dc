/* Inflates and deflates a piece at a time, through ISA-L's streams. */
#include "formats/bytes/gzip.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/bytes/sink.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum { PIECE = 256 * PBD_KIB, ENOUGH_TO_EXTRAPOLATE = 64 * PBD_MIB };

typedef struct {
    const pbd_source *from;
    const char *kind;
    int64_t offset; /* of the first byte that the state has not taken */
    struct inflate_state state;
    uint8_t input[PIECE], output[PIECE];
} inflater;

static inflater *new_inflater(const pbd_source *from, const char *kind, pbd_error *err)
{
    inflater *self = pbd_new(1, sizeof *self, err);
    if (self) {
        self->from = from;
        self->kind = kind;
        isal_inflate_init(&self->state);
    }
    return self;
}

static bool inflate_piece(inflater *self, pbd_source *to, pbd_error *err)
{
    struct inflate_state *state = &self->state;
    if (!state->avail_in) {
        state->next_in = self->input;
        state->avail_in = (uint32_t)pbd_min(PIECE, self->from->size - self->offset);
        if (!pbd_source_read(self->from, self->offset, self->input, state->avail_in, err))
            return false;
    }
    int64_t offered = state->avail_in;
    state->next_out = self->output;
    state->avail_out = PIECE;
    if (isal_inflate(state) != ISAL_DECOMP_OK)
        return pbd_fail(err, PBD_INVALID, "the %s data is damaged", self->kind);
    if (!offered && state->avail_out == PIECE && state->block_state != ISAL_BLOCK_FINISH)
        return pbd_fail(err, PBD_INVALID, "the %s data is cut short", self->kind);
    self->offset += offered - state->avail_in;
    return pbd_source_append(to, self->output, PIECE - state->avail_out, err);
}

/* It starts on a fresh piece, because isal_inflate forgets a header that it has read in part. */
static bool inflate_member(inflater *self, pbd_source *to, int64_t budget, pbd_error *err)
{
    isal_inflate_init(&self->state);
    self->state.crc_flag = ISAL_GZIP;
    while (self->state.block_state != ISAL_BLOCK_FINISH) {
        if (!inflate_piece(self, to, err))
            return false;
        /* Judging by the rate so far refuses a bomb before it has filled the disk. */
        double fraction =
            to->size < ENOUGH_TO_EXTRAPOLATE ? 1 : (double)self->offset / (double)self->from->size;
        if (!pbd_check_expansion((double)to->size / fraction, budget, err))
            return false;
    }
    self->offset -= self->state.read_in_length / 8;
    return true;
}

/* Tapes and tar pad a file with zeros, which may follow any member. */
static bool skip_zeros(inflater *self, pbd_error *err)
{
    enum { SOME = 512 };
    for (int64_t zeros = SOME; zeros == SOME; self->offset += zeros) {
        int64_t size = pbd_min(SOME, self->from->size - self->offset);
        if (!pbd_source_read(self->from, self->offset, self->input, size, err))
            return false;
        for (zeros = 0; zeros < size && !self->input[zeros];)
            zeros++;
    }
    return true;
}

bool pbd_gunzip(const pbd_source *from, pbd_source *to, void *budget, pbd_error *err)
{
    inflater *self = new_inflater(from, "gzip", err);
    bool ok = self != NULL;
    while (ok && self->offset < from->size)
        ok = inflate_member(self, to, *(int64_t *)budget, err) && skip_zeros(self, err);
    free(self);
    return ok;
}

bool pbd_inflate(const pbd_source *from, pbd_source *to, void *most, pbd_error *err)
{
    inflater *self = new_inflater(from, "zip", err);
    bool ok = self != NULL;
    while (ok && to->size <= *(int64_t *)most && self->state.block_state != ISAL_BLOCK_FINISH)
        ok = inflate_piece(self, to, err);
    free(self);
    return ok;
}

bool pbd_source_crc(const pbd_source *source, uint32_t *crc, pbd_error *err)
{
    uint8_t piece[PIECE];
    *crc = 0;
    for (int64_t at = 0; at < source->size; at += PIECE) {
        int64_t size = pbd_min(PIECE, source->size - at);
        if (!pbd_source_read(source, at, piece, size, err))
            return false;
        *crc = crc32_gzip_refl(*crc, piece, (uint64_t)size);
    }
    return true;
}

/* It compresses at level 1, since digits shrink hardly more at the slower levels. */
struct pbd_gzip {
    struct isal_zstream stream;
    _Alignas(16) uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    uint8_t output[PIECE];
    int64_t size;
};

int64_t pbd_gzip_size(const pbd_gzip *gzip)
{
    return gzip->size;
}

pbd_gzip *pbd_gzip_new(pbd_error *err)
{
    pbd_gzip *gzip = pbd_new(1, sizeof *gzip, err);
    if (!gzip)
        return NULL;
    isal_deflate_init(&gzip->stream);
    gzip->stream.gzip_flag = IGZIP_GZIP;
    gzip->stream.level = 1;
    gzip->stream.level_buf = gzip->tables;
    gzip->stream.level_buf_size = sizeof gzip->tables;
    return gzip;
}

bool pbd_gzip_write(pbd_gzip *gzip, int fd, const void *bytes, size_t size, bool are_last)
{
    struct isal_zstream *stream = &gzip->stream;
    stream->next_in = (uint8_t *)bytes;
    while (size > 0 || (are_last && stream->internal_state.state != ZSTATE_END)) {
        size_t offered = stream->avail_in = (uint32_t)pbd_min((int64_t)size, PBD_GIB);
        stream->end_of_stream = are_last && offered == size;
        stream->next_out = gzip->output;
        stream->avail_out = PIECE;
        isal_deflate(stream);
        size -= offered - stream->avail_in;
        gzip->size += PIECE - stream->avail_out;
        if (fd >= 0 && !pbd_write_all(fd, gzip->output, PIECE - stream->avail_out))
            return false;
    }
    return true;
}
