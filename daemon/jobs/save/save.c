/* The job `save` writes one file on the workers, each of which encodes its own part. Where the
 * shape does not tell the offsets of the parts, it takes two passes. In the first, the first worker
 * writes while the others only measure. In the second they write, each after the sizes of those
 * before. */
#include "base/memory.h"
#include "jobs/save/content.h"
#include "jobs/save/destination.h"
#include "jobs/save/labels.h"

#include <stdlib.h>
#include <string.h>

static bool check_members(const pbd_plan *plan, const pbd_format *format, pbd_error *err)
{
    enum { LONGEST_NAME = 48 };
    const Pbd__Save *spec = plan->spec->save;
    if (!format->is_archive && (plan->input_count > 1 || spec->n_members))
        return pbd_fail(err, PBD_USAGE, "%s holds one array without a name: use .npz",
                        format->name);
    if (spec->n_members ? spec->n_members != (size_t)plan->input_count : plan->input_count > 1)
        return pbd_fail(err, PBD_USAGE, "each array of an archive needs a name");
    for (size_t i = 0; i < spec->n_members; i++) {
        const char *name = spec->members[i];
        bool is_fit = *name && *name != '.' && strlen(name) <= LONGEST_NAME && !strchr(name, '/');
        for (size_t earlier = 0; earlier < i; earlier++)
            is_fit &= strcmp(name, spec->members[earlier]) != 0;
        if (!is_fit)
            return pbd_fail(err, PBD_USAGE,
                            "\"%s\" cannot name an array: a name is used once, has 1 to %d bytes, "
                            "no slash, and no dot in front",
                            name, LONGEST_NAME);
    }
    return true;
}

/* What an encoder keeps on one worker: cells and places of labels, a tree, and the text or the
 * converted numbers of a batch. */
static int64_t encoder_bytes(const pbd_plan *plan, const pbd_format *format, int input)
{
    const pbd_array array = pbd_save_labelled(plan, input);
    int64_t bytes = format->is_tree ? 2 * pbd_array_bytes(&array) : 0;
    for (int axis = 0; plan->finding.len && axis < PBD_AXES(&array); axis++) {
        const pbd_dim *dim = PBD_AXIS(&array, axis);
        bytes += dim->labels.size ? 2 * (int64_t)dim->labels.size + 16 * dim->length : 0;
    }
    return pbd_plus(bytes, 32 * pbd_min(pbd_array_count(&array), 128 * PBD_KIB));
}

static bool plan(pbd_plan *plan, pbd_error *err)
{
    const Pbd__Save *spec = plan->spec->save;
    const pbd_format *format =
        pbd_destination_check(spec, err) ? pbd_format_of_output(spec->path, err) : NULL;
    if (!format || !check_members(plan, format, err))
        return false;
    if ((spec->lower && !format->sep) || (!spec->lower && (spec->diag || spec->upper)))
        return pbd_fail(err, PBD_USAGE, "diag and upper go with lower, and lower with a table");
    plan->everyone = !*spec->lent;
    if (plan->input_count == 0)
        return true;
    if (pbd_writer_division(format, spec->path, plan->inputs[0]).holds_labels &&
        !pbd_save_pass_labels(plan, err))
        return false;
    /* In a file an absent key is 0, so an array with another fill is made dense. */
    plan->takes_sparse = pbd_save_lists_entries(plan, format) && plan->sparse_inputs[0].parts &&
                         !plan->sparse_inputs[0].fill && plan->inputs[0]->ndim > 0;
    for (int i = 0; i < plan->input_count; i++)
        plan->scratch = pbd_max(plan->scratch, pbd_plus(pbd_save_batch_bytes(plan, format, i),
                                                        encoder_bytes(plan, format, i)));
    plan->scratch = pbd_times(plan->scratch, plan->workers);
    return true;
}

typedef struct {
    const pbd_task *task;
    const pbd_format *format;
    pbd_destination file;
    pbd_save_content content;
    pbd_file_part part;
    int64_t end; /* of the part in bytes, once that is known; otherwise 0 */
    pbd_writer *writer;
} save_state;

static bool open_writer(void *arg, pbd_error *err)
{
    save_state *self = arg;
    const pbd_save_content *content = &self->content;
    if (self->writer)
        return pbd_writer_next(self->writer, &content->array, &content->options, err);
    pbd_destination_claim(&self->file, (pbd_range){self->part.offset, self->end});
    self->writer = pbd_writer_open_part(self->file.spec->path, &self->part, &content->array,
                                        &content->options, err);
    return self->writer != NULL;
}

static bool commit_writer(void *arg, pbd_error *err)
{
    save_state *self = arg;
    if (!pbd_writer_commit(self->writer, err))
        return false;
    const int64_t expected = self->end;
    self->end = pbd_writer_end(self->writer);
    pbd_writer_close(self->writer);
    self->writer = NULL;
    return !expected || expected == self->end ||
           pbd_fail(err, PBD_SYSTEM, "%s: a worker's part does not have the size that it measured",
                    self->file.spec->path);
}

/* Collective: one pass over the content, as that fraction of the job. Only a worker that `encodes`
 * has a writer, which stays open unless this `is_last` for it. */
static bool make_pass(save_state *self, bool encodes, bool is_last, pbd_phase part,
                      pbd_context *ctx)
{
    pbd_reading *disk = &self->file.disk;
    const pbd_phase whole = pbd_phase_enter(part.from, part.to, ctx);
    bool ok = (!encodes || pbd_reading_run(disk, open_writer, self, 0, 0, ctx)) &&
              pbd_save_content_write(&self->content, self->writer, disk, ctx) &&
              (!encodes || !is_last || pbd_reading_run(disk, commit_writer, self, 1, 1, ctx));
    ctx->phase = whole;
    return ok;
}

/* Collective: turns the sizes that were measured into offsets. */
static bool place_parts(save_state *self, pbd_context *ctx)
{
    pbd_team *team = self->task->team;
    int64_t *sizes = pbd_new(pbd_team_size(team), sizeof *sizes, ctx->err);
    bool ok = sizes && pbd_team_allgather(team, &self->end, sizes, sizeof *sizes);
    for (int member = 0; ok && member < pbd_team_member(team); member++)
        self->part.offset += sizes[member];
    self->end += self->part.offset;
    free(sizes);
    return ok;
}

static bool write_in_parts(save_state *self, pbd_context *ctx)
{
    const pbd_save_content *content = &self->content;
    const pbd_range share = content->share;
    const bool is_first = pbd_team_member(self->task->team) == 0;
    const bool encodes = is_first || share.begin < share.end;
    if (content->division.is_placed) {
        self->part.offset =
            pbd_writer_offset(self->format, &content->array, &content->options, share.begin);
        self->end = pbd_writer_offset(self->format, &content->array, &content->options, share.end);
        return make_pass(self, encodes, true, (pbd_phase){0, 1}, ctx);
    }
    self->part.fd = is_first ? self->file.fd : -1;
    if (!make_pass(self, encodes, true, (pbd_phase){0, 0.5}, ctx) || !place_parts(self, ctx))
        return false;
    self->part.fd = self->file.fd;
    return make_pass(self, encodes && !is_first, true, (pbd_phase){0.5, 1}, ctx);
}

static bool write_input(save_state *self, int input, pbd_context *ctx)
{
    const Pbd__Save *spec = self->file.spec;
    const int count = self->task->plan->input_count;
    bool ok = pbd_save_content_open(&self->content, self->task, self->format, input, ctx);
    self->part = (pbd_file_part){self->file.fd, 0, self->content.share.begin,
                                 self->content.share.end, !*spec->lent || spec->durable};
    if (ok && self->content.division.divides)
        ok = write_in_parts(self, ctx);
    else if (ok)
        ok = make_pass(self, pbd_team_member(self->task->team) == 0, input == count - 1,
                       (pbd_phase){(double)input / count, (double)(input + 1) / count}, ctx);
    pbd_save_content_close(&self->content, ctx);
    return ok;
}

static bool run(pbd_task *task, pbd_context *ctx)
{
    const int count = task->plan->input_count;
    save_state *self = pbd_new(1, sizeof *self, ctx->err);
    if (!self)
        return false;
    self->task = task;
    self->format = pbd_format_of_output(task->plan->spec->save->path, ctx->err);
    bool ok = pbd_destination_open(&self->file, task, ctx);
    for (int input = 0; ok && input < count; input++)
        ok = write_input(self, input, ctx);
    ok = ok && (count == 0 || pbd_destination_commit(&self->file, ctx));
    pbd_writer_close(self->writer);
    pbd_destination_close(&self->file, ctx);
    free(self);
    return ok;
}

/* The owner can write those files without the daemon. Anyone else needs the operator's leave. */
static bool authorise(const Pbd__Job *spec, bool is_owner, pbd_error *err)
{
    if (*spec->save->lent && !is_owner)
        return pbd_fail(err, PBD_DENIED,
                        "only the daemon's owner, on its host, may lend it a file");
    return is_owner || pbd_job_settings->data_dirs_writable ||
           pbd_fail(err, PBD_DENIED,
                    "the workers write files only for the daemon's owner on its host, unless its "
                    "settings have data_dirs_writable");
}

const pbd_job_kind pbd_job_save = {
    .name = "save", .kind = PBD__JOB__KIND_SAVE, .authorise = authorise, .plan = plan, .run = run};
