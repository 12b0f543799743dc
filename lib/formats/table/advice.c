/* A depth-first search among sets of options. Each set is tried by reading the file with it, and
 * sets that give the same array count once. */
#include "formats/table/advice.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/size.h"
#include "formats/table/option_set.h"
#include "formats/table/reader.h"
#include "formats/table/survey.h"
#include "formats/text/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

/* Of a longer file, only the lines in the first TRIED_BYTES are tried. */
enum { MOST_TRIALS = 48, TRIED_BYTES = 64 * PBD_MIB, PIECE = 1 << 18 };

typedef struct {
    pbd_error *err;     /* gains the advice */
    pbd_error obstacle; /* the first refusal that led to no other */
    bool is_cut, wants_distances;
    int trials, readings;
    uint64_t tried[MOST_TRIALS], read[MOST_TRIALS]; /* hashes of sets, and of their arrays */
} advice_search;

bool pbd_offer(pbd_error *err, const char *format, ...)
{
    char offer[sizeof err->message];
    va_list args;
    va_start(args, format);
    size_t length = (size_t)vsnprintf(offer, sizeof offer, format, args);
    va_end(args);
    if (strlen(err->message) + 1 + length < sizeof err->message)
        pbd_error_append(err, "\n%s", offer);
    return false;
}

static bool is_new(uint64_t hash, uint64_t *seen, int *count)
{
    for (int i = 0; i < *count; i++)
        if (seen[i] == hash)
            return false;
    seen[(*count)++] = hash;
    return true;
}

static bool read_all(pbd_reader *reader, uint64_t *hash, pbd_error *err)
{
    const pbd_array *array = &reader->array;
    int64_t count = pbd_array_count(array), size = pbd_type_size(array->type);
    char *piece = pbd_buffer(PIECE * size, err);
    bool ok = piece != NULL;
    for (int64_t first = 0, length; ok && first < count; first += length) {
        length = pbd_min(PIECE, count - first);
        if ((ok = pbd_table_decoder.read(reader, first, length, piece, err)))
            *hash = XXH3_64bits_withSeed(piece, (size_t)(length * size), *hash);
    }
    for (int i = 0; i < array->ndim; i++)
        *hash = XXH3_64bits_withSeed(array->dims[i].labels.text, array->dims[i].labels.size, *hash);
    pbd_buffer_free(piece);
    return ok;
}

/* `, "a" to "z"` */
static void name_ends(pbd_error *text, pbd_labels labels)
{
    if (!labels.size)
        return;
    const char *before = memrchr(labels.text, '\0', labels.size - 1);
    pbd_error_append(text, " (%s", pbd_quote(pbd_cell_of(labels.text)).text);
    if (before)
        pbd_error_append(text, " to %s", pbd_quote(pbd_cell_of(before + 1)).text);
    pbd_error_append(text, ")");
}

/* Advice that does not fit in the message is left out whole. */
static void add_advice(advice_search *search, const pbd_array *array, const char *options)
{
    int64_t rows = array->dims[0].length, columns = array->ndim > 1 ? array->dims[1].length : 1;
    pbd_error text = *search->err;
    if (search->is_cut) {
        pbd_error_append(&text, "\nTo read %srows", array->dims[0].labels.size ? "labelled " : "");
    } else {
        pbd_error_append(&text, "\nTo read %" PRId64 " row%s", rows, rows == 1 ? "" : "s");
        name_ends(&text, array->dims[0].labels);
    }
    pbd_error_append(&text, " of %" PRId64 " column%s", columns, columns == 1 ? "" : "s");
    name_ends(&text, array->dims[1].labels);
    pbd_error_append(&text, ", give:\n %s", options);
    if (strlen(text.message) + 1 < sizeof text.message)
        *search->err = text;
}

static pbd_read_options options_to_try(const advice_search *search, const pbd_option_set *set,
                                       char rows[static 32])
{
    pbd_read_options options = pbd_option_set_options(set);
    /* The last row may lie past the cut. */
    if (search->is_cut && options.rows) {
        snprintf(rows, 32, "%lld-", strtoll(options.rows, NULL, 10));
        options.rows = rows;
    }
    return options;
}

static void follow_offers(advice_search *search, const pbd_source *source,
                          const pbd_option_set *set, pbd_error *refusal);

static void try_set(advice_search *search, const pbd_source *source, const pbd_option_set *set)
{
    pbd_error words = {0}, refusal;
    if (search->trials == MOST_TRIALS || !pbd_option_set_print(set, &words))
        return;
    uint64_t name = XXH3_64bits(words.message, strlen(words.message));
    if (!is_new(name, search->tried, &search->trials))
        return;
    char rows[32];
    pbd_read_options options = options_to_try(search, set, rows);
    pbd_reader reader = {.source = *source};
    uint64_t hash = search->is_cut ? name : 0;
    bool ok =
        pbd_table_decoder.open(&reader, &options, &refusal) && read_all(&reader, &hash, &refusal);
    /* Without their names, the values of pairs would pass for condensed distances. */
    if (ok && search->wants_distances && reader.array.ndim == 1 && reader.array.dims[0].labels.size)
        pbd_error_set(&search->obstacle, PBD_INVALID,
                      "a list of distances needs just three columns, two names and a value: write "
                      "it without row names");
    else if (ok && is_new(hash, search->read, &search->readings))
        add_advice(search, &reader.array, words.message);
    if (reader.state)
        pbd_table_decoder.close(reader.state);
    pbd_array_free(&reader.array);
    if (!ok && refusal.code == PBD_INVALID)
        follow_offers(search, source, set, &refusal);
}

static void try_recoded(advice_search *search, const pbd_source *source, const pbd_option_set *set)
{
    pbd_source copy = *source;
    if ((copy.fd = dup(source->fd)) < 0)
        return;
    if (pbd_source_as_text(&copy, pbd_option_set_options(set).encoding, &(pbd_error){0}))
        try_set(search, &copy, set);
    pbd_source_close(&copy);
}

/* A survey sees the whole file, so what it finds goes before the offers of the refusal. */
static void follow_offers(advice_search *search, const pbd_source *source,
                          const pbd_option_set *set, pbd_error *refusal)
{
    char rows[32];
    pbd_read_options options = options_to_try(search, set, rows);
    pbd_error found = {0};
    bool is_clear = pbd_survey(source, &options, &found);
    char *offers = refusal->message, *surveyed = found.message;
    const char *cause = strsep(&offers, "\n"), *remark = strsep(&surveyed, "\n");
    for (char *offer; (offer = strsep(is_clear ? &offers : &surveyed, "\n"));) {
        pbd_option_set next = *set;
        pbd_option_set_change(&next, offer);
        bool recodes = pbd_option_set_options(&next).encoding != options.encoding;
        (recodes ? try_recoded : try_set)(search, source, &next);
    }
    if (!search->obstacle.code)
        pbd_error_set(&search->obstacle, PBD_INVALID, "%s%s", cause, remark);
}

/* Ends the source with a line, in UTF-16 too. */
static void cut(pbd_source *source)
{
    char last[64 * PBD_KIB];
    source->size = TRIED_BYTES;
    if (!pbd_source_read(source, TRIED_BYTES - sizeof last, last, sizeof last, &(pbd_error){0}))
        return;
    const char *end = memrchr(last, '\n', sizeof last - 1);
    if (end || (end = memrchr(last, '\r', sizeof last - 1)))
        source->size -= last + sizeof last - (end + 1 + (end[1] == '\0'));
}

void pbd_advise(const pbd_source *source, const pbd_read_options *options, pbd_error *err)
{
    pbd_error refusal = *err;
    *strchrnul(err->message, '\n') = '\0';
    if (options->are_fixed || (err->code != PBD_INVALID && err->code != PBD_LIMIT))
        return;
    advice_search search = {err, .is_cut = source->size > TRIED_BYTES,
                            .wants_distances = options->distances};
    pbd_source start = *source;
    if (search.is_cut)
        cut(&start);
    pbd_option_texts texts;
    pbd_option_set given = pbd_option_set_of(options, &texts);
    follow_offers(&search, &start, &given, &refusal);
    if (search.readings)
        return;
    size_t length = strlen(err->message);
    if (strncmp(search.obstacle.message, err->message, length) == 0)
        pbd_error_append(err, "%s", search.obstacle.message + length);
    else
        pbd_error_append(err, "; besides, %s", search.obstacle.message);
}

void pbd_advise_untried(const pbd_read_options *options, pbd_error *err)
{
    pbd_error refusal = *err;
    pbd_option_texts texts;
    char *offers = refusal.message;
    err->message[strlen(strsep(&offers, "\n"))] = '\0';
    for (char *offer; !options->are_fixed && (offer = strsep(&offers, "\n"));) {
        pbd_option_set set = pbd_option_set_of(options, &texts);
        pbd_option_set_change(&set, offer);
        pbd_error text = *err;
        pbd_error_append(&text, "\nTo read it, give:\n ");
        if (pbd_option_set_print(&set, &text))
            *err = text;
    }
}
