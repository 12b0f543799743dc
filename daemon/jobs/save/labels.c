/* For each axis of each input, the finding has the size of its labels and then their text. */
#include "jobs/save/labels.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

bool pbd_save_pass_labels(pbd_plan *plan, pbd_error *err)
{
    int64_t text = 0, axes = 0;
    for (int i = 0; i < plan->input_count; i++) {
        text += pbd_array_label_bytes(plan->inputs[i]);
        axes += PBD_AXES(plan->inputs[i]);
    }
    if (text == 0 || plan->finding.len)
        return true;
    uint8_t *finding = pbd_new(text + axes * (int64_t)sizeof(size_t), 1, err), *to = finding;
    if (!finding)
        return false;
    for (int i = 0; i < plan->input_count; i++)
        for (int axis = 0; axis < PBD_AXES(plan->inputs[i]); axis++) {
            const pbd_labels labels = PBD_AXIS(plan->inputs[i], axis)->labels;
            to = mempcpy(to, &labels.size, sizeof labels.size);
            to = labels.size ? mempcpy(to, labels.text, labels.size) : to;
        }
    bool ok = pbd_plan_found(plan, finding, (size_t)(to - finding), err);
    free(finding);
    return ok;
}

pbd_array pbd_save_labelled(const pbd_plan *plan, int input)
{
    pbd_array array = *plan->inputs[input];
    char *from = (char *)plan->finding.data;
    for (int i = 0; plan->finding.len && i <= input; i++)
        for (int axis = 0; axis < PBD_AXES(plan->inputs[i]); axis++) {
            pbd_labels labels = {.text = from + sizeof labels.size};
            memcpy(&labels.size, from, sizeof labels.size);
            from = labels.text + labels.size;
            if (i == input && labels.size)
                PBD_AXIS(&array, axis)->labels = labels;
        }
    return array;
}
