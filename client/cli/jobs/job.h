/* What all verbs that run a job share. Such a verb describes itself in its pbd_verb, and has
 * pbd_job_verb_run as its `run`. verbs/compute/radius.c is the shortest example.
 *
 * The stages are: check the options, and set the fields that they name; choose the output; open the
 * inputs; run the job; deliver its results. */
#pragma once

#include "input/input.h"
#include "options/mode.h"
#include "output/json.h"
#include "output/output.h"

/* --explain */
extern const pbd_option pbd_strategy_options[];

/* The last lists of a verb's `options`. */
#define PBD_JOB_OPTIONS                                                                            \
    pbd_output_options, pbd_naming_options, pbd_json_options, pbd_mode_options, pbd_input_options

typedef struct pbd_verb_job {
    pbd_command *command;
    pbd_output_choice output;
    const char *kind; /* at first the verb's */
    size_t option_count, input_count;
    pbd_job_option *options;
    pbd_dataset **inputs;
    pbd_job_results results;
    char strategies[256]; /* of all runs so far, each between commas */
} pbd_verb_job;

bool pbd_job_verb_run(pbd_command *command, pbd_error *err);

/* ---- For a verb's `perform` */

/* What the option points to must last until the job has run. */
void pbd_verb_job_set(pbd_verb_job *job, pbd_job_option option);

/* The next three in turn, which is all that a verb without `perform` does. */
bool pbd_verb_job_complete(pbd_verb_job *job, pbd_error *err);

/* The job's inputs are its operands, then the arrays of --arg and --at, and then those of its other
 * options, in the order in which the verb lists them. */
bool pbd_verb_job_open_inputs(pbd_verb_job *job, pbd_error *err);

/* It may be called again, and then replaces the results. */
bool pbd_verb_job_run(pbd_verb_job *job, pbd_error *err);

/* Prints the id of a detached job, leaves a named result where it is, and presents any other. */
bool pbd_verb_job_deliver(pbd_verb_job *job, pbd_error *err);

/* ---- Presenting results, which pbdctl wait does too */

/* Calls the verb's `present`, or if it has none, pbd_verb_job_write. */
bool pbd_verb_job_present(pbd_verb_job *job, const pbd_verb *verb, pbd_error *err);

/* For a result that stays on the workers, or none: prints only the object that --json asks for. */
bool pbd_verb_job_describe(const pbd_verb_job *job);

/* To an archive, all results that have `names`, which end in NULL. Otherwise the first result. */
bool pbd_verb_job_write(const pbd_verb_job *job, const char *const *names, pbd_error *err);
