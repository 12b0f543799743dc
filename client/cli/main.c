/* pbdctl: finds the verb, parses its command line, runs it as one piece of work that starts over if
 * the connection is lost, and turns its error into a message and an exit status. */
#include "base/arithmetic.h"
#include "base/nearest.h"
#include "formats/formats.h"
#include "input/read_options.h"
#include "options/mode.h"
#include "verbs/verbs.h"

#include <ctype.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void print_help(FILE *out)
{
    fprintf(out, "Usage: pbdctl %s\n%s\n\n", pbd_usage, pbd_purpose);
    for (const pbd_verb *const *verb = pbd_verbs; *verb; verb++)
        fprintf(out, "  %-12s%s\n", (*verb)->name, (*verb)->summary);
    fprintf(out, "\n%s\n", pbd_about_files);
    for (const pbd_format *const *format = pbd_formats; *format; format++)
        fprintf(out, "  %-12s%s\n", (*format)->extension, (*format)->summary);
    fprintf(out, "\n%s\npbdctl VERB --help shows a verb's options and an example.\n",
            pbd_about_operands);
}

static const pbd_verb *find_verb(const char *name, pbd_error *err)
{
    pbd_nearest search = {.typed = name};
    for (const pbd_verb *const *verb = pbd_verbs; *verb; verb++) {
        if (strcmp(name, (*verb)->name) == 0)
            return *verb;
        pbd_nearest_offer(&search, (*verb)->name);
    }
    if (search.best)
        pbd_error_set(err, PBD_USAGE, "unknown verb \"%s\": did you mean %s?", name, search.best);
    else
        pbd_error_set(err, PBD_USAGE, "unknown verb \"%s\": see pbdctl --help", name);
    return NULL;
}

static bool run(int argc, char **argv, pbd_error *err)
{
    bool help = strcmp(argv[0], "help") == 0 || strcmp(argv[0], "--help") == 0 ||
                strcmp(argv[0], "-h") == 0;
    if (help && argc > 1) {
        argv[0] = argv[1];
        argv[1] = "--help";
    } else if (help) {
        print_help(stdout);
        return true;
    } else if (strcmp(argv[0], "--version") == 0) {
        puts("pbdctl " PBD_VERSION);
        return true;
    }
    const pbd_verb *verb = find_verb(argv[0], err);
    pbd_command command = {0};
    bool ok = verb && pbd_command_parse(&command, verb, argc, argv, err) &&
              pbd_input_check(&command, err) && pbd_mode_check(&command, err);
    if (ok) {
        command.verbs = pbd_verbs;
        pbd_work_begin();
        do
            ok = verb->run(&command, err);
        while (pbd_work_repeats(ok, err));
    }
    pbd_command_free(&command);
    return ok;
}

enum { DONE, FAILED, WRONG_USAGE, NO_DAEMON };

int main(int argc, char **argv)
{
    /* A closed pipe ends pbdctl quietly, even under a parent that ignores the signal. */
    signal(SIGPIPE, SIG_DFL);
    /* Each chunk of a file takes the same buffers again, which need not be faulted in anew. */
    mallopt(M_MMAP_THRESHOLD, 4 * PBD_MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * PBD_MIB);
    pbd_error err;
    if (argc < 2) {
        print_help(stderr);
        return WRONG_USAGE;
    }
    if (run(argc - 1, argv + 1, &err) &&
        (fflush(stdout) == 0 || pbd_fail(&err, PBD_SYSTEM, "standard output: %m")))
        return DONE;
    /* A message may quote a file, which must not be able to steer the terminal. */
    for (char *c = err.message; *c; c++)
        if (iscntrl((unsigned char)*c) && *c != '\n')
            *c = '?';
    fprintf(stderr, "pbdctl: %s\n", err.message);
    return err.code == PBD_USAGE ? WRONG_USAGE : err.code == PBD_UNREACHABLE ? NO_DAEMON : FAILED;
}

#ifdef __SANITIZE_ADDRESS__
/* nng frees a closed socket on a thread of its own, which the end of the process may overtake.
 * cairo and its libraries keep their caches to the end. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) // NOLINT
{
    return "leak:libnng.so\nleak:libfontconfig.so\nleak:libcairo.so\nleak:libpixman-1.so";
}
#endif
