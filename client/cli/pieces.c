#include "pieces.h"

#include "base/arithmetic.h"
#include "progress.h"

/* Enough to make the cost of a job, which prepares the points again, small beside its work. */
enum { PIECE_ELEMENTS = 32 << 20 };

static pbd_dim points_of(const pbd_dataset *operand, bool by_columns)
{
    return (int)by_columns < operand->array.ndim ? operand->array.dims[by_columns]
                                                 : (pbd_dim){.length = 1};
}

static pbd_array whole_of(pbd_array piece, const pbd_compared *compared, pbd_form form)
{
    pbd_dim x = points_of(compared->x, compared->by_columns);
    if (form == PBD_FORM_SQUARE)
        piece.dims[0] = x;
    else if (compared->y)
        piece.dims[0].length = x.length * piece.points[1].length;
    else
        piece.dims[0].length = x.length * (x.length - 1) / 2;
    return piece;
}

/* Halves the piece for as long as the daemon has no room for it. */
static pbd_dataset *compute_piece(const pbd_compared *compared, pbd_dist_options *options,
                                  pbd_error *err)
{
    for (;; options->count /= 2) {
        pbd_dataset *piece = pbd_dist(compared->x, compared->y, options, NULL, err);
        if (piece || err->code != PBD_NO_MEMORY || options->count == 1)
            return piece;
    }
}

static bool write_pieces(pbd_writer *writer, const pbd_array *whole, const pbd_compared *compared,
                         pbd_dist_options options, pbd_error *err)
{
    int64_t length = whole->dims[0].length;
    options.count = pbd_max(1, PIECE_ELEMENTS / pbd_array_stride(whole, 0));
    bool ok = true;
    for (; ok && options.first < length; options.first += options.count) {
        pbd_progress_bar_part((double)options.first / (double)length,
                              (double)pbd_min(options.first + options.count, length) /
                                  (double)length);
        pbd_dataset *piece = compute_piece(compared, &options, err);
        ok = piece && pbd_get_stream(piece, NULL, pbd_output_elements, writer, err);
        pbd_release(piece);
    }
    pbd_progress_bar_whole();
    return ok;
}

bool pbd_distances_write_in_pieces(const pbd_output *output, const pbd_compared *compared,
                                   pbd_dist_options options, pbd_error *err)
{
    /* The smallest piece tells the type and the labels. */
    options.count = 1;
    pbd_dataset *sample = compute_piece(compared, &options, err);
    if (!sample)
        return false;
    pbd_array whole = whole_of(sample->array, compared, options.form);
    pbd_writer *writer = pbd_writer_open(output->path, &whole, &output->layout, err);
    bool ok = writer && pbd_writer_check_room(writer, err) &&
              write_pieces(writer, &whole, compared, options, err) &&
              pbd_writer_commit(writer, err);
    pbd_writer_close(writer);
    pbd_release(sample);
    return ok;
}
