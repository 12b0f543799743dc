#include "formats/binary.h"

#include "base/arithmetic.h"
#include "formats/tasks.h"

#include <inttypes.h>

typedef struct {
    const pbd_reader *reader;
    pbd_piece_reader *read;
    int64_t first, count;
    char *elements;
} request;

enum { SHARE = 8 * PBD_PIECE };

static bool read_share(void *context, int64_t index, void *room, pbd_error *err)
{
    const request *wanted = context;
    int64_t size = pbd_type_size(wanted->reader->array.type);
    int64_t end = pbd_min((index + 1) * SHARE, wanted->count);
    for (int64_t at = index * SHARE; at < end; at += PBD_PIECE)
        if (!wanted->read(wanted->reader, wanted->first + at, pbd_min(PBD_PIECE, end - at),
                          wanted->elements + at * size, room, err))
            return false;
    return true;
}

bool pbd_read_pieces(const pbd_reader *reader, pbd_piece_reader *read, int64_t first, int64_t count,
                     void *elements, pbd_error *err)
{
    static const pbd_task_kind reading = {.run = read_share, .desk_size = PBD_PIECE_ROOM};
    return pbd_run_tasks(&reading, &(request){reader, read, first, count, elements},
                         pbd_ceil_div(count, SHARE), err);
}

bool pbd_fail_to_fit(const pbd_reader *reader, int64_t element, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "element %" PRId64 " (from 0) does not fit %s%s", element,
                    pbd_type_name(reader->array.type),
                    pbd_type_is_float(reader->array.type) ? "" : ": give --type f64");
}
