/* The job `load` reads a file on the workers, each of which reads its own part. The front end never
 * opens the file, so the job runs twice: the first run only describes the array, and the job is
 * then planned again with that shape. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "jobs/api/job.h"
#include "jobs/files/pinned.h"
#include "jobs/files/reading.h"
#include "proto/arrays.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Fails with a message that never tells whether a file exists outside data_dirs. */
static bool refuse(const char *path, pbd_error *err)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    pbd_pinned_file folder = pbd_pin_file(dirname(copy));
    struct stat status;
    bool missing =
        pbd_pinned_is_inside(&folder, pbd_job_settings->data_dirs) && lstat(path, &status) != 0;
    if (missing)
        pbd_error_set(err, PBD_NOT_FOUND, "%s: %m", path);
    else
        pbd_error_set(err, PBD_DENIED, "%s is not a file inside the daemon's data_dirs", path);
    if (folder.fd >= 0)
        close(folder.fd);
    return false;
}

static bool read_options(const pbd_plan *plan, const char *name, pbd_read_options *options,
                         pbd_error *err)
{
    const Pbd__Load *spec = plan->spec->load;
    if ((unsigned)spec->header > PBD_NO || (unsigned)spec->labels > PBD_NO ||
        (unsigned)spec->empty_rows > PBD_NO || (unsigned)spec->quotes > PBD_NO ||
        spec->sep > CHAR_MAX || spec->decimal > CHAR_MAX || spec->skip < 0)
        return pbd_fail(err, PBD_USAGE, "an option for reading the file is out of range");
    *options = (pbd_read_options){.name = name,
                                  .header = (pbd_choice)spec->header,
                                  .labels = (pbd_choice)spec->labels,
                                  .empty_rows = (pbd_choice)spec->empty_rows,
                                  .quotes = (pbd_choice)spec->quotes,
                                  .comment = *spec->comment ? spec->comment : NULL,
                                  .rounds = spec->rounds,
                                  .distances = spec->distances,
                                  .member = *spec->member ? spec->member : NULL,
                                  .columns = *spec->columns ? spec->columns : NULL,
                                  .rows = *spec->rows ? spec->rows : NULL,
                                  .label_column = *spec->label_column ? spec->label_column : NULL,
                                  .na = *spec->na ? spec->na : NULL,
                                  .sep = (char)spec->sep,
                                  .decimal = (char)spec->decimal,
                                  .encoding = *spec->encoding ? spec->encoding : NULL,
                                  .has_type = *spec->type,
                                  .skip = spec->skip,
                                  .budget = plan->memory};
    return !options->has_type || pbd_type_parse(spec->type, &options->type, err);
}

static void free_description(void *description)
{
    pbd__array__free_unpacked(description, NULL);
}

static bool plan(pbd_plan *plan, pbd_error *err)
{
    const Pbd__Load *spec = plan->spec->load;
    if (!pbd_job_settings->data_dirs && !spec->inode)
        return pbd_fail(
            err, PBD_DENIED,
            "workers read files only inside data_dirs, which the daemon's settings do not have");
    if (*spec->path != '/' || strlen(spec->path) >= PATH_MAX)
        return pbd_fail(err, PBD_USAGE, "a file that the workers read needs an absolute path");
    if (!plan->finding.len)
        return read_options(plan, NULL, &(pbd_read_options){0}, err);
    plan->state = pbd__array__unpack(NULL, plan->finding.len, plan->finding.data);
    plan->forget = free_description;
    return pbd_array_decode(&plan->results[plan->result_count++], plan->state, err);
}

typedef struct {
    pbd_task *task;
    pbd_reading reading;
    pbd_pinned_file file;
    pbd_read_options options;
    pbd_reader *reader;
} load_state;

static bool describe(pbd_task *task, const pbd_reader *reader, pbd_error *err)
{
    /* Its order is named, so that even the description of one number is not empty. */
    pbd_array array = *pbd_reader_array(reader);
    array.order = array.ndim ? array.order : PBD_COLUMN_MAJOR;
    pbd_array_message room;
    const Pbd__Array *message = pbd_array_encode(&room, &array);
    uint8_t *bytes = pbd_new((int64_t)pbd__array__get_packed_size(message), 1, err);
    bool ok = bytes && pbd_task_found(task, bytes, pbd__array__pack(message, bytes), err);
    free(bytes);
    return ok;
}

static bool read_elements(void *arg, pbd_error *err)
{
    enum { PIECE = 2 * PBD_MIB };
    load_state *self = arg;
    pbd_read_watcher *watcher = &self->reading.watcher;
    const pbd_part *part = self->task->results[0];
    int64_t count = part->range.end - part->range.begin, size = pbd_type_size(part->array.type);
    pbd_reader_seek(self->reader, part->range.begin);
    for (int64_t done = 0; done < count; done += PIECE)
        if (!watcher->advance(watcher, (double)done / (double)count, err) ||
            !pbd_reader_read(self->reader, (char *)part->data + done * size,
                             pbd_min(PIECE, count - done), err))
            return false;
    return true;
}

/* The job's progress goes on from `done`. */
static bool read_part(load_state *self, double done, pbd_context *ctx)
{
    const pbd_task *task = self->task;
    const pbd_part *part = task->results[0];
    const pbd_array *array = pbd_reader_array(self->reader);
    if (array->type != part->array.type ||
        strcmp(pbd_shape(array).text, pbd_shape(&part->array).text) != 0 ||
        (array->ndim && array->order != part->array.order))
        return pbd_fail(ctx->err, PBD_INVALID, "%s has changed, or is not the same on every host",
                        task->plan->spec->load->path);
    return pbd_reader_narrow(self->reader, part->range.begin, part->range.end, ctx) &&
           pbd_reading_run(&self->reading, read_elements, self, done, 1, ctx);
}

static bool may_read(const Pbd__Load *spec, const pbd_pinned_file *file, pbd_error *err)
{
    struct stat status;
    bool is_file = fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode);
    if (!spec->inode)
        return (is_file && pbd_pinned_is_inside(file, pbd_job_settings->data_dirs)) ||
               refuse(spec->path, err);
    return (is_file && status.st_dev == spec->device && status.st_ino == spec->inode) ||
           pbd_fail(err, PBD_DENIED, "a worker cannot reach the client's file");
}

static bool open_file(void *arg, pbd_error *err)
{
    load_state *self = arg;
    const pbd_plan *plan = self->task->plan;
    const Pbd__Load *spec = plan->spec->load;
    self->file = pbd_pin_file(spec->path);
    /* The extension may tell the format, and the path of a lent file has none. */
    const char *name = *spec->name ? spec->name : spec->inode ? self->file.real : spec->path;
    if (!may_read(spec, &self->file, err) || !read_options(plan, name, &self->options, err))
        return false;
    pbd_read_watcher *watcher = self->options.watcher = &self->reading.watcher;
    if (!(self->reader = pbd_reader_open(self->file.path, &self->options, err)))
        return false;
    /* A description copies the labels: into a message, into the finding and into the report. */
    return plan->finding.len ||
           watcher->claim(watcher, 3 * pbd_array_label_bytes(pbd_reader_array(self->reader)), err);
}

/* Both runs open the file, which counts as a third of the job each time. */
static bool run(pbd_task *task, pbd_context *ctx)
{
    load_state self = {task, .file.fd = -1};
    pbd_reading_init(&self.reading);
    bool is_described = task->plan->finding.len > 0;
    double from = is_described ? 1.0 / 3 : 0, to = from + 1.0 / 3;
    bool ok = pbd_reading_run(&self.reading, open_file, &self, from, to, ctx) &&
              (is_described ? read_part(&self, to, ctx) : describe(task, self.reader, ctx->err));
    pbd_reader_close(self.reader);
    if (self.file.fd >= 0)
        close(self.file.fd);
    return ok;
}

static bool authorise(const Pbd__Job *spec, bool is_owner, pbd_error *err)
{
    return !spec->load->inode || is_owner ||
           pbd_fail(err, PBD_DENIED, "only the daemon's owner, on its host, may lend it a file");
}

const pbd_job_kind pbd_job_load = {
    .name = "load", .kind = PBD__JOB__KIND_LOAD, .authorise = authorise, .plan = plan, .run = run};
