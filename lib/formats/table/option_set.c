/* Converts between pbd_read_options and the words of a command line. */
#include "formats/table/option_set.h"

#include "array/array.h"
#include "formats/text/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* In the order in which they are printed. */
// clang-format off
enum { ENCODING, SKIP, SEP, QUOTE, COMMENT, DECIMAL, HEADER, LABELS, LABEL_COLUMN, COLUMNS, ROWS,
       EMPTY_ROWS, NA, TYPE, INTEGERS };
static const char *const names[PBD_TABLE_OPTIONS] = {
    "encoding", "skip", "sep", "quote", "comment", "decimal", "header", "labels", "label-column",
    "columns", "rows", "empty-rows", "na", "type", "integers"};
// clang-format on

static const char *word_for(pbd_choice choice, const char *yes, const char *no)
{
    return choice == PBD_YES ? yes : choice == PBD_NO ? no : NULL;
}

static pbd_choice choice_of(const char *word, const char *yes)
{
    return !word ? PBD_DETECT : strcmp(word, yes) == 0 ? PBD_YES : PBD_NO;
}

pbd_option_set pbd_option_set_of(const pbd_read_options *options, pbd_option_texts *texts)
{
    *texts = (pbd_option_texts){.sep = {options->sep}, .decimal = {options->decimal}};
    snprintf(texts->skip, sizeof texts->skip, "%" PRId64, options->skip);
    return (pbd_option_set){{
        [ENCODING] = options->encoding,
        [SKIP] = options->skip ? texts->skip : NULL,
        [SEP] = options->sep ? texts->sep : NULL,
        [QUOTE] = word_for(options->quotes, "double", "none"),
        [COMMENT] = options->comment,
        [DECIMAL] = options->decimal ? texts->decimal : NULL,
        [HEADER] = word_for(options->header, "yes", "no"),
        [LABELS] = word_for(options->labels, "yes", "no"),
        [LABEL_COLUMN] = options->label_column,
        [COLUMNS] = options->columns,
        [ROWS] = options->rows,
        [EMPTY_ROWS] = word_for(options->empty_rows, "missing", "skip"),
        [NA] = options->na,
        [TYPE] = options->has_type ? pbd_type_name(options->type) : NULL,
        [INTEGERS] = options->rounds ? "round" : NULL,
    }};
}

pbd_read_options pbd_option_set_options(const pbd_option_set *set)
{
    const char *const *values = set->values;
    pbd_read_options options = {
        .encoding = values[ENCODING],
        .skip = values[SKIP] ? strtoll(values[SKIP], NULL, 10) : 0,
        .sep = *(values[SEP] ? values[SEP] : ""),
        .quotes = choice_of(values[QUOTE], "double"),
        .comment = values[COMMENT],
        .decimal = *(values[DECIMAL] ? values[DECIMAL] : ""),
        .header = choice_of(values[HEADER], "yes"),
        .labels = choice_of(values[LABELS], "yes"),
        .label_column = values[LABEL_COLUMN],
        .columns = values[COLUMNS],
        .rows = values[ROWS],
        .empty_rows = choice_of(values[EMPTY_ROWS], "missing"),
        .na = values[NA],
        .rounds = values[INTEGERS] != NULL,
    };
    options.has_type = values[TYPE] && pbd_type_parse(values[TYPE], &options.type, &(pbd_error){0});
    return options;
}

void pbd_option_set_change(pbd_option_set *set, char *offer)
{
    for (char *value; (value = strsep(&offer, "\t"));) {
        const char *name = strsep(&value, "=");
        for (int i = 0; value && i < PBD_TABLE_OPTIONS; i++)
            if (strcmp(name, names[i]) == 0)
                set->values[i] = *value ? value : NULL;
    }
}

static void print_word(const char *word, pbd_error *text)
{
    bool is_plain = *word != '\0';
    for (const char *c = word; *c; c++)
        is_plain &= isalnum((unsigned char)*c) || strchr("_-+.,:/", *c);
    pbd_error_append(text, is_plain ? " " : " '");
    for (; *word; word++)
        pbd_error_append(text, *word == '\'' ? "%c\\''" : "%c", *word);
    if (!is_plain)
        pbd_error_append(text, "'");
}

bool pbd_option_set_print(const pbd_option_set *set, pbd_error *text)
{
    for (int i = 0; i < PBD_TABLE_OPTIONS; i++) {
        const char *value = set->values[i];
        if (!value)
            continue;
        if (i == SEP)
            value = *value == '\t' ? "tab" : *value == ' ' ? "space" : value;
        if (!pbd_is_printable(pbd_cell_of(value)))
            return false;
        pbd_error_append(text, " --%s", names[i]);
        print_word(value, text);
    }
    return strlen(text->message) + 1 < sizeof text->message;
}
