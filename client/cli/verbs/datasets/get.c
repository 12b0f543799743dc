/* pbdctl get: writes a dataset out, whole or at some keys. */
#include "input/input.h"
#include "options/mode.h"
#include "output/json.h"
#include "output/output.h"

/* Releases the dataset, and gives its values at the keys that the operand holds. */
static pbd_dataset *at_keys(pbd_command *command, pbd_dataset *dataset, const char *operand,
                            pbd_error *err)
{
    pbd_dataset *keys =
        *operand == '@' ? pbd_input_open(command, operand, err)
                        : pbd_input_keys(command, operand, pbd_array_count(&dataset->array), err);
    pbd_dataset *values =
        keys ? pbd_lookup(dataset, keys, &(pbd_target){.fetch = true}, err) : NULL;
    pbd_release(keys);
    pbd_release(dataset);
    return values;
}

static bool run(pbd_command *command, pbd_error *err)
{
    pbd_output_choice output;
    if (!pbd_dataset_name(command->operands[0], err) ||
        !pbd_output_choose(command, command->verb, &output, err))
        return false;
    if (output.target.name)
        return pbd_fail(err, PBD_USAGE, "get writes to a file, and @%s is a dataset",
                        output.target.name);
    const char *keys = pbd_command_option(command, "keys");
    pbd_dataset *dataset = pbd_input_open(command, command->operands[0], err);
    if (dataset && keys)
        dataset = at_keys(command, dataset, keys, err);
    bool ok = dataset && pbd_output_write(&output, dataset, err);
    pbd_release(dataset);
    return ok;
}

static const pbd_option options[] = {
    {"keys", "FILE", .help = "Only the values at these keys: from 1 in text, from 0 in .npy"},
    {0},
};

const pbd_verb pbd_verb_get = {
    .name = "get",
    .operands = "@name",
    .summary = "Write a dataset out",
    .example = "pbdctl get @counts -o counts.npy",
    .options = {pbd_file_output_options, options, pbd_mode_options, pbd_json_options},
    .run = run,
};
