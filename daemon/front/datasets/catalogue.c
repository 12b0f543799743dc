/* The names in memory, as a search tree. Their records on disk are written by transaction.c. */
#include "front/datasets/catalogue.h"

#include "base/nearest.h"
#include "front/datasets/recovery.h"
#include "proto/frame.h"
#include "store/records.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Comparing a mistyped name takes microseconds for each name, and programs ask for many that do not
 * exist. So a larger catalogue suggests none. */
enum { MOST_COMPARED = 2000 };

static void *names; /* a search tree of datasets, each of which starts with its name */
static int name_count;

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

pbd_front_dataset *pbd_catalogue_get(const char *name)
{
    pbd_front_dataset **node = tfind(name, &names, compare);
    return node ? *node : NULL;
}

bool pbd_catalogue_check(const Pbd__Target *target, pbd_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    const char *name = target->name;
    if (name[strspn(name, allowed)] || strlen(name) > PBD_LONGEST_NAME || strspn(name, ".-") > 0)
        return pbd_fail(err, PBD_USAGE,
                        "\"%.140s\" cannot name a dataset: use up to %d letters, digits, \"_\", "
                        "\".\" and \"-\", the first not \".\" or \"-\"",
                        name, PBD_LONGEST_NAME);
    const pbd_front_dataset *holder = pbd_catalogue_get(name);
    if (holder && holder->unrecorded && !target->replace)
        return pbd_fail(err, PBD_EXISTS, "%s", holder->fault);
    return target->replace || !holder ||
           pbd_fail(err, PBD_EXISTS, "a dataset named @%s exists: remove it, or ask to replace it",
                    name);
}

void pbd_catalogue_set(const char *name, pbd_front_dataset *dataset)
{
    pbd_front_dataset *former = pbd_catalogue_get(name);
    name_count += (dataset != NULL) - (former != NULL);
    if (dataset)
        snprintf(pbd_dataset_retain(dataset)->name, sizeof dataset->name, "%s", name);
    if (former) {
        tdelete(former, &names, compare);
        former->name[0] = '\0';
        pbd_dataset_release(former);
    }
    /* The name is on disk by now, so the way to be rid of this failure is to start again. */
    if (dataset && !tsearch(dataset, &names, compare))
        abort();
}

static void offer(pbd_front_dataset *dataset, void *search)
{
    pbd_nearest_offer(search, dataset->name);
}

pbd_front_dataset *pbd_catalogue_find(const char *name, pbd_error *err)
{
    pbd_front_dataset *dataset = pbd_catalogue_get(name);
    if (dataset)
        return dataset;
    pbd_nearest search = {.typed = name};
    if (name_count <= MOST_COMPARED)
        pbd_catalogue_each(offer, &search);
    if (pbd_catalogue_was_scratch(name))
        pbd_error_set(err, PBD_NOT_FOUND,
                      "@%s was a scratch dataset, and was lost when the daemon restarted", name);
    else if (search.best)
        pbd_error_set(err, PBD_NOT_FOUND, "no dataset is named @%s: did you mean @%s?", name,
                      search.best);
    else
        pbd_error_set(err, PBD_NOT_FOUND, "no dataset is named @%.140s", name);
    if (*pbd_recovery_warning())
        pbd_error_append(err, " (%s)", pbd_recovery_warning());
    return NULL;
}

static void release(void *dataset)
{
    pbd_dataset_release(dataset);
}

void pbd_catalogue_clear(void)
{
    tdestroy(names, release);
    names = NULL;
    name_count = 0;
}

typedef struct {
    void (*visit)(pbd_front_dataset *, void *);
    void *state;
} name_visitor;

/* twalk passes no state, and glibc 2.28 has no twalk_r. */
static name_visitor walk;

static void visit_node(const void *node, VISIT when, int depth)
{
    (void)depth;
    if (when == postorder || when == leaf)
        walk.visit(*(pbd_front_dataset *const *)node, walk.state);
}

void pbd_catalogue_each(void (*visit)(pbd_front_dataset *dataset, void *state), void *state)
{
    const name_visitor outer = walk;
    walk = (name_visitor){visit, state};
    twalk(names, visit_node);
    walk = outer;
}

bool pbd_catalogue_was_scratch(const char *name)
{
    Pbd__Name *record = pbd_records_get(name, &pbd__name__descriptor, &(pbd_error){0});
    bool scratch = record && !record->number;
    pbd_message_free(record);
    return scratch;
}
