/* A finding is a few facts about the file, and then the array's description as a message. */
#include "jobs/load/description.h"

#include "base/memory.h"
#include "formats/text/utf8.h"
#include "proto/arrays.h"
#include "vector/vector.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The elements of the job's second result. Their labels are the notes that proto/expr.proto lists.
 */
enum { NOTES = 3 };

typedef struct {
    bool is_sparse;
    size_t notes_size;
    char notes[320];
} file_facts;

static file_facts facts_of(const pbd_reader *reader)
{
    file_facts facts = {.is_sparse = pbd_reader_is_sparse(reader)};
    facts.notes_size =
        1 + (size_t)snprintf(facts.notes, sizeof facts.notes, "%s%c%s%c%s",
                             pbd_reader_summary(reader), '\0',
                             pbd_reader_is_logical(reader) ? "logical" : "numbers", '\0',
                             pbd_reader_needs_aligning(reader) ? "open columns" : "fixed columns");
    pbd_mend_utf8(facts.notes);
    return facts;
}

static bool make_finding(pbd_team_file *file, pbd_task *task, pbd_array array, pbd_context *ctx)
{
    const file_facts facts = facts_of(file->reader);
    pbd_array_message room;
    const Pbd__Array *message = pbd_array_encode(&room, &array);
    const size_t size = sizeof facts + pbd__array__get_packed_size(message);
    uint8_t *bytes = pbd_new((int64_t)size, 1, ctx->err);
    if (!bytes)
        return false;
    memcpy(bytes, &facts, sizeof facts);
    pbd__array__pack(message, bytes + sizeof facts);
    const bool ok = pbd_task_found(task, bytes, size, ctx->err);
    free(bytes);
    return ok;
}

/* Collective: the first worker gets the labels of all shares' rows, for free(). */
static bool gather_labels(pbd_team_file *file, pbd_labels *all, pbd_context *ctx)
{
    const int members = pbd_team_size(file->team);
    const pbd_labels own = pbd_reader_array(file->reader)->dims[0].labels;
    int64_t *leaving = pbd_new(2 * (int64_t)members, sizeof *leaving, ctx->err);
    if (!leaving)
        return false;
    int64_t *arriving = leaving + members;
    leaving[0] = (int64_t)own.size;
    bool ok = pbd_team_alltoall(file->team, leaving, arriving);
    for (int m = 0; ok && m < members; m++)
        all->size += (size_t)arriving[m];
    ok = ok && pbd_reading_borrow(&file->reading, (int64_t)all->size, ctx) &&
         (all->text = pbd_new((int64_t)all->size + 1, 1, ctx->err)) &&
         pbd_team_alltoallv(file->team, (pbd_blocks){own.text, leaving},
                            (pbd_blocks){all->text, arriving}, 1);
    free(leaving);
    return ok;
}

bool pbd_load_describe(pbd_team_file *file, pbd_task *task, pbd_context *ctx)
{
    const bool is_divided = file->way == PBD_READ_BY_SHARE;
    pbd_labels rows = {0};
    bool ok = !is_divided || gather_labels(file, &rows, ctx);
    if (ok && pbd_team_member(task->team) == 0) {
        pbd_array array = *pbd_reader_array(file->reader);
        array.dims[0].labels = is_divided ? rows : array.dims[0].labels;
        /* The labels are copied into a message, into the finding and into the report. */
        ok = pbd_reading_borrow(&file->reading, 3 * pbd_array_label_bytes(&array), ctx) &&
             make_finding(file, task, array, ctx);
    }
    free(rows.text);
    return ok;
}

typedef struct {
    file_facts facts;
    Pbd__Array *array;
} file_description;

static void free_description(void *state)
{
    file_description *description = state;
    if (description->array)
        pbd__array__free_unpacked(description->array, NULL);
    free(description);
}

bool pbd_load_plan_results(pbd_plan *plan, pbd_error *err)
{
    file_description *found = plan->state = pbd_new(1, sizeof *found, err);
    if (!found)
        return false;
    plan->forget = free_description;
    file_facts *facts = memcpy(&found->facts, plan->finding.data, sizeof *facts);
    found->array = pbd__array__unpack(NULL, plan->finding.len - sizeof *facts,
                                      plan->finding.data + sizeof *facts);
    pbd_array *array = &plan->results[plan->result_count++];
    if (!pbd_array_decode(array, found->array, err))
        return false;
    plan->result_parts[0] = facts->is_sparse ? pbd_usual_parts(array, plan->workers) : 0;
    if (plan->spec->load->notes)
        plan->results[plan->result_count++] = (pbd_array){
            .type = PBD_BOOL, .ndim = 1, .dims = {{NOTES, {facts->notes, facts->notes_size}}}};
    return true;
}

bool pbd_load_check_reader(const pbd_team_file *file, const pbd_task *task, pbd_error *err)
{
    const pbd_array *array = pbd_reader_array(file->reader), *planned = &task->plan->results[0];
    return (array->type == planned->type &&
            strcmp(pbd_shape(array).text, pbd_shape(planned).text) == 0 &&
            (array->ndim < 2 || array->order == planned->order) &&
            pbd_reader_is_sparse(file->reader) == (task->sparse_results[0] != NULL)) ||
           pbd_team_file_differs(file, err);
}
