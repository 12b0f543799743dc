/* Prints the man pages, in roff. */
#include "manual.h"

#include "formats/formats.h"

/* Each %s of `format` takes the next text, which roff then shows as it is. */
static void print(FILE *out, const char *format, const char *const *texts)
{
    for (; *format; format++) {
        if (*format != '%') {
            fputc(*format, out);
            continue;
        }
        format++;
        fputs("\\&", out);
        for (const char *c = *texts++; c && *c; c++) {
            const char *escape = *c == '\\'   ? "\\e"
                                 : *c == '-'  ? "\\-"
                                 : *c == '\'' ? "\\(aq"
                                 : *c == '^'  ? "\\(ha"
                                              : NULL;
            fputs(escape ? escape : (char[]){*c, '\0'}, out);
        }
    }
}

#define PRINT(out, format, ...) print(out, format, (const char *[]){__VA_ARGS__})

#define TITLE " 1 \"\" \"pbd " PBD_VERSION "\"\n.nh\n.ad l\n.SH NAME\n"

void pbd_print_overview_page(FILE *out)
{
    PRINT(out,
          ".TH PBDCTL" TITLE "pbdctl \\- compute on pbd's workers\n"
          ".SH SYNOPSIS\n.B pbdctl\n%s\n.SH DESCRIPTION\n%s\n%s\n.SH VERBS\n",
          pbd_usage, pbd_purpose, pbd_about_operands);
    for (const pbd_verb *const *verb = pbd_verbs; *verb; verb++)
        PRINT(out, ".TP\n\\fBpbdctl\\-%s\\fR(1)\n%s.\n", (*verb)->name, (*verb)->summary);
    PRINT(out, ".SH FILES\n%s\n", pbd_about_files);
    for (const pbd_format *const *format = pbd_formats; *format; format++)
        PRINT(out, ".TP\n\\fB%s\\fR\n%s.\n", (*format)->extension, (*format)->summary);
    fputs(
        ".SH EXIT STATUS\n"
        "0 when done, 1 for bad data or a failed job, 2 for wrong usage, and 3 if no daemon was "
        "reached.\n"
        ".SH ENVIRONMENT\n"
        ".TP\n.B PBD_HOME\nThe local daemon's directory; by default ~/.local/state/pbd.\n"
        ".TP\n.B PBD_URL\nThe daemon to use. If it is set, none is ever started.\n"
        ".TP\n.B PBD_TOKEN_FILE\nThe token, for a daemon reached over the network.\n"
        ".TP\n.B PBD_ISA\nbaseline, avx2 or avx512, and neon on Arm; read when the daemon starts.\n"
        ".SH SEE ALSO\nThe manual in share/doc/pbd of the installation.\n",
        out);
}

void pbd_print_verb_page(FILE *out, const pbd_verb *verb)
{
    fprintf(out, ".TH PBDCTL\\-%s" TITLE "pbdctl\\-%s", verb->name, verb->name);
    PRINT(out, " \\- %s\n.SH SYNOPSIS\n\\fBpbdctl %s\\fR %s [OPTION...]\n.SH OPTIONS\n",
          verb->summary, verb->name, verb->operands);
    for (int i = 0; pbd_verb_option(verb, i); i++) {
        const pbd_option *option = pbd_verb_option(verb, i);
        fputs(".TP\n", out);
        if (option->letter)
            fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
        PRINT(out, "\\fB\\-\\-%s\\fR \\fI%s\\fR\n%s\n", option->name, option->value, option->help);
    }
    PRINT(out,
          ".TP\n\\fB\\-h\\fR, \\fB\\-\\-help\\fR\nShow the options\n.SH EXAMPLE\n.EX\n%s\n.EE\n.SH "
          "SEE ALSO\n\\fBpbdctl\\fR(1)\n",
          verb->example);
}
