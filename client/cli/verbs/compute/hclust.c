/* pbdctl hclust: a tree of merges, or the clusters of a cut through one. */
#include "base/arithmetic.h"
#include "jobs/linkage.h"
#include "jobs/metric.h"
#include "pictures/pictures.h"

static bool present(pbd_verb_job *job, pbd_error *err)
{
    const bool is_tree = job->results.datasets[0]->array.content == PBD_TREE;
    if (!job->output.format)
        return is_tree ? pbd_draw_dendrogram(job->command, job->results.datasets[0], err)
                       : pbd_fail(err, PBD_USAGE,
                                  "a dendrogram needs a tree, and the job gave clusters");
    return pbd_verb_job_write(job, (const char *[]){is_tree ? "tree" : "clusters", NULL}, err);
}

static bool check_cut(const pbd_verb_job *job, pbd_error *err)
{
    const bool by_count = pbd_command_option(job->command, "k") != NULL;
    const bool by_height = pbd_command_option(job->command, "height") != NULL;
    if (by_count && by_height)
        return pbd_fail(err, PBD_USAGE, "give -k or --height, and not both");
    if ((by_count || by_height) && pbd_output_is_document(job->command, job->command->verb))
        return pbd_fail(
            err, PBD_USAGE,
            "a dendrogram shows the whole tree: leave out %s, and mark clusters with --colour",
            by_count ? "-k" : "--height");
    return !(by_count || by_height) || !job->output.format || !job->output.format->is_tree ||
           pbd_fail(err, PBD_USAGE, "%s holds the whole tree: leave out %s",
                    job->output.format->name, by_count ? "-k" : "--height");
}

static bool check_input(const pbd_verb_job *job, pbd_error *err)
{
    static const char *const making[] = {"linkage", "method", "by"};
    for (size_t i = 0; job->inputs[0]->array.content == PBD_TREE && i < PBD_COUNT(making); i++)
        if (pbd_command_option(job->command, making[i]))
            return pbd_fail(err, PBD_USAGE, "%s is a tree already: leave out --%s",
                            job->command->operands[0], making[i]);
    return true;
}

static bool perform(pbd_verb_job *job, pbd_error *err)
{
    if (!pbd_linkage_check(job->command, err) || !check_cut(job, err) ||
        !pbd_verb_job_open_inputs(job, err) || !check_input(job, err))
        return false;
    if (job->inputs[0]->array.content == PBD_TREE &&
        pbd_output_is_document(job->command, job->command->verb))
        return pbd_draw_dendrogram(job->command, job->inputs[0], err);
    return pbd_verb_job_run(job, err) && pbd_verb_job_deliver(job, err);
}

static bool run(pbd_command *command, pbd_error *err)
{
    return pbd_colour_check(command, err) && pbd_job_verb_run(command, err);
}

static const pbd_option options[] = {
    {"linkage", "complete|average|single|ward|weighted|centroid|median",
     "The distance between two clusters (default: complete)", .sets = "linkage"},
    {"k", "K", "Cut the tree into so many clusters; X may then be a kept tree", .letter = 'k',
     .takes = PBD_TAKES_INTEGER, .sets = "k"},
    {"height", "H", "Cut the tree at this height instead", .takes = PBD_TAKES_NUMBER,
     .sets = "height"},
    {0},
};

const pbd_verb pbd_verb_hclust = {
    .name = "hclust",
    .operands = "X",
    .summary = "The tree of hierarchical clustering, or the clusters of a cut",
    .example = "pbdctl hclust counts.csv --linkage average --method braycurtis -o tree.nwk",
    .options = {options, pbd_colour_options, pbd_metric_option_list, pbd_strategy_options,
                PBD_JOB_OPTIONS},
    .run = run,
    .kind = "hclust",
    .documents = {PBD_PICTURE_EXTENSIONS},
    .gives_tree = true,
    .perform = perform,
    .present = present,
};
