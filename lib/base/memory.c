/* Small buffers come from malloc. Large ones are mappings on huge pages, and go to a pool when they
 * are freed: a short free list with best fit, splitting and coalescing, under one lock. */
#include "base/memory.h"

#include "base/arithmetic.h"
#include "base/buffer_header.h"
#include "base/size.h"

#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = PBD_BUFFER_ALIGNMENT, CACHE_SLOTS = 24 };

/* Under AddressSanitizer every buffer comes from malloc, where overruns and leaks show. */
#ifdef __SANITIZE_ADDRESS__
static const int64_t smallest_mapping = INT64_MAX;
#else
static const int64_t smallest_mapping = PBD_MIB;
#endif

/* All empty buffers are this one, since a vector may have a thousand empty partitions. */
static _Alignas(ALIGNMENT) char empty[2 * ALIGNMENT];

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pbd_buffer_header *cache[CACHE_SLOTS];
static int cached;

static void *out_of_memory(int64_t bytes, pbd_error *err)
{
    pbd_error_set(err, PBD_NO_MEMORY, "out of memory: the system refused %s", pbd_size(bytes).text);
    return NULL;
}

void *pbd_new(int64_t count, size_t size, pbd_error *err)
{
    void *memory = calloc((size_t)pbd_max(count, 1), size);
    if (!memory)
        return out_of_memory(pbd_times(count, (int64_t)size), err);
    pbd_prefer_huge_pages(memory, (size_t)count * size);
    return memory;
}

static pbd_buffer_header *after(pbd_buffer_header *head, size_t bytes)
{
    return (pbd_buffer_header *)((char *)head + bytes);
}

/* The smallest that is large enough. Its end stays in the cache, so a buffer takes no more than
 * its footprint. */
static pbd_buffer_header *take_cached(size_t size)
{
    pthread_mutex_lock(&cache_lock);
    pbd_buffer_header **best = NULL;
    for (pbd_buffer_header **each = cache; each < cache + cached; each++)
        if ((*each)->mapped >= size && (!best || (*each)->mapped < (*best)->mapped))
            best = each;
    pbd_buffer_header *found = best ? *best : NULL;
    if (found && found->mapped > size) {
        (*best = after(found, size))->mapped = found->mapped - size;
        found->mapped = size;
    } else if (found) {
        *best = cache[--cached];
    }
    pthread_mutex_unlock(&cache_lock);
    return found;
}

/* Takes the neighbours of a free buffer out of the cache, and returns all of them as one. */
static pbd_buffer_header *coalesce(pbd_buffer_header *head)
{
    for (int i = cached - 1; i >= 0; i--) {
        pbd_buffer_header *low = cache[i] < head ? cache[i] : head,
                          *high = cache[i] < head ? head : cache[i];
        if (after(low, low->mapped) != high)
            continue;
        low->mapped += high->mapped;
        head = low;
        cache[i] = cache[--cached];
    }
    return head;
}

void *pbd_map_aligned(size_t size)
{
    char *span = mmap(NULL, size + PBD_HUGE_PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (span == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)span % PBD_HUGE_PAGE;
    munmap(span, lead);
    munmap(span + lead + size, PBD_HUGE_PAGE - lead);
    return span + lead;
}

/* Unmaps the last `bytes` of the smallest in the cache, in whole pages, or all of it. Returns how
 * many that were. */
static size_t unmap_smallest(size_t bytes)
{
    pbd_buffer_header **least = cache;
    for (pbd_buffer_header **each = cache; each < cache + cached; each++)
        least = (*each)->mapped < (*least)->mapped ? each : least;
    pbd_buffer_header *head = *least;
    size_t size = head->mapped, page = (size_t)getpagesize();
    size_t kept = bytes < size ? (size - bytes) / page * page : 0;
    if (kept > 0)
        head->mapped = kept;
    else
        *least = cache[--cached];
    munmap(after(head, kept), size - kept);
    return size - kept;
}

/* Returns how many bytes stay, which is at most `kept`. */
static size_t unmap_cached(size_t kept)
{
    size_t total = 0;
    pthread_mutex_lock(&cache_lock);
    for (int i = 0; i < cached; i++)
        total += cache[i]->mapped;
    while (total > kept)
        total -= unmap_smallest(total - kept);
    pthread_mutex_unlock(&cache_lock);
    return total;
}

/* Unmaps a cached buffer that is just too small for `size`, if there is one. */
static bool unmap_outgrown(size_t size)
{
    size_t least = size - (size_t)pbd_min((int64_t)size / 32, PBD_HUGE_PAGE / 4);
    pbd_buffer_header *found = NULL;
    pthread_mutex_lock(&cache_lock);
    for (int i = 0; !found && i < cached; i++)
        if (cache[i]->mapped >= least && cache[i]->mapped < size) {
            found = cache[i];
            cache[i] = cache[--cached];
        }
    pthread_mutex_unlock(&cache_lock);
    return found && munmap(found, found->mapped) == 0;
}

static pbd_buffer_header *map(size_t size)
{
    /* What waits for reuse must never add to the peak. But the sizes in a job that is repeated on
     * other data vary a little, and then its other buffers are still of use. */
    if (!unmap_outgrown(size))
        unmap_cached(0);
    pbd_buffer_header *head = pbd_map_aligned(size);
    if (head) {
        madvise(head, size, MADV_HUGEPAGE);
        head->mapped = size;
    }
    return head;
}

/* glibc's own aligned allocation cannot reuse what an equal one has freed, and so leaves holes.
 * Under AddressSanitizer it is used all the same, since it leaves no slack in which to hide an
 * overrun. */
static pbd_buffer_header *allocate(size_t size)
{
#ifdef __SANITIZE_ADDRESS__
    char *memory = memalign(ALIGNMENT, size);
#else
    char *memory = malloc(size + ALIGNMENT);
#endif
    if (!memory)
        return NULL;
    pbd_buffer_header *head = (pbd_buffer_header *)(memory + -(uintptr_t)memory % ALIGNMENT);
    *head = (pbd_buffer_header){.allocated = memory};
    return head;
}

static size_t mapping_for(int64_t bytes)
{
    return (size_t)pbd_round_up(bytes + ALIGNMENT, getpagesize());
}

bool pbd_buffer_is_large(int64_t bytes)
{
    return bytes >= smallest_mapping;
}

int64_t pbd_buffer_footprint(int64_t bytes)
{
    /* From this size on, glibc may give an allocation whole pages of its own. */
    enum { OWN_PAGES = 127 * PBD_KIB, HEADERS = 2 * ALIGNMENT + 32 };
    if (bytes == 0 || bytes > INT64_MAX / 2)
        return bytes;
    return bytes < OWN_PAGES ? bytes + HEADERS : pbd_round_up(bytes + HEADERS, getpagesize());
}

void *pbd_buffer(int64_t bytes, pbd_error *err)
{
    if (bytes > INT64_MAX / 2)
        return out_of_memory(bytes, err);
    void *head = NULL;
    if (bytes == 0) {
        head = empty;
    } else if (pbd_buffer_is_large(bytes)) {
        size_t size = mapping_for(bytes);
        head = take_cached(size);
        if (!head)
            head = map(size);
    } else {
        head = allocate((size_t)bytes + ALIGNMENT);
    }
    return head ? (char *)head + ALIGNMENT : out_of_memory(bytes, err);
}

void pbd_buffer_free(void *buffer)
{
    if (!buffer)
        return;
    pbd_buffer_header *head = pbd_header_of(buffer);
    if (!head->mapped) {
        if (head->reserved)
            munmap(head->allocated, head->reserved);
        else
            free(head->allocated);
        return;
    }
    pthread_mutex_lock(&cache_lock);
    head = coalesce(head);
    cache[cached++] = head;
    if (cached == CACHE_SLOTS)
        unmap_smallest(SIZE_MAX);
    pthread_mutex_unlock(&cache_lock);
}

bool pbd_buffer_can_shrink(const void *buffer)
{
    return pbd_header_of(buffer)->mapped > 0;
}

void pbd_buffer_shrink(void *buffer, int64_t bytes)
{
    pbd_buffer_header *head = pbd_header_of(buffer);
    size_t kept = mapping_for(bytes);
    assert(kept <= head->mapped);
    if (kept == head->mapped)
        return;
    after(head, kept)->mapped = head->mapped - kept;
    head->mapped = kept;
    pbd_buffer_free((char *)after(head, kept) + ALIGNMENT);
}

int64_t pbd_memory_trim(int64_t kept)
{
    malloc_trim(0);
    return (int64_t)unmap_cached((size_t)kept);
}

/* An offered page may turn to zeros until it is next written, so each header is written again. */
void pbd_memory_offer(void)
{
    malloc_trim(0);
    bool ok = true;
    pthread_mutex_lock(&cache_lock);
    for (int i = 0; ok && i < cached; i++) {
        const size_t size = cache[i]->mapped;
        ok = madvise(cache[i], size, MADV_FREE) == 0;
        *(volatile size_t *)&cache[i]->mapped = size;
    }
    pthread_mutex_unlock(&cache_lock);
    if (!ok)
        unmap_cached(0);
}

void pbd_prefer_huge_pages(void *memory, size_t bytes)
{
    size_t lead = -(uintptr_t)memory % (size_t)getpagesize();
    if (bytes >= 2 * PBD_HUGE_PAGE)
        madvise((char *)memory + lead, bytes - lead, MADV_HUGEPAGE);
}
