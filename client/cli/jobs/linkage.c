/* A misspelt linkage is refused before any input is read. */
#include "jobs/linkage.h"

bool pbd_linkage_check(const pbd_command *command, pbd_error *err)
{
    static const char *const linkages[] = {"complete", "average",  "single", "ward",
                                           "weighted", "centroid", "median", NULL};
    return pbd_command_choice(command, "linkage", linkages, &(int){0}, err);
}
