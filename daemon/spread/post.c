#include "spread/post.h"

#include "vector/entries.h"
#include "vector/words.h"

bool pbd_post_open(pbd_post *post, pbd_operation *op, const int64_t *keys, int64_t count,
                   const int64_t *lasts, int parts, pbd_error *err)
{
    int64_t size = pbd_team_size(op->team), *leaving = pbd_operation_buffer(op, 3 * size, 8, err);
    int32_t *members = pbd_operation_buffer(op, count, sizeof *members, err);
    int64_t *grouped = pbd_operation_buffer(op, count, 8, err);
    if (!leaving || !members || !grouped)
        return false;
    *post = (pbd_post){op, count, 0, leaving, leaving + size, leaving + 2 * size, members, grouped};
    memset(leaving, 0, (size_t)size * sizeof *leaving);
    for (int64_t i = 0; i < count; i++) {
        leaving[members[i] = pbd_range_holding((pbd_key_ranges){parts, lasts}, keys[i])]++;
        if (!pbd_may_pass(op->leave, i))
            return false;
    }
    bool ok = pbd_team_announce(op->team, leaving, post->arriving, err);
    for (int member = 0; ok && member < size; member++)
        post->arrived += post->arriving[member];
    return ok;
}

/* Where each member's block starts. */
static int64_t *starts(const pbd_post *post)
{
    for (int member = 0; member < pbd_team_size(post->op->team); member++)
        post->next[member] = member ? post->next[member - 1] + post->leaving[member - 1] : 0;
    return post->next;
}

int64_t *pbd_post_send(pbd_post *post, const int64_t *words, int64_t first, pbd_error *err)
{
    const pbd_post p = *post;
    int64_t *next = starts(post), *arrived = pbd_operation_buffer(p.op, p.arrived, 8, err);
    for (int64_t i = 0; arrived && i < p.count; i++) {
        p.grouped[next[p.members[i]]++] = words ? words[i] : first + i;
        if (!pbd_may_pass(p.op->leave, i))
            return NULL;
    }
    return arrived && pbd_team_deal(p.op->team, (pbd_blocks){p.grouped, p.leaving},
                                    (pbd_blocks){arrived, p.arriving}, 8, err)
               ? arrived
               : NULL;
}

bool pbd_post_reply(pbd_post *post, void *answers, int64_t size, void *to, pbd_error *err)
{
    const pbd_post p = *post;
    int64_t *next = starts(post);
    bool ok = pbd_team_deal(p.op->team, (pbd_blocks){answers, p.arriving},
                            (pbd_blocks){p.grouped, p.leaving}, (size_t)size, err);
    for (int64_t i = 0; ok && i < p.count; ok = pbd_may_pass(p.op->leave, ++i))
        pbd_word_set(to, i, size, pbd_word(p.grouped, next[p.members[i]]++, size));
    return ok;
}
