#include "comparison.h"
#include "distances.h"
#include "heat_map.h"
#include "input.h"
#include "output.h"
#include "pieces.h"
#include "verbs.h"

enum { LOWER = PBD_FORM_TRIPLES + 1 };

static bool choose_form(const pbd_command *command, pbd_output *output, pbd_form *form,
                        pbd_error *err)
{
    static const char *const forms[] = {[PBD_FORM_CONDENSED] = "condensed",
                                        [PBD_FORM_SQUARE] = "square",
                                        [PBD_FORM_TRIPLES] = "triples",
                                        [LOWER] = "lower",
                                        NULL};
    pbd_write_options *layout = &output->layout;
    bool two = command->operand_count == 2;
    layout->diag = pbd_command_option(command, "diag") != NULL;
    layout->upper = pbd_command_option(command, "upper") != NULL;
    bool lower = layout->diag || layout->upper;
    bool open = output->target.detach && output->text && !two && !lower &&
                !pbd_command_option(command, "form");
    int chosen = lower                            ? LOWER
                 : (output->text && !open) || two ? PBD_FORM_SQUARE
                                                  : PBD_FORM_CONDENSED;
    if (!pbd_command_choice(command, "form", forms, &chosen, err))
        return false;
    layout->lower = chosen == LOWER;
    *form = layout->lower ? PBD_FORM_SQUARE : (pbd_form)chosen;
    if (!layout->lower && (layout->diag || layout->upper))
        return pbd_fail(err, PBD_USAGE, "--diag and --upper go with --form lower");
    if (layout->lower && two)
        return pbd_fail(err, PBD_USAGE,
                        "--form lower prints the distances within one input as text: use square");
    output->target.note = pbd_distances_note(layout, open);
    return pbd_distances_check_layout(output, err);
}

static bool run(pbd_command *command, pbd_error *err)
{
    if (pbd_heat_map_wanted(command))
        return pbd_heat_map_draw(command, err);
    pbd_output output;
    pbd_form form;
    if (!pbd_output_choose(command, &output, err) || !choose_form(command, &output, &form, err))
        return false;
    pbd_compared compared;
    bool opened = pbd_compared_open(command, &compared, err);
    pbd_dist_options options = {compared.metric, compared.by_columns, .form = form};
    pbd_dataset *result =
        opened ? pbd_dist(compared.x, compared.y, &options, &output.target, err) : NULL;
    bool too_large = opened && !result && err->code == PBD_NO_MEMORY;
    bool written =
        too_large && output.path && pbd_distances_write_in_pieces(&output, &compared, options, err);
    if (too_large && !output.path) {
        pbd_error refusal = *err;
        pbd_error_set(err, refusal.code, "%s; with -o FILE, a result is computed in pieces",
                      refusal.message);
    }
    pbd_compared_close(&compared);
    return written || pbd_output_deliver(&output, result, err);
}

static const pbd_option options[] = {
    {"form", "square|lower|condensed|triples",
     "By default square in text, and condensed elsewhere; -o FILE.png draws a heat map", 0},
    {"diag", NULL, "Fill in the diagonal of the lower form", 0},
    {"upper", NULL, "Fill in the upper triangle of the lower form", 0},
    {0},
};

const pbd_verb pbd_verb_dist = {
    .name = "dist",
    .operands = "X [Y]",
    .summary = "Distances between the rows of X, or from those to the rows of Y",
    .example = "pbdctl dist counts.csv --method manhattan -o distances.npy",
    .fewest = 1,
    .most = 2,
    .options = {pbd_comparison_options, options, pbd_output_options, pbd_naming_options,
                pbd_input_options},
    .run = run,
};
