/* Sending a word for each of a member's elements to the member that should work on it, and bringing
 * an answer back. Its memory is the operation's. Every function is collective. */
#pragma once

#include "spread/operation.h"

typedef struct {
    pbd_operation *op;
    int64_t count, arrived;             /* elements that leave this member, and that come to it */
    int64_t *leaving, *arriving, *next; /* for each member */
    int32_t *members;                   /* for each element */
    int64_t *grouped;
} pbd_post;

/* An element goes to the first member whose entry of `lasts` is at least its key. The last of
 * `parts` members takes the rest. */
bool pbd_post_open(pbd_post *post, pbd_operation *op, const int64_t *keys, int64_t count,
                   const int64_t *lasts, int parts, pbd_error *err);

/* Returns the words that arrive, in the order of their elements in the whole vector. Without
 * `words`, it sends the numbers from `first` on. */
int64_t *pbd_post_send(pbd_post *post, const int64_t *words, int64_t first, pbd_error *err);

/* Takes an answer for each word that arrived, and writes one for each element. */
bool pbd_post_reply(pbd_post *post, void *answers, int64_t size, void *to, pbd_error *err);
