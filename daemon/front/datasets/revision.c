/* The labels of the rows get spare room when they are copied for an append, so that a series of
 * appends copies them a bounded number of times. */
#include "front/datasets/revision.h"

#include "base/memory.h"
#include "front/memory/shared_labels.h"

#include <stdlib.h>
#include <string.h>

static bool relabels(const pbd_front_dataset *dataset, const pbd_array *array)
{
    bool differ = array->ndim != dataset->array.ndim && pbd_array_label_bytes(array) > 0;
    for (int i = 0; array->ndim == dataset->array.ndim && i < PBD_AXES(array); i++) {
        const pbd_labels new = PBD_AXIS(array, i)->labels,
                         old = PBD_AXIS(&dataset->array, i)->labels;
        differ |= new.size != old.size || (new.size > 0 && new.text != old.text);
    }
    return differ;
}

static bool needs_copy(const pbd_front_dataset *dataset, const pbd_revision *revision)
{
    const size_t more = revision->appended.size;
    return relabels(dataset, &revision->array) ||
           (more > 0 &&
            (dataset->spilled || revision->array.dims[0].labels.size + more > dataset->label_room));
}

int64_t pbd_revision_demand(const pbd_front_dataset *dataset, const pbd_revision *revision)
{
    const int64_t more = (int64_t)revision->appended.size, all = pbd_revision_label_bytes(revision);
    const bool copies = needs_copy(dataset, revision);
    const int64_t written =
        copies || (more > 0 && !pbd_dataset_extends_labels(dataset)) ? all : more;
    return (copies ? all : more) + (dataset->contents ? written : 0);
}

static bool copy_labels(pbd_next_description *next, size_t more, pbd_error *err)
{
    pbd_array others = next->array;
    const pbd_labels rows = others.dims[0].labels;
    if (more > 0)
        others.dims[0].labels = (pbd_labels){0};
    if (!(next->owns_labels = pbd_labels_share(&next->array, &others, err)))
        return false;
    next->label_room = more > 0 ? (rows.size + more) / 2 * 3 + 1 : 0;
    if (more == 0)
        return true;
    char *text = pbd_new((int64_t)next->label_room, 1, err);
    if (text && rows.size > 0)
        memcpy(text, rows.text, rows.size);
    next->array.dims[0].labels = (pbd_labels){text, rows.size};
    return text != NULL;
}

bool pbd_revision_begin(pbd_front_dataset *dataset, const pbd_revision *revision, pbd_error *err)
{
    const pbd_labels more = revision->appended;
    pbd_next_description *next = dataset->next = pbd_new(1, sizeof *next, err);
    if (!next)
        return false;
    *next = (pbd_next_description){.array = revision->array,
                                   .reshapes = pbd_revision_reshapes(revision, &dataset->array),
                                   .relabels = relabels(dataset, &revision->array),
                                   .label_room = dataset->label_room};
    if (needs_copy(dataset, revision) && !copy_labels(next, more.size, err)) {
        pbd_revision_end(dataset);
        return false;
    }
    if (more.size > 0) {
        pbd_labels *rows = &next->array.dims[0].labels;
        next->appended =
            (pbd_labels){memcpy(rows->text + rows->size, more.text, more.size), more.size};
        rows->size += more.size;
    }
    return true;
}

void pbd_revision_apply(pbd_front_dataset *dataset)
{
    pbd_next_description *next = dataset->next;
    if (next->owns_labels)
        pbd_dataset_retire_labels(dataset);
    pbd_dataset_redescribe(dataset, &next->array, next->reshapes);
    dataset->label_room = next->label_room;
    next->owns_labels = false;
    pbd_revision_end(dataset);
}

void pbd_revision_end(pbd_front_dataset *dataset)
{
    if (dataset->next && dataset->next->owns_labels)
        pbd_labels_let_go(&dataset->next->array);
    free(dataset->next);
    dataset->next = NULL;
}

bool pbd_revision_refuse(const pbd_front_dataset *dataset, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID,
                    "%s%s has changed its shape since this handle was opened: open it again",
                    *dataset->name ? "@" : "the dataset", dataset->name);
}
