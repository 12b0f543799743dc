/* The table of verbs, and the sentences that describe pbdctl as a whole. */
#include "verbs/verbs.h"

#define ADDRESS(name) &pbd_verb_##name,
const pbd_verb *const pbd_verbs[] = {PBD_VERBS(ADDRESS) NULL};

const char pbd_usage[] = "VERB [OPERAND...] [OPTION...]";
const char pbd_purpose[] = "Computes on pbd's workers, and starts them on first use.";
const char pbd_about_operands[] =
    "An operand is a file, - for standard input, or @name for a dataset on the workers.";
const char pbd_about_files[] =
    "The extension of -o FILE chooses its format, and .gz after it packs the file.";
