/* The job `load` reads a file on the workers. The front end never opens the file, so the job runs
 * twice: the first run opens it and describes the array, and the second, which is planned with that
 * shape, fills the result. The file stays open in between. */
#include "jobs/load/description.h"
#include "jobs/load/filling.h"
#include "sparse/lines.h"

#include <string.h>

static bool plan(pbd_plan *plan, pbd_error *err)
{
    const Pbd__Load *spec = plan->spec->load;
    if (!pbd_job_settings->data_dirs && !spec->inode)
        return pbd_fail(
            err, PBD_DENIED,
            "workers read files only inside data_dirs, which the daemon's settings do not have");
    if (*spec->path != '/' || strlen(spec->path) >= PATH_MAX)
        return pbd_fail(err, PBD_USAGE, "a file that the workers read needs an absolute path");
    plan->everyone = true;
    return plan->finding.len ? pbd_load_plan_results(plan, err)
                             : pbd_load_read_options(spec, &(pbd_read_options){0}, err);
}

static bool describe(pbd_task *task, pbd_context *ctx)
{
    pbd_team_file *file = pbd_team_file_open(task, ctx);
    /* The agreement leaves no worker with a file that another has failed to read. */
    if (file && pbd_load_describe(file, task, ctx) && pbd_team_agree(task->team)) {
        pbd_team_file_park(file, task);
        return true;
    }
    pbd_team_file_close(file);
    return false;
}

static bool has_part(const pbd_task *task)
{
    const pbd_part *part = task->results[0];
    const pbd_range own =
        task->sparse_results[0]
            ? pbd_lines_owned(task->team, &part->array, pbd_compressed_dim(&part->array),
                              pbd_team_member(task->team))
            : part->range;
    return own.begin < own.end;
}

static bool fill(pbd_task *task, pbd_context *ctx)
{
    const pbd_part *part = task->results[0], *notes = task->results[1];
    if (notes)
        memset(notes->data, false, (size_t)(notes->range.end - notes->range.begin));
    ctx->done = 0.5;
    pbd_team_file *file = pbd_team_file_resume(task, ctx);
    const bool ok =
        file &&
        (file->way != PBD_READ_BY_PART || !has_part(task) || pbd_team_file_join(file, ctx)) &&
        (!file->reader || pbd_load_check_reader(file, task, ctx->err)) &&
        (task->sparse_results[0] ? pbd_load_sparse(file, &part->array, task->sparse_results[0], ctx)
                                 : pbd_load_dense(file, part, ctx));
    pbd_team_file_close(file);
    return ok;
}

static bool run(pbd_task *task, pbd_context *ctx)
{
    return task->plan->finding.len ? fill(task, ctx) : describe(task, ctx);
}

static bool authorise(const Pbd__Job *spec, bool is_owner, pbd_error *err)
{
    return !spec->load->inode || is_owner ||
           pbd_fail(err, PBD_DENIED, "only the daemon's owner, on its host, may lend it a file");
}

const pbd_job_kind pbd_job_load = {
    .name = "load", .kind = PBD__JOB__KIND_LOAD, .authorise = authorise, .plan = plan, .run = run};
