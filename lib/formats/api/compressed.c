/* Values are read straight into their place. Indices become keys on their way through a buffer that
 * fits the cache, and a line whose indices are out of order is sorted alone. */
#include "formats/api/compressed.h"

#include "base/memory.h"
#include "formats/api/format.h"

#include <inttypes.h>

enum { PIECE = 1 << 17 };

bool pbd_compressed_starts(pbd_reader *reader, pbd_file_lines *some, pbd_error *err)
{
    const pbd_range lines = some->lines;
    const int64_t last = reader->array.dims[pbd_compressed_dim(&reader->array)].length;
    if (!reader->format->decoder->read_starts(reader, lines.begin, lines.end - lines.begin + 1,
                                              some->starts, err))
        return false;
    for (int64_t line = lines.begin, before = 0; line <= lines.end; line++) {
        const int64_t start = some->starts[line - lines.begin];
        if (start < before || start > reader->entries || (line == 0 && start > 0) ||
            (line == last && start < reader->entries))
            return pbd_fail(err, PBD_INVALID,
                            "the sparse matrix is damaged: its starts must rise from 0 to its "
                            "%" PRId64 " entries, but start %" PRId64 " is %" PRId64,
                            reader->entries, line + 1, start);
        before = start;
    }
    return true;
}

typedef struct {
    pbd_file_lines *some;
    const pbd_array *matrix;
    pbd_read_watcher *watcher;
    int64_t length, size; /* of a line, and of a value */
    int64_t line;         /* among these lines, that the next index is in */
    int64_t previous;     /* index in that line, or -1 */
    bool is_unsorted;     /* that line */
    pbd_entries sorted;
} line_builder;

/* Where a line starts among the keys and values. */
static int64_t start_of(const pbd_file_lines *some, int64_t line)
{
    return some->starts[line] - some->starts[0];
}

static bool make_room(line_builder *b, int64_t count, pbd_context *ctx)
{
    if (count <= b->sorted.capacity)
        return true;
    /* The sort takes as much again. */
    const int64_t room = 2 * count, bytes = 2 * room * (int64_t)sizeof(pbd_entry);
    pbd_entries_free(&b->sorted, NULL);
    b->sorted = (pbd_entries){0};
    return pbd_source_claim(&(pbd_source){.watcher = b->watcher}, bytes, ctx->err) &&
           pbd_entries_reserve(&b->sorted, room, ctx);
}

static bool sort_line(line_builder *b, pbd_error *err)
{
    pbd_file_lines *some = b->some;
    pbd_context ctx = {.err = err};
    const int64_t first = start_of(some, b->line), count = start_of(some, b->line + 1) - first;
    char *keys = (char *)some->keys + first * some->key_size,
         *values = (char *)some->values + first * b->size;
    if (!make_room(b, count, &ctx))
        return false;
    pbd_entry *entries = b->sorted.at;
    for (int64_t i = 0; i < count; i++)
        entries[i] =
            (pbd_entry){(int64_t)pbd_word(keys, i, some->key_size), pbd_word(values, i, b->size)};
    if (!pbd_entries_sort(entries, count, &ctx))
        return false;
    for (int64_t i = 1; i < count; i++)
        some->has_repeats |= entries[i].key == entries[i - 1].key;
    return pbd_entries_split(entries, count, keys, some->key_size, values, b->size, &ctx);
}

static bool check_indices(const line_builder *b, const int64_t *indices, int64_t count,
                          pbd_error *err)
{
    const bool by_columns = pbd_compressed_dim(b->matrix);
    for (int64_t i = 0; i < count; i++)
        if (indices[i] < 0 || indices[i] >= b->length)
            return pbd_fail(err, PBD_INVALID,
                            "the sparse matrix is damaged: %s %" PRId64 " has the index %" PRId64
                            ", and there are %" PRId64 " %s",
                            by_columns ? "column" : "row", b->some->lines.begin + b->line + 1,
                            indices[i], b->length, by_columns ? "rows" : "columns");
    return true;
}

/* Turns indices of the present line into the keys from `at`. */
static bool add_keys(line_builder *b, const int64_t *indices, int64_t count, int64_t at,
                     pbd_error *err)
{
    const uint64_t base = (uint64_t)(b->line * b->length);
    const int64_t key_size = b->some->key_size;
    void *keys = b->some->keys;
    /* The sign is set by an index that is negative, or not above the one before. */
    uint64_t signs = (uint64_t)indices[0] | ((uint64_t)indices[0] - (uint64_t)b->previous - 1);
    for (int64_t i = 1; i < count; i++)
        signs |= (uint64_t)indices[i] | ((uint64_t)indices[i] - (uint64_t)indices[i - 1] - 1);
    for (int64_t i = 0; i < count; i++)
        pbd_word_set(keys, at + i, key_size, base + (uint64_t)indices[i]);
    b->previous = indices[count - 1];
    b->is_unsorted |= signs >> 63;
    return (!b->is_unsorted && b->previous < b->length) || check_indices(b, indices, count, err);
}

static bool take_piece(line_builder *b, const int64_t *indices, pbd_range piece, pbd_error *err)
{
    for (int64_t at = piece.begin; at < piece.end;) {
        const int64_t end = start_of(b->some, b->line + 1), count = pbd_min(end, piece.end) - at;
        if (count && !add_keys(b, indices + (at - piece.begin), count, at, err))
            return false;
        if ((at += count) < end)
            break;
        if (b->is_unsorted && !sort_line(b, err))
            return false;
        b->line++;
        b->previous = -1;
        b->is_unsorted = false;
    }
    return true;
}

bool pbd_compressed_entries(pbd_reader *reader, pbd_file_lines *some, pbd_read_watcher *watcher,
                            pbd_error *err)
{
    const pbd_array *matrix = &reader->array;
    line_builder b = {some,
                      matrix,
                      watcher,
                      .length = matrix->dims[1 - pbd_compressed_dim(matrix)].length,
                      .size = pbd_type_size(matrix->type),
                      .previous = -1};
    const int64_t first = some->starts[0];
    const int64_t count = start_of(some, some->lines.end - some->lines.begin);
    int64_t *indices = pbd_buffer(pbd_min(count, PIECE) * (int64_t)sizeof *indices, err);
    bool ok = indices != NULL;
    for (int64_t done = 0, end; ok && done < count; done = end) {
        /* Pieces end at round places in the file, where its own chunks are likely to end too. */
        end = pbd_min(count, done + PIECE - (first + done) % PIECE);
        ok = (!watcher || watcher->advance(watcher, (double)done / (double)count, err)) &&
             reader->format->decoder->read_entries(reader, first + done, end - done, indices,
                                                   (char *)some->values + done * b.size, err) &&
             take_piece(&b, indices, (pbd_range){done, end}, err);
    }
    pbd_entries_free(&b.sorted, NULL);
    pbd_buffer_free(indices);
    return ok;
}

bool pbd_compressed_list(pbd_reader *reader, pbd_error *err)
{
    const int64_t lines = reader->array.dims[pbd_compressed_dim(&reader->array)].length;
    pbd_file_lines all = {{0, lines},
                          pbd_buffer(pbd_times(pbd_plus(lines, 1), sizeof *all.starts), err),
                          .key_size = sizeof(int64_t)};
    pbd_coo coo = {0};
    bool ok = all.starts && pbd_compressed_starts(reader, &all, err) &&
              pbd_coo_reserve(&coo, reader->array.type, reader->entries, &reader->source, err);
    all.keys = coo.keys;
    all.values = coo.values;
    coo.count = reader->entries;
    ok = ok && pbd_compressed_entries(reader, &all, NULL, err);
    pbd_buffer_free(all.starts);
    if (ok)
        reader->coo = coo;
    else
        pbd_coo_free(&coo);
    return ok;
}
