#include "formats/sparse/listing.h"

#include "base/arithmetic.h"
#include "base/memory.h"

static bool grow(void **buffer, int64_t held, int64_t bytes, pbd_error *err)
{
    void *larger = pbd_buffer(bytes, err);
    if (!larger)
        return false;
    if (*buffer)
        memcpy(larger, *buffer, (size_t)held);
    pbd_buffer_free(*buffer);
    *buffer = larger;
    return true;
}

bool pbd_listing_reserve(pbd_listing *listing, pbd_type type, int64_t more, pbd_error *err)
{
    if (listing->keys && more <= listing->capacity - listing->count)
        return true;
    int64_t size = pbd_type_size(type), count = listing->count;
    listing->capacity = pbd_max(pbd_plus(count, more), 2 * listing->capacity);
    return grow((void **)&listing->keys, count * 8, pbd_times(listing->capacity, 8), err) &&
           grow(&listing->values, count * size, pbd_times(listing->capacity, size), err);
}

static bool sort(pbd_listing *listing, pbd_type type, pbd_error *err)
{
    pbd_entries *sorted = &listing->sorted;
    if (!pbd_entries_reserve(sorted, listing->count, err))
        return false;
    for (int64_t i = 0; i < listing->count; i++)
        sorted->at[sorted->count++] =
            (pbd_entry){listing->keys[i], pbd_word(listing->values, i, pbd_type_size(type))};
    return pbd_entries_sort(sorted->at, sorted->count, err) &&
           pbd_entries_sum(sorted->at, &sorted->count, type, err);
}

bool pbd_listing_read(pbd_listing *listing, pbd_type type, int64_t first, int64_t count,
                      void *elements, pbd_error *err)
{
    const pbd_entries *sorted = &listing->sorted;
    if (!sorted->at && !sort(listing, type, err))
        return false;
    int64_t size = pbd_type_size(type);
    pbd_words_fill(elements, count, size, 0);
    for (int64_t i = pbd_entries_rank(sorted, first - 1);
         i < sorted->count && sorted->at[i].key < first + count; i++)
        pbd_word_set(elements, sorted->at[i].key - first, size, sorted->at[i].value);
    return true;
}

void pbd_listing_free(pbd_listing *listing)
{
    pbd_buffer_free(listing->keys);
    pbd_buffer_free(listing->values);
    pbd_entries_free(&listing->sorted);
}
