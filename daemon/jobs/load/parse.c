/* The job `parse` reads a file or a folder whose bytes are its inputs. One worker on each host
 * writes them to $TMPDIR, and lends that copy to the job `load`, which does the rest. The copy
 * serves both runs of that job. */
#include "base/memory.h"
#include "base/shared.h"
#include "jobs/api/job.h"
#include "jobs/files/reading.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const pbd_job_kind pbd_job_load;

/* The bytes of an element, and the elements that are copied at a time. */
enum { WORD = sizeof(int32_t), PIECE = PBD_MIB };

static bool is_plain_name(const char *name)
{
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
           strlen(name) <= NAME_MAX;
}

static bool check_files(const pbd_plan *plan, pbd_error *err)
{
    const Pbd__Parse *spec = plan->spec->parse;
    size_t count = (size_t)plan->input_count;
    if (!spec->load || !count || spec->n_sizes != count || count != (spec->n_names ?: 1))
        return pbd_fail(err, PBD_USAGE,
                        "parse takes the options of load, and an input and a size for each file");
    for (size_t f = 0; f < count; f++) {
        const pbd_array *bytes = plan->inputs[f];
        int64_t room = pbd_array_bytes(bytes);
        if (bytes->type != PBD_I32 || bytes->ndim != 1 || plan->sparse_inputs[f].parts ||
            spec->sizes[f] < 0 || spec->sizes[f] > room || spec->sizes[f] <= room - WORD)
            return pbd_fail(err, PBD_USAGE,
                            "input %zu of parse is not a dense vector of i32 of its file's size",
                            f + 1);
        if (spec->n_names && !is_plain_name(spec->names[f]))
            return pbd_fail(err, PBD_USAGE, "\"%s\" is not the name of a file in a folder",
                            spec->names[f]);
    }
    return true;
}

/* The request for `load` to read a lent file in the same way. */
typedef struct {
    Pbd__Job job;
    Pbd__Load load;
} load_request;

static const Pbd__Job *lend(load_request *room, const Pbd__Job *spec, pbd_shared_file *file)
{
    *room = (load_request){*spec, *spec->parse->load};
    room->job.kind_case = PBD__JOB__KIND_LOAD;
    room->job.load = &room->load;
    room->load.path = file->path;
    room->load.device = file->device;
    room->load.inode = file->inode;
    room->load.name = *room->load.name ? room->load.name : "the file";
    return &room->job;
}

static bool plan(pbd_plan *plan, pbd_error *err)
{
    if (!check_files(plan, err))
        return false;
    const Pbd__Job *spec = plan->spec;
    int input_count = plan->input_count;
    load_request request;
    pbd_shared_file unmade = {"/", .inode = 1};
    plan->spec = lend(&request, spec, &unmade);
    plan->input_count = 0;
    bool ok = pbd_job_load.plan(plan, err);
    plan->spec = spec;
    plan->input_count = input_count;
    int64_t largest = 0;
    for (int f = 0; f < input_count; f++)
        largest = pbd_max(largest, pbd_array_count(plan->inputs[f]));
    plan->scratch = pbd_plus(plan->scratch, pbd_min(largest, PIECE) * WORD * plan->workers);
    return ok;
}

/* Every worker makes one whose files are empty, and only one on each host is filled. */
typedef struct {
    uint64_t token; /* tells it from any other job's */
    char path[PATH_MAX];
    int folder; /* -1 unless it exists */
    size_t count;
    char names[PBD_MAX_INPUTS][NAME_MAX + 1];
    pbd_source files[PBD_MAX_INPUTS];
    pbd_shared_file filled; /* the one for this host */
    pbd_parked parked;      /* by `load` */
} local_copy;

static void remove_names(local_copy *copy)
{
    if (copy->folder < 0)
        return;
    for (size_t f = 0; f < copy->count; f++)
        unlinkat(copy->folder, copy->names[f], 0);
    rmdir(copy->path);
    close(copy->folder);
    copy->folder = -1;
}

static void free_copy(void *data)
{
    local_copy *copy = data;
    if (!copy)
        return;
    pbd_park(&copy->parked, (pbd_parked){0});
    remove_names(copy);
    for (size_t f = 0; f < copy->count; f++)
        pbd_source_close(&copy->files[f]);
    free(copy);
}

/* A single file loses its name at once, so that not even a crash leaves it behind. */
static bool create_files(local_copy *copy, const Pbd__Parse *spec, pbd_error *err)
{
    snprintf(copy->path, sizeof copy->path, "%s/pbd-XXXXXX", pbd_temporary_folder());
    if (!mkdtemp(copy->path) || (copy->folder = open(copy->path, O_PATH | O_CLOEXEC)) < 0)
        return pbd_fail_to_copy(err);
    while (copy->count < spec->n_sizes) {
        char *name = copy->names[copy->count];
        snprintf(name, sizeof *copy->names, "%s",
                 spec->n_names ? spec->names[copy->count] : "file");
        int fd =
            openat(copy->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd < 0)
            return pbd_fail_to_copy(err);
        copy->files[copy->count++] = (pbd_source){.is_open = true, .fd = fd, .is_temporary = true};
    }
    if (!spec->n_names)
        remove_names(copy);
    return true;
}

/* Collective: `file` is this worker's copy, and becomes the first of all that it can reach. */
static bool choose_copy(pbd_team *team, pbd_shared_file *file, pbd_error *err)
{
    pbd_shared_file *all = pbd_new(pbd_team_size(team), sizeof *all, err);
    bool ok = all && pbd_team_allgather(team, file, all, sizeof *file);
    for (int m = 0; ok && m < pbd_team_member(team); m++) {
        struct stat status;
        if (stat(all[m].path, &status) == 0 && status.st_dev == all[m].device &&
            status.st_ino == all[m].inode) {
            *file = all[m];
            break;
        }
    }
    free(all);
    return ok;
}

typedef struct {
    pbd_source *file;
    void *bytes;
    int64_t size;
} file_piece;

static bool append_piece(void *arg, pbd_error *err)
{
    const file_piece *piece = arg;
    return pbd_source_append(piece->file, piece->bytes, piece->size, err);
}

/* Collective: a worker that gives no file only serves its part of the bytes to the others. */
static bool fill_file(pbd_team *team, const pbd_part *input, pbd_source *file, int64_t size,
                      pbd_context *ctx)
{
    int64_t count = pbd_array_count(&input->array);
    pbd_range wanted = {0, file ? count : 0};
    file_piece piece = {file, .bytes = pbd_new(pbd_min(wanted.end, PIECE) + 1, WORD, ctx->err)};
    pbd_reading disk;
    pbd_reading_init(&disk);
    bool ok = piece.bytes != NULL;
    for (int64_t done = 0; ok && done < count; done += PIECE) {
        pbd_region region = pbd_region_of(pbd_batch_at(wanted, done, PIECE));
        piece.size = pbd_min(size - done * WORD, region.length * WORD);
        ok = pbd_redistribute(team, input, PBD_FETCH, region, piece.bytes) &&
             (!file || pbd_reading_run(&disk, append_piece, &piece, 0, 0, ctx));
    }
    free(piece.bytes);
    return ok;
}

/* Collective: the copy is whole on every host afterwards. */
static bool fill_copy(local_copy *copy, const pbd_task *task, pbd_context *ctx)
{
    const pbd_shared_file own =
        pbd_shared_describe(copy->folder < 0 ? copy->files[0].fd : copy->folder);
    copy->filled = own;
    if (!choose_copy(task->team, &copy->filled, ctx->err))
        return false;
    const bool fills = copy->filled.device == own.device && copy->filled.inode == own.inode;
    for (size_t f = 0; f < copy->count; f++)
        if (!fill_file(task->team, task->inputs[f], fills ? &copy->files[f] : NULL,
                       task->plan->spec->parse->sizes[f], ctx))
            return false;
    return pbd_team_agree(task->team);
}

static local_copy *make_copy(const pbd_task *task, pbd_context *ctx)
{
    local_copy *copy = pbd_new(1, sizeof *copy, ctx->err);
    if (!copy)
        return NULL;
    copy->token = task->plan->seed;
    copy->folder = -1;
    if (create_files(copy, task->plan->spec->parse, ctx->err) && fill_copy(copy, task, ctx))
        return copy;
    free_copy(copy);
    return NULL;
}

/* Collective: the copy that the job's first run has left, or a new one if any worker lacks that. */
static local_copy *take_copy(const pbd_task *task, pbd_context *ctx)
{
    local_copy *copy = task->parked->release == free_copy ? task->parked->data : NULL;
    if (copy && copy->token == task->plan->seed)
        *task->parked = (pbd_parked){0};
    else
        copy = NULL;
    int64_t is_lost = !copy;
    const bool ok = pbd_team_max(task->team, &is_lost, 1);
    if (ok && !is_lost)
        return copy;
    free_copy(copy);
    return ok ? make_copy(task, ctx) : NULL;
}

static bool load_copy(pbd_task *task, local_copy *copy, pbd_context *ctx)
{
    const pbd_plan *own_plan = task->plan;
    pbd_parked *own_place = task->parked;
    pbd_plan plan = *own_plan;
    load_request request;
    plan.spec = lend(&request, own_plan->spec, &copy->filled);
    plan.input_count = 0;
    task->plan = &plan;
    task->parked = &copy->parked;
    const bool ok = pbd_job_load.run(task, ctx);
    task->plan = own_plan;
    task->parked = own_place;
    return ok;
}

static bool run(pbd_task *task, pbd_context *ctx)
{
    local_copy *copy = take_copy(task, ctx);
    /* The copy stays until every worker has read it. */
    const bool ok = copy && load_copy(task, copy, ctx) && pbd_team_agree(task->team);
    if (ok && !task->plan->finding.len)
        pbd_park(task->parked, (pbd_parked){copy, free_copy});
    else
        free_copy(copy);
    return ok;
}

const pbd_job_kind pbd_job_parse = {
    .name = "parse", .kind = PBD__JOB__KIND_PARSE, .plan = plan, .run = run};
