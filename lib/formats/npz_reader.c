/* NumPy's archive: one of its arrays, or the sparse matrix that SciPy has spread over them. */
#include "base/memory.h"
#include "formats/labels.h"
#include "formats/scipy_reader.h"

#include <stdio.h>
#include <stdlib.h>

static bool open_member(pbd_reader *reader, pbd_archive *archive, pbd_error *err)
{
    pbd_reader *member = reader->state = pbd_new(1, sizeof *member, err);
    char name[PBD_LONGEST_MEMBER];
    if (!member || !pbd_archive_choose(archive, name, err) ||
        !pbd_member_open(member, archive, name, archive->options, err))
        return false;
    reader->array = member->array;
    snprintf(reader->summary, sizeof reader->summary, "%s, %.60s",
             pbd_quote(pbd_cell_of(name)).text, member->summary);
    return true;
}

static bool open_npz(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    pbd_archive archive;
    bool ok = pbd_archive_open(&archive, &reader->source, options, err);
    reader->is_sparse = ok && !options->member && pbd_archive_is_sparse(&archive);
    ok = ok && (reader->is_sparse ? pbd_scipy_read : open_member)(reader, &archive, err);
    pbd_archive_close(&archive);
    return ok;
}

static bool read_npz(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                     pbd_error *err)
{
    return pbd_npy_decoder.read(reader->state, first, count, elements, err);
}

static void close_npz(void *member)
{
    pbd_member_close(member);
    free(member);
}

const pbd_decoder pbd_npz_decoder = {.open = open_npz, .read = read_npz, .close = close_npz};
