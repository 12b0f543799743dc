/* The division is speculative. Each process assumes that the first line in its range starts a
 * record, and all then compare where they began and ended. One that began inside a quoted cell, or
 * that failed, reads again from where the one before it ended. */
#include "formats/api/shares.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

int pbd_share_count(const pbd_reader *reader)
{
    return reader->peers ? reader->peers->count : 1;
}

int pbd_share_index(const pbd_reader *reader)
{
    return reader->peers ? reader->peers->index : 0;
}

void *pbd_shares_gather(const pbd_reader *reader, const void *mine, size_t size, pbd_error *err)
{
    pbd_read_peers *peers = reader->peers;
    void *all = pbd_new(pbd_share_count(reader), size, err);
    if (all && !peers)
        return memcpy(all, mine, size);
    if (all && peers->gather(peers, mine, all, size, err))
        return all;
    free(all);
    return NULL;
}

bool pbd_shares_any(const pbd_reader *reader, bool is_so)
{
    if (!reader->peers)
        return is_so;
    bool *all = pbd_shares_gather(reader, &is_so, sizeof is_so, &(pbd_error){0});
    const bool any = !all || memchr(all, true, (size_t)pbd_share_count(reader));
    free(all);
    return any;
}

bool pbd_always_divides(const pbd_source *source, const pbd_read_options *options)
{
    (void)source, (void)options;
    return true;
}

/* Where the first line starts in the range of process `index`, or after it. */
static bool find_border(const pbd_reader *reader, const pbd_text_division *division, int index,
                        int64_t *border, pbd_error *err)
{
    const pbd_source *source = &reader->source;
    const int64_t first = division->start.offset;
    char piece[4 * PBD_KIB];
    *border = first + pbd_share(source->size - first, pbd_share_count(reader), index);
    while (*border > first && *border < source->size) {
        const int64_t size = pbd_min(sizeof piece, source->size - *border);
        if (!pbd_source_read(source, *border - 1, piece, size, err))
            return false;
        const char *end = memchr(piece, division->newline, (size_t)size);
        *border += end ? end - piece : size;
        if (end)
            break;
    }
    return true;
}

typedef struct {
    pbd_text_place from, to;
    bool is_certain, has_failed;
} share_attempt;

static void attempt(const pbd_text_division *division, pbd_text_place from, int64_t limit,
                    share_attempt *made, pbd_error *err)
{
    *made = (share_attempt){from, from, .is_certain = true};
    made->has_failed = !division->work(division->arg, &made->to, pbd_max(limit, from.offset), err);
}

static void guess(const pbd_text_division *division, int64_t offset, int64_t limit,
                  share_attempt *made)
{
    attempt(division, (pbd_text_place){offset, .line = 1}, limit, made, &(pbd_error){0});
    made->is_certain = false;
}

/* Follows the attempts for as long as each continues the one before, and returns how many do. */
static int follow(const pbd_reader *reader, pbd_text_division *division, const share_attempt *all)
{
    pbd_text_place *at = &division->end;
    *at = division->start;
    for (int index = 0; index < pbd_share_count(reader); index++) {
        const pbd_text_place from = all[index].from, to = all[index].to;
        if (all[index].has_failed || from.offset != at->offset ||
            to.items - from.items > division->most_items - at->items)
            return index;
        if (index == pbd_share_index(reader)) {
            division->own = *at;
            division->shift = (pbd_text_place){0, at->line - from.line, at->items - from.items};
        }
        *at = (pbd_text_place){to.offset, at->line + to.line - from.line,
                               at->items + to.items - from.items};
    }
    return pbd_share_count(reader);
}

/* All fail with the error of one, so that they can try something else together. */
static bool fail_as(const pbd_reader *reader, int index, pbd_error *err)
{
    const pbd_error own = *err;
    pbd_error *all = pbd_shares_gather(reader, &own, sizeof own, err);
    if (all)
        *err = all[index];
    free(all);
    return false;
}

static bool settle(const pbd_reader *reader, pbd_text_division *division, int64_t limit,
                   share_attempt *mine, pbd_error *err)
{
    const int me = pbd_share_index(reader);
    for (;;) {
        share_attempt *all = pbd_shares_gather(reader, mine, sizeof *mine, err);
        if (!all)
            return false;
        const int settled = follow(reader, division, all);
        const bool is_done = settled == pbd_share_count(reader);
        const bool has_error = !is_done && all[settled].is_certain;
        const share_attempt before = all[pbd_max(me - 1, 0)];
        free(all);
        if (is_done || has_error)
            return is_done || fail_as(reader, settled, err);
        if (me == settled)
            attempt(division, division->end, limit, mine, err);
        else if (me > settled && !before.has_failed && before.to.offset != mine->from.offset)
            guess(division, before.to.offset, limit, mine);
    }
}

bool pbd_read_share(pbd_reader *reader, pbd_text_division *division, pbd_error *err)
{
    const int me = pbd_share_index(reader);
    int64_t begin, limit;
    if (!find_border(reader, division, me, &begin, err) ||
        !find_border(reader, division, me + 1, &limit, err))
        return false;
    if (reader->peers &&
        !pbd_source_narrow(&reader->source, begin, limit,
                           division->reads_twice && limit - begin <= reader->peers->room, err))
        return false;
    share_attempt mine;
    if (me > 0)
        guess(division, begin, limit, &mine);
    else
        attempt(division, division->start, limit, &mine, err);
    return settle(reader, division, limit, &mine, err);
}
