/* Where a result goes: standard output, a file, or a name on the workers. */
#pragma once

#include "formats/formats.h"
#include "options/command.h"

/* -o and --detach; -o alone, for a file; and --replace and --scratch. */
extern const pbd_option pbd_output_options[], pbd_file_output_options[], pbd_naming_options[];

typedef struct {
    pbd_command *command;
    const char *path;         /* NULL for standard output or a name */
    const pbd_format *format; /* NULL for a name, and for one of the verb's documents */
    bool text;                /* the format is a table */
    bool preview;             /* it goes to a terminal, and -o is not given */
    bool json;                /* --json is given */
    bool by_workers;          /* they write the file: --mode spmd */
    pbd_target target;        /* for the job */
    pbd_write_options layout;
} pbd_output_choice;

/* The target "@name", with --replace and --scratch. */
bool pbd_output_target(const pbd_command *command, const char *operand, pbd_target *target,
                       pbd_error *err);

/* Whether -o names a file with one of the extensions in the verb's `documents`. */
bool pbd_output_is_document(const pbd_command *command, const pbd_verb *verb);

/* For the results of `verb`. Call it first, so that a mistake is found before the work is done. */
bool pbd_output_choose(pbd_command *command, const pbd_verb *verb, pbd_output_choice *output,
                       pbd_error *err);

/* The stream into a pbd_writer. */
pbd_stream pbd_output_elements;

/* Whether these are bools of which some are NA. They are fetched to find out. */
bool pbd_output_has_missing(const pbd_dataset *values, bool *has_missing, pbd_error *err);

bool pbd_output_write(const pbd_output_choice *output, const pbd_dataset *result, pbd_error *err);

/* Writes several results into an archive, under these names. */
bool pbd_output_archive(const pbd_output_choice *output, pbd_dataset *const *results,
                        const char *const *names, int count, pbd_error *err);
