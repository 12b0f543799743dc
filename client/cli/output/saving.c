/* Without --mode spmd, the workers are lent the temporary file of a large result. If that fails,
 * pbdctl writes the file after all, which either works or gives its own error. */
#include "output/saving.h"

#include "base/arithmetic.h"

#include <stdio.h>
#include <sys/resource.h>

static bool has_file_operand(const pbd_command *command)
{
    const bool takes_arrays = command->verb->kind && !command->verb->operand_sets;
    for (int i = 0; takes_arrays && i < command->operand_count; i++)
        if (*command->operands[i] != '@')
            return true;
    return false;
}

bool pbd_saving_choose(pbd_output_choice *output, pbd_error *err)
{
    pbd_command *command = output->command;
    pbd_client *client = pbd_command_client(command, err);
    if (!client)
        return false;
    output->by_workers =
        pbd_save_all(client, output->path, &(pbd_saved_arrays){0}, PBD_SAVE_IN_DATA_DIRS, err);
    if (output->by_workers || err->code != PBD_DENIED || !has_file_operand(command))
        return output->by_workers;
    /* The mode may be meant for a large input on the workers, whose small result is wanted here. */
    fprintf(stderr, "pbdctl: writing %s without the workers: %s\n", output->path, err->message);
    return pbd_writer_check_path(output->path, err);
}

/* It saves a copy, which shows only where all workers write their elements as they are. The user's
 * limit on the size of files would not bind them. */
static bool is_worth_lending(const pbd_output_choice *output, const pbd_dataset *const *results,
                             int count)
{
    enum { WORTH_A_JOB = 8 * PBD_MIB };
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes = pbd_plus(bytes, results[i]->bytes);
    struct rlimit limit;
    return output->path && bytes >= WORTH_A_JOB && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           limit.rlim_cur == RLIM_INFINITY &&
           pbd_writer_division(output->format, output->path, &results[0]->array).is_placed;
}

bool pbd_saving_try(const pbd_output_choice *output, const pbd_dataset *const *results,
                    const char *const *names, int count, bool *is_done, pbd_error *err)
{
    const pbd_write_options *layout = &output->layout;
    const pbd_saved_arrays arrays = {(size_t)count, results,      names,
                                     layout->lower, layout->diag, layout->upper};
    *is_done = false;
    if (!output->by_workers && !is_worth_lending(output, results, count))
        return true;
    *is_done = pbd_save_all(output->command->client, output->path, &arrays,
                            output->by_workers ? PBD_SAVE_IN_DATA_DIRS : PBD_SAVE_LENT, err);
    return *is_done ||
           (!output->by_workers && err->code != PBD_CANCELLED && err->code != PBD_UNREACHABLE);
}
