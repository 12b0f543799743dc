/* Reads and checks --mode. */
#include "options/mode.h"

enum { MW, SPMD, DIST };
static const char *const modes[] = {[MW] = "mw", [SPMD] = "spmd", [DIST] = "dist", NULL};

const pbd_option pbd_mode_options[] = {
    {"mode", "mw|spmd|dist",
     .help = "mw moves files through pbdctl, spmd leaves them to the workers, dist takes an @name"},
    {0},
};

bool pbd_mode_check(const pbd_command *command, pbd_error *err)
{
    int mode = MW;
    if (!pbd_command_choice(command, "mode", modes, &mode, err))
        return false;
    for (int i = 0; mode == DIST && !command->verb->operand_sets && i < command->operand_count; i++)
        if (*command->operands[i] != '@')
            return pbd_fail(err, PBD_USAGE, "--mode dist takes an @name");
    return true;
}

bool pbd_mode_is_spmd(const pbd_command *command)
{
    int mode = MW;
    return pbd_command_choice(command, "mode", modes, &mode, &(pbd_error){0}) && mode == SPMD;
}
