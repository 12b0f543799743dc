/* Reads NumPy's archive: one of its arrays, or a sparse matrix that SciPy stores in several. */
#include "base/memory.h"
#include "formats/numpy/scipy_reader.h"
#include "formats/text/utf8.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    pbd_archive archive;
    pbd_reader member;
    pbd_scipy_lines lines;
} npz_file;

static bool open_member(pbd_reader *reader, pbd_archive *archive, pbd_reader *member,
                        pbd_error *err)
{
    char name[PBD_LONGEST_MEMBER];
    if (!pbd_archive_choose(archive, name, err) ||
        !pbd_member_open(member, archive, name, archive->options, err))
        return false;
    member->source.watcher = NULL;
    reader->array = member->array;
    reader->is_logical = member->is_logical;
    snprintf(reader->summary, sizeof reader->summary, "%s, %.60s",
             pbd_quote(pbd_cell_of(name)).text, member->summary);
    return true;
}

static bool open_npz(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    npz_file *file = reader->state = pbd_new(1, sizeof *file, err);
    if (!file || !pbd_archive_open(&file->archive, &reader->source, options, err))
        return false;
    reader->is_sparse = !options->member && pbd_archive_is_sparse(&file->archive);
    reader->is_unpacked = true;
    return reader->is_sparse ? pbd_scipy_read(reader, &file->archive, &file->lines, err)
                             : open_member(reader, &file->archive, &file->member, err);
}

static bool read_npz(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                     pbd_error *err)
{
    return pbd_npy_decoder.read(&((npz_file *)reader->state)->member, first, count, elements, err);
}

static bool read_starts(pbd_reader *reader, int64_t first, int64_t count, int64_t *starts,
                        pbd_error *err)
{
    npz_file *file = reader->state;
    return pbd_npy_decoder.read(&file->lines.starts, first, count, starts, err);
}

static bool read_entries(pbd_reader *reader, int64_t first, int64_t count, int64_t *indices,
                         void *values, pbd_error *err)
{
    npz_file *file = reader->state;
    return pbd_npy_decoder.read(&file->lines.indices, first, count, indices, err) &&
           pbd_npy_decoder.read(&file->lines.values, first, count, values, err);
}

static void close_npz(void *state)
{
    npz_file *file = state;
    pbd_member_close(&file->member);
    pbd_member_close(&file->lines.starts);
    pbd_member_close(&file->lines.indices);
    pbd_member_close(&file->lines.values);
    pbd_archive_close(&file->archive);
    free(file);
}

const pbd_decoder pbd_npz_decoder = {.open = open_npz,
                                     .read = read_npz,
                                     .read_starts = read_starts,
                                     .read_entries = read_entries,
                                     .close = close_npz};
