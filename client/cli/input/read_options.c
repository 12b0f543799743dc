/* Lists the options for reading files, and turns their values into a pbd_read_options. */
#include "input/read_options.h"

#include "array/elements.h"
#include "terminal/progress.h"

#include <string.h>
#include <unistd.h>

const pbd_option pbd_input_options[] = {
    {"type", "f64|f32|i64|i32|bool", .help = "The type to read files as"},
    {"integers", "exact|round",
     .help = "Whether a float type may round an integer (default: exact)"},
    {"header", "yes|no", .help = "Whether the first row names the columns"},
    {"labels", "yes|no", .help = "Whether the first column names the rows"},
    {"label-column", "COLUMN", .help = "The name or number of the column that names the rows"},
    {"na", "TEXT", .help = "More texts for a missing value, as in '?,-999'"},
    {"rows", "RANGE", .help = "The rows of a table to read, as in 2-100"},
    {"empty-rows", "missing|skip", .help = "What a row of empty cells is"},
    {"columns", "LIST", .help = "The columns to read, as in a,b,3-5"},
    {"sep", "CHAR", .help = "The separator of fields: a character, tab or space"},
    {"decimal", "CHAR", .help = "The decimal mark: . or ,"},
    {"quote", "double|none", .help = "Whether double quotes enclose cells"},
    {"comment", "TEXT", .help = "What comment lines start with, or none"},
    {"skip", "LINES", .help = "Lines to pass over at the top of text"},
    {"encoding", "NAME", .help = "The encoding of text that is not UTF-8"},
    {"member", "NAME", .help = "The array to read from an .npz that holds several"},
    {0},
};

bool pbd_input_check(const pbd_command *command, pbd_error *err)
{
    const char *idle = NULL;
    bool has_file = false;
    for (int i = 0; i < command->given_count; i++) {
        const pbd_given_option *given = &command->given[i];
        for (const pbd_option *option = pbd_input_options; option->name; option++)
            if (option == given->option)
                idle = option->name;
        has_file |= given->is_array && *given->value != '@' &&
                    (strcmp(given->value, "-") == 0 || access(given->value, F_OK) == 0);
    }
    for (int i = 0; i < command->operand_count; i++)
        has_file |= *command->operands[i] != '@' && !command->verb->operand_sets;
    return !idle || has_file ||
           pbd_fail(err, PBD_USAGE,
                    "--%s says how to read a file, and this command reads none: for a dataset, "
                    "give it to put",
                    idle);
}

static bool read_character(const pbd_command *command, const char *name, char *character,
                           pbd_error *err)
{
    const char *value = pbd_command_option(command, name);
    if (!value)
        return true;
    if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0)
        value = "\t";
    else if (strcmp(value, "space") == 0)
        value = " ";
    *character = value[0];
    return strlen(value) == 1 ||
           pbd_fail(err, PBD_USAGE, "--%s must be one character, not \"%s\"", name, value);
}

static bool read_answer(const pbd_command *command, const char *name, const char *const *answers,
                        pbd_choice *choice, pbd_error *err)
{
    int index = PBD_DETECT;
    bool ok = pbd_command_choice(command, name, answers, &index, err);
    *choice = (pbd_choice)index;
    return ok;
}

static bool read_skip(const pbd_command *command, int64_t *lines, pbd_error *err)
{
    double number = 0;
    if (!pbd_command_number(command, "skip", &number, err))
        return false;
    return (pbd_convert(lines, PBD_I64, &number, PBD_F64, 1) && *lines >= 0) ||
           pbd_fail(err, PBD_USAGE, "--skip must be a count of lines, not %g", number);
}

static bool show_progress(pbd_read_watcher *self, double done, pbd_error *err)
{
    (void)self, (void)err;
    pbd_progress_bar_reading(done);
    return true;
}

bool pbd_input_is_precomputed(const pbd_command *command)
{
    const char *method = pbd_command_option(command, "method");
    return method && strcmp(method, "precomputed") == 0;
}

bool pbd_input_read_options(const pbd_command *command, pbd_read_options *options, pbd_error *err)
{
    const char *type = pbd_command_option(command, "type");
    static const char *const answers[] = {
        [PBD_DETECT] = "auto", [PBD_YES] = "yes", [PBD_NO] = "no", NULL};
    static const char *const empty_rows[] = {
        [PBD_DETECT] = "auto", [PBD_YES] = "missing", [PBD_NO] = "skip", NULL};
    static const char *const quotes[] = {
        [PBD_DETECT] = "auto", [PBD_YES] = "double", [PBD_NO] = "none", NULL};
    static const char *const integers[] = {"exact", "round", NULL};
    static pbd_read_watcher watcher = {.advance = show_progress};
    int rounds = 0;
    if (!pbd_command_choice(command, "integers", integers, &rounds, err))
        return false;
    *options = (pbd_read_options){.member = pbd_command_option(command, "member"),
                                  .comment = pbd_command_option(command, "comment"),
                                  .rounds = rounds,
                                  .distances = pbd_input_is_precomputed(command),
                                  .watcher = &watcher,
                                  .columns = pbd_command_option(command, "columns"),
                                  .rows = pbd_command_option(command, "rows"),
                                  .label_column = pbd_command_option(command, "label-column"),
                                  .na = pbd_command_option(command, "na"),
                                  .encoding = pbd_command_option(command, "encoding"),
                                  .has_type = type != NULL};
    return (!type || pbd_type_parse(type, &options->type, err)) &&
           read_answer(command, "header", answers, &options->header, err) &&
           read_answer(command, "labels", answers, &options->labels, err) &&
           read_answer(command, "empty-rows", empty_rows, &options->empty_rows, err) &&
           read_answer(command, "quote", quotes, &options->quotes, err) &&
           read_character(command, "sep", &options->sep, err) &&
           read_character(command, "decimal", &options->decimal, err) &&
           read_skip(command, &options->skip, err);
}
