/* Reads and checks --storage and --parts. */
#include "options/storage.h"

#include "vector/partitioning.h"

const pbd_option pbd_storage_options[] = {
    {"storage", "KIND", .help = "auto, dense, hash or sorted"},
    {"parts", "N", .help = "The number of parts (default: one on each worker)"},
    {0},
};

bool pbd_storage_choose(const pbd_command *command, pbd_storage_choice *choice, pbd_error *err)
{
    static const char *const words[] = {[PBD_AUTO] = "auto",
                                        [PBD_DENSE] = "dense",
                                        [PBD_HASH] = "hash",
                                        [PBD_SORTED] = "sorted",
                                        NULL};
    bool has_parts = pbd_command_option(command, "parts") != NULL;
    int storage = PBD_AUTO;
    double parts = 0;
    if (!pbd_command_choice(command, "storage", words, &storage, err) ||
        !pbd_command_number(command, "parts", &parts, err))
        return false;
    if (has_parts && !(parts >= 1 && parts <= PBD_MAX_PARTS && parts == (int)parts))
        return pbd_fail(err, PBD_USAGE, "--parts must be a whole number from 1 to %d",
                        PBD_MAX_PARTS);
    *choice = (pbd_storage_choice){.given = has_parts || storage != PBD_AUTO,
                                   .plain = !has_parts && storage == PBD_DENSE,
                                   .storage = (pbd_storage)storage,
                                   .parts = (int)parts};
    return true;
}
