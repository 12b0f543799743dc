/* Of compressed lines, each worker reads its own into its partition. Entries that a file lists are
 * routed from whichever worker has read them, and so repeated keys are summed in the file's order.
 */
#include "jobs/load/filling.h"

#include "sparse/lines.h"
#include "sparse/route.h"

typedef struct {
    pbd_team_file *file;
    pbd_file_lines own;
} line_reading;

static bool read_starts(void *arg, pbd_error *err)
{
    line_reading *self = arg;
    return pbd_reader_read_starts(self->file->reader, &self->own, err);
}

static bool read_entries(void *arg, pbd_error *err)
{
    line_reading *self = arg;
    return pbd_reader_read_lines(self->file->reader, &self->own, &self->file->reading.watcher, err);
}

static bool read_lines(pbd_team_file *file, pbd_lines_writer *writer, pbd_context *ctx)
{
    const int64_t lines = writer->lines.end - writer->lines.begin;
    const int64_t bytes = pbd_times(pbd_plus(lines, 1), sizeof(int64_t));
    line_reading self = {file, {writer->lines, .starts = pbd_metered(bytes, ctx)}};
    pbd_file_lines *own = &self.own;
    bool ok = own->starts && pbd_reading_run(&file->reading, read_starts, &self, 0.5, 0.5, ctx);
    const int64_t count = ok ? own->starts[lines] - own->starts[0] : 0;
    ok = ok && pbd_lines_reserve(writer, count, ctx);
    own->keys = writer->entries.keys;
    own->values = writer->entries.values;
    own->key_size = pbd_key_size(&writer->entries);
    ok = ok && pbd_reading_run(&file->reading, read_entries, &self, 0.5, 1, ctx);
    writer->entries.count = ok ? count : 0;
    writer->unsorted = own->has_repeats;
    pbd_metered_free(own->starts, bytes, ctx);
    return ok;
}

static bool load_lines(pbd_team_file *file, const pbd_array *matrix, pbd_vector *result,
                       pbd_context *ctx)
{
    const int dim = pbd_compressed_dim(matrix);
    const pbd_range own = pbd_lines_owned(file->team, matrix, dim, pbd_team_member(file->team));
    pbd_lines_writer writer;
    const bool ok = pbd_lines_begin(&writer, matrix, dim, own, 0, 0, ctx) &&
                    (file->reader ? read_lines(file, &writer, ctx) : pbd_yield_with(1, ctx)) &&
                    pbd_lines_deliver(&writer, file->team, result, ctx);
    pbd_lines_writer_close(&writer, ctx);
    return ok;
}

static bool load_listed(pbd_team_file *file, const pbd_array *array, pbd_vector *result,
                        pbd_context *ctx)
{
    const pbd_coo *listed = file->reader ? pbd_reader_coo(file->reader) : NULL;
    pbd_entries entries = {0};
    bool ok = !listed ||
              pbd_entries_take(&entries, listed->keys, listed->values, pbd_type_size(array->type),
                               listed->count, pbd_array_count(array), ctx);
    pbd_reader_close(file->reader);
    file->reader = NULL;
    ok = ok && pbd_yield_with(0.6, ctx) && pbd_route_build(file->team, &entries, result, ctx);
    pbd_entries_free(&entries, ctx);
    return ok;
}

bool pbd_load_sparse(pbd_team_file *file, const pbd_array *array, pbd_vector *result,
                     pbd_context *ctx)
{
    bool ok = (file->way == PBD_READ_BY_PART ? load_lines : load_listed)(file, array, result, ctx);
    for (int p = 0; ok && p < result->count; p++)
        ok = pbd_partition_choose_storage(&result->partitions[p], ctx);
    return ok;
}
