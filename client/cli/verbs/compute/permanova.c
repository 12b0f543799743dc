/* pbdctl permanova: a row for each term. An archive also gets F under each permutation. */
#include "base/memory.h"
#include "formats/detection.h"
#include "formats/table/variables.h"
#include "jobs/metric.h"
#include "permanova/formula.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const pbd_option options[] = {
    {"data", "FILE", "A table with a header, and a row for each sample",
     .required = "which is the table of samples"},
    {"terms", "FORMULA", "Columns of the data, as in 'site * sex + depth + factor(visit)'",
     .sets = "terms", .required = "which names the columns of the data to test"},
    {"test", "terms|margin|overall",
     "Each term after those before it, each after all others, or all at once (default: terms)",
     .sets = "test"},
    {"permutations", "N", "How many to draw (default: 999)", .takes = PBD_TAKES_INTEGER,
     .sets = "permutations"},
    {"strata", "COLUMN", "Samples change places only within the levels of this", .sets = "strata"},
    {"seed", "S", "For drawing the permutations (default: 0)", .takes = PBD_TAKES_INTEGER,
     .sets = "seed"},
    {"omit-missing", NULL, "Leave out the samples that lack a row of data, or a value",
     .sets = "omit_missing"},
    {"match", "labels|place",
     .help = "How samples find their rows (default: by the first column, if X has labels)"},
    {0},
};

/* The table is kept to the end, since a pipe can be read only once and a verb may start over. */
static const pbd_variable_table *read_table(const pbd_command *command, pbd_error *err)
{
    static pbd_variable_table table;
    const char *path = pbd_command_option(command, "data");
    if (table.values)
        return &table;
    pbd_source source;
    const bool ok = pbd_source_open(&source, path, 0, NULL, err) &&
                    pbd_source_as_text(&source, pbd_command_option(command, "encoding"), err) &&
                    pbd_variable_table_read(&table, &source, err);
    pbd_source_close(&source);
    if (ok)
        return &table;
    pbd_variable_table_free(&table);
    table = (pbd_variable_table){0};
    pbd_fail_in(strcmp(path, "-") == 0 ? "standard input" : path, err);
    return NULL;
}

/* The job has room for only a few options, and each column takes two. */
static bool name_variables(pbd_verb_job *job, const pbd_variable_table *table, int64_t first,
                           pbd_error *err)
{
    pbd_job_option *all =
        pbd_new((int64_t)job->option_count + 2 * table->columns, sizeof *all, err);
    if (!all)
        return false;
    memcpy(all, job->options, job->option_count * sizeof *all);
    free(job->options);
    job->options = all;
    for (int64_t c = first; c < table->columns; c++) {
        const pbd_table_variable *v = &table->variables[c];
        all[job->option_count++] = PBD_TEXT_OPTION("variables[].name", v->name);
        all[job->option_count++] = PBD_INTEGER_OPTION("variables.is_factor", v->names > 0);
    }
    return true;
}

static bool check_predictors(const pbd_model_formula *formula, const pbd_variable_table *table,
                             pbd_error *err)
{
    for (int i = 0; i < formula->predictor_count; i++) {
        const pbd_table_variable *v = &table->variables[formula->predictors[i].variable.first];
        if (v->names && v->numbers > v->names && !formula->predictors[i].is_converted &&
            pbd_model_formula_uses(formula, i))
            return pbd_fail(err, PBD_INVALID,
                            "the data's column \"%.80s\" holds mostly numbers, but \"%.80s\" in "
                            "line %" PRId64 ": mend that, or write NA there if it is missing. If "
                            "the values are groups, put factor() around the column in the terms",
                            v->name, v->cells.text + v->first_name, v->first_name_line);
    }
    return true;
}

/* A stray word among numbers would turn a slope into a factor, unnoticed. */
static bool check_terms(const pbd_command *command, const pbd_variable_table *table, int64_t first,
                        pbd_error *err)
{
    const char *strata = pbd_command_option(command, "strata");
    pbd_data_variable *all = pbd_new(table->columns, sizeof *all, err);
    if (!all)
        return false;
    for (int64_t c = 0; c < table->columns; c++)
        all[c] = (pbd_data_variable){table->variables[c].name, .first = c, .columns = 1};
    pbd_data_variables variables = {all + first, .count = table->columns - first};
    if (strata && *strata)
        variables.strata = pbd_data_variable_find(&variables, strata, strlen(strata), err);
    pbd_model_formula formula = {0};
    const bool ok =
        (!strata || !*strata || variables.strata || pbd_fail_at(err, "the strata")) &&
        pbd_model_formula_parse(&formula, pbd_command_option(command, "terms"), &variables, err) &&
        check_predictors(&formula, table, err);
    free(all);
    return ok;
}

static bool add_data(pbd_verb_job *job, const pbd_variable_table *table, bool by_label,
                     pbd_error *err)
{
    const int64_t first = by_label || table->names_rows;
    const pbd_text *labels = &table->variables[0].cells;
    pbd_array array = {PBD_F64, PBD_COLUMN_MAJOR, 2,
                       .dims = {{.length = table->rows}, {.length = table->columns - first}}};
    if (by_label && table->columns == 1)
        return pbd_fail(err, PBD_INVALID,
                        "X has labels, and the data has no column of them: add one, or give "
                        "--match place");
    if (by_label)
        array.dims[0].labels = (pbd_labels){labels->text, labels->size};
    pbd_dataset *data =
        check_terms(job->command, table, first, err) && name_variables(job, table, first, err)
            ? pbd_borrow(job->command->client, &array, table->values + first * table->rows, err)
            : NULL;
    if (!data)
        return false;
    /* It comes before any parameter of the metric. */
    for (size_t i = job->input_count++; i > 1; i--)
        job->inputs[i] = job->inputs[i - 1];
    job->inputs[1] = data;
    return true;
}

static bool perform(pbd_verb_job *job, pbd_error *err)
{
    enum { LABELS, PLACE, UNSAID };
    static const char *const matches[] = {[LABELS] = "labels", [PLACE] = "place", NULL};
    static const char *const tests[] = {"terms", "margin", "overall", NULL};
    const pbd_command *command = job->command;
    int match = UNSAID;
    if (!pbd_command_choice(command, "test", tests, &(int){0}, err) ||
        !pbd_command_choice(command, "match", matches, &match, err))
        return false;
    const pbd_variable_table *table = read_table(command, err);
    if (!table || !pbd_verb_job_open_inputs(job, err))
        return false;
    const bool is_labelled = pbd_points_of(command, &job->inputs[0]->array).labels.size;
    if (match == LABELS && !is_labelled)
        return pbd_fail(err, PBD_INVALID, "the samples of X have no labels to match");
    return add_data(job, table, is_labelled && match != PLACE, err) && pbd_verb_job_run(job, err) &&
           pbd_verb_job_deliver(job, err);
}

const pbd_verb pbd_verb_permanova = {
    .name = "permanova",
    .operands = "X",
    .summary = "How much of the distances between samples their data explains",
    .example = "pbdctl permanova counts.csv --method braycurtis --data sites.csv --terms "
               "'site + depth'",
    .options = {options, pbd_metric_option_list, PBD_JOB_OPTIONS},
    .run = pbd_job_verb_run,
    .kind = "permanova",
    .results = {"table", "permuted"},
    .perform = perform,
};
