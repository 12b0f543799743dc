/* Dividing a text among processes that read it together. Each takes the records that start in an
 * equal range of its bytes. */
#pragma once

#include "formats/api/format.h"

/* A place in a text. The items are what the text lists, such as rows or entries. */
typedef struct {
    int64_t offset, line, items;
} pbd_text_place;

/* Reads the records from `*place` that start before `limit`, and moves the place past them. If it
 * is called again, it starts afresh. */
typedef bool pbd_share_work(void *arg, pbd_text_place *place, int64_t limit, pbd_error *err);

typedef struct {
    pbd_text_place start; /* of the first record of all */
    char newline;
    int64_t most_items; /* the work fails at one more */
    bool reads_twice;   /* so the share is worth holding in memory */
    pbd_share_work *work;
    void *arg;

    /* Results. The work may have counted from a guess, and `shift` mends its lines and items. */
    pbd_text_place own, shift;
    pbd_text_place end; /* after the last record of all */
} pbd_text_division;

/* Collective among the reader's peers; without any, the share is the whole. An error is the first
 * in the file, and has its true line. */
bool pbd_read_share(pbd_reader *reader, pbd_text_division *division, pbd_error *err);

/* The number of processes that read, and which of them this is. */
int pbd_share_count(const pbd_reader *reader);
int pbd_share_index(const pbd_reader *reader);

/* Collective: the `size` bytes of each of them, in order, for free(). NULL on failure. */
void *pbd_shares_gather(const pbd_reader *reader, const void *mine, size_t size, pbd_error *err);

/* Collective: whether this is so for any of them. It is also true once the reading must stop. */
bool pbd_shares_any(const pbd_reader *reader, bool is_so);

/* For a decoder that can divide every text. */
bool pbd_always_divides(const pbd_source *source, const pbd_read_options *options);
