/* The numbers of the lines are routed to their owners, and the entries back. */
#include "sparse/lines_fetch.h"

#include "base/memory.h"
#include "sparse/route.h"

#include <stdlib.h>

static bool ask(pbd_team *team, const pbd_lines *lines, pbd_entries *questions, pbd_context *ctx)
{
    const int size = pbd_team_size(team);
    const int64_t last = lines->own.end - 1;
    int64_t *lasts = pbd_new(size, sizeof *lasts, ctx->err);
    bool ok = lasts && pbd_team_allgather(team, &last, lasts, sizeof last);
    for (int64_t i = 0; ok && i < questions->count; ok = pbd_yield_at(i++, ctx))
        questions->at[i].value = (uint64_t)pbd_team_member(team);
    ok = ok && pbd_route(team, questions, pbd_group_by_range, &(pbd_key_ranges){size, lasts}, ctx);
    free(lasts);
    return ok;
}

static bool answer(const pbd_lines *lines, const pbd_entries *questions, pbd_entries *answers,
                   int64_t *sizes, pbd_context *ctx)
{
    const int64_t size = pbd_type_size(lines->entries.type);
    int64_t all = 0;
    bool ok = true;
    for (int64_t i = 0; ok && i < questions->count; ok = pbd_yield_at(i++, ctx)) {
        const int64_t count = pbd_line_numbered(lines, questions->at[i].key).count;
        sizes[questions->at[i].value] += count;
        all += count;
    }
    ok = ok && pbd_entries_reserve(answers, all, ctx);
    for (int64_t i = 0; ok && i < questions->count; i++) {
        const pbd_sparse_line line = pbd_line_numbered(lines, questions->at[i].key);
        pbd_entry *to = answers->at + answers->count;
        for (int64_t at = 0; ok && at < line.count; ok = pbd_yield_at(at++, ctx))
            to[at] = (pbd_entry){line.number * lines->length + pbd_line_index(&line, at),
                                 pbd_word(line.values, at, size)};
        answers->count += line.count;
        ok = ok && pbd_yield_after(1 + line.count, ctx);
    }
    return ok;
}

bool pbd_lines_fetch(pbd_team *team, const pbd_lines *lines, pbd_entries *entries, pbd_context *ctx)
{
    pbd_entries answers = {0};
    int64_t *sizes = pbd_new(pbd_team_size(team), sizeof *sizes, ctx->err);
    bool ok =
        sizes && ask(team, lines, entries, ctx) && answer(lines, entries, &answers, sizes, ctx);
    pbd_entries_free(entries, ctx);
    *entries = answers;
    ok = ok && pbd_route_groups(team, entries, sizes, ctx);
    free(sizes);
    return ok;
}

/* How many of a line's entries lie before a place. */
static int64_t entries_before(const pbd_sparse_line *line, int64_t place)
{
    int64_t k = 0;
    for (int64_t left = line->count + 1; left > 1; left -= left / 2)
        k += pbd_line_index(line, k + left / 2 - 1) < place ? left / 2 : 0;
    return k;
}

static bool scatter_line(pbd_sparse_line line, int64_t size, pbd_range places, void *to,
                         pbd_context *ctx)
{
    const int64_t first = entries_before(&line, places.begin),
                  end = entries_before(&line, places.end);
    for (int64_t at = first; at < end; at++)
        pbd_word_set(to, pbd_line_index(&line, at) - places.begin, size,
                     pbd_word(line.values, at, size));
    return pbd_yield_after(1 + end - first, ctx);
}

bool pbd_lines_fetch_dense(pbd_team *team, const pbd_lines *lines, pbd_range numbers,
                           pbd_range places, void *buffer, pbd_context *ctx)
{
    const int64_t size = pbd_type_size(lines->entries.type), length = places.end - places.begin;
    pbd_entries others = {0};
    bool ok = pbd_entries_reserve(&others, numbers.end - numbers.begin, ctx);
    for (int64_t line = numbers.begin; ok && line < numbers.end; line++) {
        char *to = (char *)buffer + (line - numbers.begin) * length * size;
        ok = pbd_fill_yielding(to, length, size, lines->entries.fill, ctx);
        if (line >= lines->own.begin && line < lines->own.end)
            ok = ok && scatter_line(pbd_line_numbered(lines, line), size, places, to, ctx);
        else
            others.at[others.count++].key = line;
    }
    ok = ok && pbd_lines_fetch(team, lines, &others, ctx);
    for (int64_t i = 0; ok && i < others.count; ok = pbd_yield_at(i++, ctx)) {
        const int64_t line = others.at[i].key / lines->length,
                      place = others.at[i].key % lines->length;
        if (place >= places.begin && place < places.end)
            pbd_word_set(buffer, (line - numbers.begin) * length + place - places.begin, size,
                         others.at[i].value);
    }
    pbd_entries_free(&others, ctx);
    return ok;
}

static bool keep_entries(pbd_extended_lines *lines, const pbd_entries *entries, pbd_context *ctx)
{
    const int64_t count = lines->others.end - lines->others.begin;
    const int64_t size = pbd_type_size(lines->own->entries.type), word = sizeof(int64_t);
    lines->bytes = (count + 1) * word + entries->count * (word + size);
    if (!(lines->starts = pbd_metered(lines->bytes, ctx)))
        return false;
    lines->keys = lines->starts + count + 1;
    lines->values = (char *)(lines->keys + entries->count);
    bool ok = true;
    for (int64_t k = 0; ok && k <= count; k++, ok = pbd_yield_after(PBD_LINE, ctx))
        lines->starts[k] =
            pbd_entries_rank(entries, (lines->others.begin + k) * lines->own->length - 1);
    return ok && pbd_entries_split(entries->at, entries->count, lines->keys, word, lines->values,
                                   size, ctx);
}

bool pbd_lines_extend(pbd_extended_lines *lines, pbd_team *team, const pbd_lines *own,
                      pbd_range others, pbd_context *ctx)
{
    others.end = pbd_max(others.begin, others.end);
    *lines = (pbd_extended_lines){own, .others = others};
    pbd_entries entries = {0};
    bool ok = pbd_entries_reserve(&entries, others.end - others.begin, ctx);
    for (int64_t line = others.begin; ok && line < others.end; ok = pbd_yield_at(line++, ctx))
        entries.at[entries.count++].key = line;
    ok = ok && pbd_lines_fetch(team, own, &entries, ctx) && keep_entries(lines, &entries, ctx);
    pbd_entries_free(&entries, ctx);
    return ok;
}

void pbd_extended_lines_close(pbd_extended_lines *lines, pbd_context *ctx)
{
    pbd_metered_free(lines->starts, lines->bytes, ctx);
    lines->starts = NULL;
}

pbd_sparse_line pbd_extended_line(const pbd_extended_lines *lines, int64_t number)
{
    const pbd_lines *own = lines->own;
    if (number >= own->own.begin && number < own->own.end)
        return pbd_line_numbered(own, number);
    const int64_t *start = lines->starts + (number - lines->others.begin);
    return (pbd_sparse_line){.number = number,
                             .count = start[1] - *start,
                             .keys = lines->keys + *start,
                             .values = lines->values + *start * pbd_type_size(own->entries.type),
                             .key_size = sizeof *lines->keys,
                             .base = number * own->length};
}
