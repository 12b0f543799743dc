/* Runs the job of distances on one range of the result after another, and writes each in turn. */
#include "verbs/compute/dist_pieces.h"

#include "base/arithmetic.h"
#include "jobs/metric.h"
#include "terminal/progress.h"

/* Enough to make the cost of a job, which prepares the points again, small beside its work. */
enum { PIECE_ELEMENTS = 32 << 20 };

/* The description of the whole result, from that of a piece. */
static pbd_array whole_of(pbd_array piece, const pbd_verb_job *job, pbd_form form)
{
    const pbd_dim x = pbd_points_of(job->command, &job->inputs[0]->array);
    if (form == PBD_FORM_SQUARE)
        piece.dims[0] = x;
    else if (job->command->operand_count == 2)
        piece.dims[0].length = x.length * piece.points[1].length;
    else
        piece.dims[0].length = x.length * (x.length - 1) / 2;
    return piece;
}

/* Halves `count` for as long as the daemon has no room for that many indices. */
static bool compute_piece(pbd_verb_job *job, int64_t first, int64_t *count, pbd_error *err)
{
    for (;; *count /= 2) {
        pbd_verb_job_set(job, PBD_INTEGER_OPTION("first", first));
        pbd_verb_job_set(job, PBD_INTEGER_OPTION("count", *count));
        bool ok = pbd_verb_job_run(job, err);
        job->option_count -= 2;
        if (ok || err->code != PBD_NO_MEMORY || *count == 1)
            return ok;
    }
}

static bool write_pieces(pbd_writer *writer, const pbd_array *whole, pbd_verb_job *job,
                         pbd_error *err)
{
    int64_t length = whole->dims[0].length;
    int64_t count = pbd_max(1, PIECE_ELEMENTS / pbd_array_stride(whole, 0));
    bool ok = true;
    for (int64_t first = 0; ok && first < length; first += count) {
        pbd_progress_bar_part((double)first / (double)length,
                              (double)pbd_min(first + count, length) / (double)length);
        ok = compute_piece(job, first, &count, err) &&
             pbd_get_stream(job->results.datasets[0], NULL, pbd_output_elements, writer, err);
    }
    pbd_progress_bar_whole();
    return ok;
}

bool pbd_distances_write_in_pieces(pbd_verb_job *job, pbd_form form, pbd_error *err)
{
    /* The smallest piece tells the type and the labels, and is kept because it owns those. */
    job->output.target.fetch = false;
    if (!compute_piece(job, 0, &(int64_t){1}, err))
        return false;
    pbd_job_results sample = job->results;
    job->results = (pbd_job_results){0};
    pbd_array whole = whole_of(sample.datasets[0]->array, job, form);
    pbd_writer *writer = pbd_writer_open(job->output.path, &whole, &job->output.layout, err);
    bool ok = writer && pbd_writer_check_room(writer, err) &&
              write_pieces(writer, &whole, job, err) && pbd_writer_commit(writer, err);
    pbd_writer_close(writer);
    pbd_job_results_release(&sample);
    return ok;
}
