/* Each reader indexes its share of the text, and all then put together what they have found. */
#include "formats/table/shared_index.h"

#include "formats/table/ambiguity.h"

#include <stdlib.h>

typedef struct {
    pbd_row_index *index;
    const pbd_source *source;
    const pbd_table_layout *layout;
} share_indexer;

static bool index_share(void *arg, pbd_text_place *place, int64_t limit, pbd_error *err)
{
    const share_indexer *self = arg;
    pbd_row_index *index = self->index;
    free(index->blocks);
    free(index->found.labels.text);
    *index = (pbd_row_index){0};
    if (!pbd_index_rows(index, self->source, self->layout, place, limit, err))
        return false;
    /* The end of a row that runs past the limit has not been searched for them. */
    index->found.has_long_integers |= place->offset > limit && !self->layout->has_points;
    return true;
}

static void renumber(pbd_row_index *index, const pbd_text_division *division)
{
    const int64_t lines = division->shift.line;
    index->first_row = division->own.items;
    for (int64_t b = 0; b < index->block_count; b++) {
        index->blocks[b].line += lines;
        index->blocks[b].row += index->first_row;
    }
    index->found.last_line += lines;
    index->found.ambiguous_line += index->found.ambiguous_line ? lines : 0;
}

static bool merge_findings(pbd_row_index *index, const pbd_reader *reader, pbd_error *err)
{
    pbd_row_index *all = pbd_shares_gather(reader, index, sizeof *index, err);
    pbd_row_summary whole = {.labels = index->found.labels};
    bool ok = all != NULL;
    for (int s = 0; ok && s < pbd_share_count(reader); s++) {
        const pbd_row_summary *found = &all[s].found;
        if (all[s].rows) {
            ok = !whole.ambiguous_line || pbd_ask_about_empty_row(whole.ambiguous_line, err);
            pbd_row_summary_follow(&whole, found, all[s].rows);
        }
        whole.empty_rows += found->empty_rows;
        whole.has_long_integers |= found->has_long_integers;
        whole.ambiguous_line = whole.ambiguous_line ? whole.ambiguous_line : found->ambiguous_line;
    }
    index->found = whole;
    free(all);
    return ok;
}

bool pbd_index_table(pbd_row_index *index, pbd_reader *reader, const pbd_table_layout *layout,
                     int64_t *rows, pbd_error *err)
{
    share_indexer self = {index, &reader->source, layout};
    pbd_text_division division = {.start = {layout->offset, .line = layout->line},
                                  .newline = layout->dialect.newline,
                                  .most_items = INT64_MAX,
                                  .reads_twice = true,
                                  .work = index_share,
                                  .arg = &self};
    if (!pbd_read_share(reader, &division, err))
        return false;
    *rows = division.end.items;
    renumber(index, &division);
    return merge_findings(index, reader, err) &&
           (!index->found.ambiguous_line || pbd_share_index(reader) > 0 ||
            pbd_check_empty_end(&reader->source, layout, index->found.ambiguous_line, err));
}
