/* pbdctl predict: the times of a collective, as CSV, JSON, a plot or a diagram of its tree. */
#include "formats/formats.h"
#include "options/integers.h"
#include "output/json.h"
#include "output/output.h"
#include "pictures/diagram.h"
#include "pictures/pictures.h"
#include "verbs/compute/model_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TREES = 16 };

/* As a line of CSV without its end, or as the members of a JSON object. */
static void print_case(FILE *to, const pbd_case *each, bool measured, bool json)
{
    static const char *const names[] = {"seconds", "measured", "error", "open_mpi"};
    const double times[] = {each->seconds, each->measured, each->error, each->open_mpi};
    fprintf(to, json ? "\"bytes\":%" PRId64 ",\"root\":%d,\"tree\":\"%s\"" : "%" PRId64 ",%d,%s",
            each->bytes, each->root, each->tree);
    for (int i = 0; i < (measured ? 4 : 1); i++) {
        fprintf(to, json ? ",\"%s\":" : ",", names[i]);
        pbd_document_number(to, times[i]);
    }
}

static void print_csv(FILE *to, const void *what)
{
    const pbd_forecast *forecast = what;
    bool measured = forecast->options->measure;
    fprintf(to, "bytes,root,tree,seconds%s\n", measured ? ",measured,error,open_mpi" : "");
    for (int64_t i = 0; i < forecast->prediction.case_count; i++) {
        print_case(to, &forecast->prediction.cases[i], measured, false);
        fputc('\n', to);
    }
}

static void print_json(FILE *to, const void *what)
{
    const pbd_forecast *forecast = what;
    bool sweep = forecast->prediction.case_count > 1;
    fputs(sweep ? "[" : "", to);
    for (int64_t i = 0; i < forecast->prediction.case_count; i++) {
        fputs(i ? ",{" : "{", to);
        print_case(to, &forecast->prediction.cases[i], forecast->options->measure, true);
        fputc('}', to);
    }
    fputs(sweep ? "]\n" : "\n", to);
}

/* A plot has no printer. */
static bool choose_printer(const pbd_command *command, const char *path, pbd_printer **print,
                           pbd_error *err)
{
    const char *extension = path && strrchr(path, '.') ? strrchr(path, '.') : "";
    extension = strchr(extension, '/') ? "" : extension;
    bool dot = pbd_command_option(command, "dot") || strcasecmp(extension, ".dot") == 0;
    bool json = pbd_command_option(command, "json") || strcasecmp(extension, ".json") == 0;
    bool plot = pbd_output_is_document(command, command->verb),
         csv = strcasecmp(extension, ".csv") == 0;
    if (dot + json + plot + csv > 1)
        return pbd_fail(err, PBD_USAGE, "--dot, --json and the name of the output must agree");
    if (path && (path[0] == '@' || (*extension && dot + json + plot + csv == 0)))
        return pbd_fail(err, PBD_USAGE,
                        "%s: predict writes a .csv, .json, .png, .pdf, .svg or .dot file", path);
    *print = dot ? pbd_draw_tree : json ? print_json : plot ? NULL : print_csv;
    return true;
}

static int compare_sizes(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

/* The options, and the memory that they point into. */
typedef struct {
    pbd_predict_options options;
    char tree_text[256];
    const char *trees[MOST_TREES];
    pbd_model_file file;
} predict_request;

static bool read_trees(const pbd_command *command, predict_request *self, pbd_error *err)
{
    const char *text = pbd_command_option(command, "tree");
    if (!text)
        return true;
    snprintf(self->tree_text, sizeof self->tree_text, "%s", text);
    self->options.trees = self->trees;
    for (char *rest = self->tree_text; rest;) {
        if (self->options.tree_count == MOST_TREES)
            return pbd_fail(err, PBD_USAGE, "--tree lists more trees than there are");
        self->trees[self->options.tree_count++] = strsep(&rest, ",");
    }
    return true;
}

static bool read_request(const pbd_command *command, predict_request *self, pbd_error *err)
{
    const char *root = pbd_command_option(command, "root");
    const char *model = pbd_command_option(command, "model");
    pbd_predict_options *options = &self->options;
    options->operation = command->operands[0];
    options->all_roots = root && strcmp(root, "all") == 0;
    options->order = pbd_command_option(command, "order");
    options->sends = pbd_command_option(command, "sends");
    options->measure = pbd_command_option(command, "measure") != NULL;
    options->model = model ? &self->file.model : NULL;
    if (!pbd_command_option(command, "bytes") == !pbd_command_option(command, "counts"))
        return pbd_fail(err, PBD_USAGE, "predict needs either --bytes or --counts");
    return pbd_command_integers(command, "bytes", &options->bytes, err) &&
           pbd_command_integers(command, "counts", &options->counts, err) &&
           pbd_command_integers(command, "parents", &options->parents, err) &&
           (options->all_roots || pbd_command_integers(command, "root", &options->roots, err)) &&
           read_trees(command, self, err) &&
           (!model || pbd_model_file_read(&self->file, model, err));
}

static bool run(pbd_command *command, pbd_error *err)
{
    const char *path = pbd_command_option(command, "output");
    pbd_printer *print = NULL;
    if (!choose_printer(command, path, &print, err))
        return false;
    predict_request self = {.options.explain = print == pbd_draw_tree};
    pbd_integers *bytes = &self.options.bytes;
    pbd_forecast forecast = {.options = &self.options};
    bool ok = pbd_writer_check_path(path, err) && read_request(command, &self, err) &&
              pbd_command_client(command, err);
    if (ok && !print && bytes->count > 1)
        qsort((void *)bytes->values, bytes->count, sizeof *bytes->values, compare_sizes);
    ok = ok && pbd_predict(command->client, &self.options, &forecast.prediction, err) &&
         (print ? pbd_document_write(path, print, &forecast, err)
                : pbd_draw_forecast(command, &forecast, err));
    pbd_prediction_free(&forecast.prediction);
    free((void *)bytes->values);
    free((void *)self.options.counts.values);
    free((void *)self.options.parents.values);
    free((void *)self.options.roots.values);
    pbd_model_file_free(&self.file);
    return ok;
}

static const pbd_option options[] = {
    {"bytes", "SIZES", .help = "The message, or each rank's block: 64K, or 1K,5K, or 1K..1M"},
    {"counts", "B0,B1,...|FILE", .help = "Each rank's block, for scatterv and gatherv"},
    {"model", "FILE", .help = "A model of the links (default: the daemon's own)"},
    {"tree", "NAMES",
     .help = "binomial (default), flat, chain, sorted, traff, bfs, dfs, sites, best or all"},
    {"parents", "P0,P1,...|FILE", .help = "Your own tree: each rank's parent, and -1 for the root"},
    {"root", "RANKS|all", .help = "The root (default: 0)"},
    {"order", "l2r|r2l", .help = "The order in which children are visited (default: l2r)"},
    {"sends", "blocking|overlapped", .help = "(default: as the model says, or else blocking)"},
    {"measure", NULL, .help = "Also run the tree on the workers, and Open MPI's own collective"},
    {"dot", NULL, .help = "Draw the tree, for Graphviz"},
    {"output", "FILE", "A .csv, .json or .dot file, or a plot in .png, .svg or .pdf",
     .letter = 'o'},
    {0},
};

const pbd_verb pbd_verb_predict = {
    .name = "predict",
    .operands = "bcast|reduce|scatter|gather|scatterv|gatherv",
    .summary = "How long a collective takes along a tree of ranks",
    .example = "pbdctl predict bcast --bytes 1K..1M --tree binomial,best --measure -o bcast.svg",
    .options = {options, pbd_json_options},
    .run = run,
    .documents = {PBD_PICTURE_EXTENSIONS},
};
