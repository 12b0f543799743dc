/* What a verb and its options are, and one run of pbdctl: a verb, with its operands and options. */
#pragma once

#include "base/error.h"

#include <pbd.h>

/* What an option's value is. */
typedef enum {
    PBD_TAKES_TEXT,
    PBD_TAKES_NUMBER,
    PBD_TAKES_INTEGER,
    PBD_TAKES_ARRAY,       /* a file or an @name, which becomes an input of the verb's job */
    PBD_TAKES_BINDING,     /* NAME=VALUE, where the value is a constant, a file or an @name */
    PBD_TAKES_BOUND_ARRAY, /* a file, an @name, or the NAME of a binding to one */
} pbd_value_kind;

typedef struct {
    const char *name;
    /* What help calls its value, or its choices, as in "yes|no". NULL for a flag. */
    const char *value;
    const char *help;
    char letter;
    pbd_value_kind takes;

    /* For a verb that runs a job. All three are optional. */
    const char *sets;     /* the field of the job's message that gets the value, as "metric.p" */
    const char *to;       /* what a flag or an array sets that field to, if not "true" */
    const char *required; /* says what the option is, in the error that it is missing */
} pbd_option;

/* "-" for an option whose whole name is its letter, and otherwise "--". */
static inline const char *pbd_option_dashes(const pbd_option *option)
{
    return option->letter && !option->name[1] ? "-" : "--";
}

typedef struct pbd_command pbd_command;
struct pbd_verb_job;

enum { PBD_OPTION_LISTS = 12, PBD_MOST_DOCUMENTS = 8 };

typedef struct {
    const char *name;
    const char *operands; /* as help shows them, which also says how many: "X [Y]", "@name..." */
    const char *summary;
    const char *example;
    const pbd_option *options[PBD_OPTION_LISTS]; /* lists that end in a zeroed option */
    /* It is called again if the connection is lost, so it prints only after its last request. */
    bool (*run)(pbd_command *command, pbd_error *err);

    /* For a verb that runs a job: see jobs/job.h. All but the first are optional. */
    const char *kind;         /* as pbd_run_job takes it */
    const char *note;         /* kept with a detached job, to tell verbs of one kind apart */
    const char *operand_sets; /* the field that its one operand sets, in place of being an input */
    const char *results[PBD_MOST_RESULTS];     /* their names in an archive */
    const char *documents[PBD_MOST_DOCUMENTS]; /* extensions that `present` writes itself: ".png" */
    bool gives_tree;                           /* so a format that holds only trees may serve */
    /* Sets what its options alone do not, and completes the job. */
    bool (*perform)(struct pbd_verb_job *job, pbd_error *err);
    /* Writes the results. pbdctl wait calls it too, with its own command and no inputs, so it must
     * rely on the results, the output and the note alone. */
    bool (*present)(struct pbd_verb_job *job, pbd_error *err);
} pbd_verb;

/* Its options in turn, from 0; NULL after the last. */
const pbd_option *pbd_verb_option(const pbd_verb *verb, int index);

typedef struct {
    const pbd_option *option;
    const char *value; /* "" for a flag; of a binding, what follows the "=" */
    char *key;         /* the name of a binding; otherwise NULL */
    bool is_array;     /* the value is a file or an @name that the command reads */
} pbd_given_option;

struct pbd_command {
    const pbd_verb *verb;
    const pbd_verb *const *verbs; /* all that there are, ending in NULL */
    int operand_count;
    char **operands;
    int given_count;
    pbd_given_option *given; /* in the order of the command line */
    pbd_client *client;
};

/* `argv[0]` is the verb. Asked for help, it prints that and exits. */
bool pbd_command_parse(pbd_command *command, const pbd_verb *verb, int argc, char **argv,
                       pbd_error *err);
void pbd_command_free(pbd_command *command);

/* The last value given for an option, or NULL. */
const char *pbd_command_option(const pbd_command *command, const char *name);

/* The binding to an array that has this name, or else this value; or NULL. */
const pbd_given_option *pbd_command_binding(const pbd_command *command, const char *word);

/* These three leave `index` and `number` alone if the option is not given. `words` ends in NULL. */
bool pbd_command_choice(const pbd_command *command, const char *name, const char *const *words,
                        int *index, pbd_error *err);
bool pbd_command_number(const pbd_command *command, const char *name, double *number,
                        pbd_error *err);
bool pbd_command_integer(const pbd_command *command, const pbd_option *option, int64_t *number,
                         pbd_error *err);

/* Connects on first use, and starts the local daemon if need be. */
pbd_client *pbd_command_client(pbd_command *command, pbd_error *err);

/* The name in "@name". Anything else is wrong usage. */
const char *pbd_dataset_name(const char *operand, pbd_error *err);
