/* The reference counts are in an index by the address of the text. A text that is not there has one
 * holder. */
#include "front/memory/shared_labels.h"

#include "base/arithmetic.h"
#include "base/index.h"

#include <stdlib.h>

enum { WORTH_SHARING = 64 * PBD_KIB };

typedef struct {
    uint64_t address;
    size_t size;
    int64_t holders;
} shared_text;

static pbd_index texts;

/* A part of a text is not shared, as it would keep more memory than it is charged for. */
static shared_text *find(pbd_labels labels)
{
    shared_text *text = labels.size ? pbd_index_find(&texts, (uintptr_t)labels.text) : NULL;
    return text && text->size == labels.size ? text : NULL;
}

/* Without memory for the count, the next holder makes a copy. */
static void offer(pbd_labels labels)
{
    shared_text *text = labels.size >= WORTH_SHARING ? malloc(sizeof *text) : NULL;
    if (!text)
        return;
    *text = (shared_text){(uintptr_t)labels.text, labels.size, 1};
    if (!pbd_index_add(&texts, text, &(pbd_error){0}))
        free(text);
}

bool pbd_labels_share(pbd_array *copy, const pbd_array *array, pbd_error *err)
{
    const pbd_array given = *array;
    pbd_array unshared = given;
    for (int i = 0; i < PBD_AXES(&given); i++)
        if (find(PBD_AXIS(&given, i)->labels))
            PBD_AXIS(&unshared, i)->labels = (pbd_labels){0};
    if (!pbd_array_copy(copy, &unshared, err))
        return false;
    for (int i = 0; i < PBD_AXES(&given); i++) {
        const pbd_labels labels = PBD_AXIS(&given, i)->labels;
        shared_text *text = find(labels);
        if (text) {
            text->holders++;
            PBD_AXIS(copy, i)->labels = labels;
        } else {
            offer(PBD_AXIS(copy, i)->labels);
        }
    }
    return true;
}

void pbd_labels_let_go(pbd_array *array)
{
    for (int i = 0; i < PBD_AXES(array); i++) {
        pbd_labels *labels = &PBD_AXIS(array, i)->labels;
        shared_text *text = find(*labels);
        if (text && --text->holders > 0)
            *labels = (pbd_labels){0};
        else if (text)
            free(pbd_index_take(&texts, text->address));
    }
    pbd_array_free(array);
}
