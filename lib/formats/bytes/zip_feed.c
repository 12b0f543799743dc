#include "formats/bytes/zip_feed.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct pbd_zip_feed {
    zip_t *zip;
    int64_t size, taken;
    zip_error_t error;
    pthread_t thread;
    bool is_running, is_closed;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    const char *next, *end; /* the bytes on offer */
    bool is_over;           /* one side or the other has stopped */
};

static zip_int64_t take(pbd_zip_feed *feed, void *bytes, int64_t size)
{
    if (feed->taken == feed->size)
        return 0;
    pthread_mutex_lock(&feed->lock);
    while (feed->next == feed->end && !feed->is_over)
        pthread_cond_wait(&feed->changed, &feed->lock);
    if ((size = pbd_min(size, feed->end - feed->next))) {
        memcpy(bytes, feed->next, (size_t)size);
        feed->next += size;
        feed->taken += size;
    } else {
        zip_error_set(&feed->error, ZIP_ER_EOF, 0);
    }
    if (feed->next == feed->end)
        pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    return size ? size : -1;
}

static zip_int64_t serve(void *state, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
    pbd_zip_feed *feed = state;
    zip_stat_t *status = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_READ:
        return take(feed, data, (int64_t)size);
    case ZIP_SOURCE_STAT:
        zip_stat_init(status);
        status->size = (zip_uint64_t)feed->size;
        status->valid = ZIP_STAT_SIZE;
        return sizeof *status;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&feed->error, data, size);
    default:
        return 0;
    }
}

pbd_zip_feed *pbd_zip_feed_new(zip_t *zip, int64_t size, zip_source_t **source, pbd_error *err)
{
    pbd_zip_feed *feed = pbd_new(1, sizeof *feed, err);
    if (!feed)
        return NULL;
    *feed = (pbd_zip_feed){zip, size, .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    *source = zip_source_function(zip, serve, feed);
    return feed;
}

static void stop(pbd_zip_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->is_over = true;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

static void *close_zip(void *state)
{
    pbd_zip_feed *feed = state;
    feed->is_closed = zip_close(feed->zip) == 0;
    stop(feed);
    return NULL;
}

bool pbd_zip_feed_start(pbd_zip_feed *feed, pbd_error *err)
{
    feed->is_running = pthread_create(&feed->thread, NULL, close_zip, feed) == 0;
    return feed->is_running || pbd_fail(err, PBD_SYSTEM, "cannot start a thread");
}

bool pbd_zip_feed_write(pbd_zip_feed *feed, const void *bytes, size_t size)
{
    pthread_mutex_lock(&feed->lock);
    feed->next = bytes;
    feed->end = feed->next + size;
    pthread_cond_broadcast(&feed->changed);
    while (feed->next < feed->end && !feed->is_over)
        pthread_cond_wait(&feed->changed, &feed->lock);
    bool is_taken = feed->next == feed->end;
    pthread_mutex_unlock(&feed->lock);
    return is_taken;
}

bool pbd_zip_feed_end(pbd_zip_feed *feed)
{
    stop(feed);
    if (feed->is_running)
        pthread_join(feed->thread, NULL);
    feed->is_running = false;
    return feed->is_closed;
}
