#include "compute/executors/gpu/decode_queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "compute/base/thread.h"

/* What a batch takes on an H100 beside its files. */
#define BATCH_SECONDS 0.6e-3

struct decoder {
    struct decode_queue *queue;
    struct gpu_lane *lane; /* NULL if it has not opened so far. */
    pthread_t thread;
};

struct decode_queue {
    struct gpu_device *device;
    struct buffer_pool *host_pool;
    batch_decoder *decode;
    struct decoder decoders[DECODE_THREADS];
    int decoder_count;

    pthread_mutex_t lock;
    pthread_cond_t has_batch;
    bool closing;
    struct link files; /* Urgent ones first. */
    int waiting;       /* Places. */
    int small_running;
    _Atomic double backlog; /* The seconds of the files that wait or are being decoded. */
};

struct batch {
    struct gpu_decode *files[DECODE_BATCH_PLACES];
    int count, places;
    double start;
};

static int places_for(const struct gpu_decode *decode)
{
    if (decode->goes_alone)
        return DECODE_BATCH_PLACES;
    int64_t pixels = (int64_t)decode->header->shape.width * decode->header->shape.height;
    return min_int((int)((pixels - 1) / DECODE_PLACE_PIXELS) + 1, DECODE_BATCH_PLACES);
}

/* With its share of a full batch's own time. */
static double seconds_for(const struct gpu_decode *decode)
{
    return decode->modelled_seconds + BATCH_SECONDS * places_for(decode) / DECODE_BATCH_PLACES;
}

/* Large ones take too long to be waited for. */
static bool is_small(const struct batch *batch)
{
    return batch->places <= DECODE_BATCH_PLACES / 2;
}

static struct gpu_decode *decode_at(struct link *link)
{
    return CONTAINER_OF(link, struct gpu_decode, link);
}

/* A batch costs the host as many calls at any size, so files gather while a small one runs. */
static bool should_start(const struct decode_queue *queue)
{
    return !list_is_empty(&queue->files) &&
           (!queue->small_running || queue->waiting >= DECODE_BATCH_PLACES ||
            decode_at(queue->files.next)->high_priority);
}

static void gather(struct decode_queue *queue, struct batch *batch)
{
    *batch = (struct batch){.start = clock_now()};
    while (!list_is_empty(&queue->files)) {
        struct gpu_decode *next = decode_at(queue->files.next);
        if (batch->places + places_for(next) > DECODE_BATCH_PLACES)
            break;
        list_remove(&next->link);
        queue->waiting -= places_for(next);
        batch->files[batch->count++] = next;
        batch->places += places_for(next);
    }
}

/* False once the queue is closed and empty. */
static bool take_batch(struct decode_queue *queue, struct batch *batch)
{
    pthread_mutex_lock(&queue->lock);
    while (!should_start(queue) && !queue->closing)
        pthread_cond_wait(&queue->has_batch, &queue->lock);
    gather(queue, batch);
    queue->small_running += batch->count && is_small(batch);
    if (should_start(queue))
        pthread_cond_signal(&queue->has_batch);
    pthread_mutex_unlock(&queue->lock);
    return batch->count > 0;
}

/* Returns the seconds that it took. */
static double retire_batch(struct decode_queue *queue, const struct batch *batch)
{
    pthread_mutex_lock(&queue->lock);
    for (int i = 0; i < batch->count; i++)
        queue->backlog = queue->backlog - seconds_for(batch->files[i]);
    queue->small_running -= is_small(batch);
    if (should_start(queue))
        pthread_cond_signal(&queue->has_batch);
    pthread_mutex_unlock(&queue->lock);
    return clock_now() - batch->start;
}

static bool has_lane(struct decoder *decoder, struct error *err)
{
    struct gpu_device *device = decoder->queue->device;
    if (!decoder->lane)
        decoder->lane = device->backend->open_lane(device, false, err);
    return decoder->lane;
}

static void close_lane(const struct decoder *decoder)
{
    if (decoder->lane)
        decoder->queue->device->backend->close_lane(decoder->lane);
}

static bool try_files(struct decoder *decoder, struct gpu_decode *const *files, int count,
                      struct error *err)
{
    const struct decode_queue *queue = decoder->queue;
    return has_lane(decoder, err) &&
           queue->decode(decoder->lane, queue->host_pool, files, count, err);
}

static void decode_batch(struct decoder *decoder, const struct batch *batch)
{
    struct error err;
    if (try_files(decoder, batch->files, batch->count, &err))
        return;
    /* There may be memory for each of them alone. */
    bool retries = batch->count > 1 && err.code == ERR_DEVICE_MEMORY;
    for (int i = 0; i < batch->count; i++)
        if (!retries || !try_files(decoder, &batch->files[i], 1, &err))
            batch->files[i]->err = err;
}

static void *serve(void *argument)
{
    struct decoder *decoder = argument;
    for (struct batch batch; take_batch(decoder->queue, &batch);) {
        decode_batch(decoder, &batch);
        double seconds = retire_batch(decoder->queue, &batch);
        for (int i = 0; i < batch.count; i++) {
            buffer_release(batch.files[i]->scan);
            batch.files[i]->seconds = seconds;
        }
        batch.files[0]->done(batch.files, batch.count);
    }
    close_lane(decoder);
    return NULL;
}

/* Opening a lane stalls the driver, so it must be over before the device's speed is measured. */
static bool start_decoder(struct decoder *decoder, struct decode_queue *queue, struct error *err)
{
    struct error ignored;
    *decoder = (struct decoder){queue};
    (void)has_lane(decoder, &ignored);
    if (thread_start(&decoder->thread, "gpu-decoder", serve, decoder, err))
        return true;
    close_lane(decoder);
    return false;
}

struct decode_queue *decode_queue_open(struct gpu_device *device, struct buffer_pool *host_pool,
                                       batch_decoder *decode, struct error *err)
{
    struct decode_queue *queue = malloc(sizeof *queue);
    if (!queue) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *queue = (struct decode_queue){device, host_pool, decode};
    list_init(&queue->files);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_batch, NULL);
    for (; queue->decoder_count < DECODE_THREADS; queue->decoder_count++) {
        if (!start_decoder(&queue->decoders[queue->decoder_count], queue, err)) {
            decode_queue_close(queue);
            return NULL;
        }
    }
    return queue;
}

void decode_queue_close(struct decode_queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->closing = true;
    pthread_cond_broadcast(&queue->has_batch);
    pthread_mutex_unlock(&queue->lock);
    for (int i = 0; i < queue->decoder_count; i++)
        pthread_join(queue->decoders[i].thread, NULL);
    pthread_cond_destroy(&queue->has_batch);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

double decode_queue_wait(const struct decode_queue *queue)
{
    return BATCH_SECONDS + queue->backlog;
}

void decode_queue_add(struct decode_queue *queue, struct gpu_decode *decode)
{
    pthread_mutex_lock(&queue->lock);
    struct link *place = queue->files.previous;
    while (decode->high_priority && place != &queue->files && !decode_at(place)->high_priority)
        place = place->previous;
    list_insert_after(place, &decode->link);
    queue->waiting += places_for(decode);
    queue->backlog = queue->backlog + seconds_for(decode);
    if (should_start(queue))
        pthread_cond_signal(&queue->has_batch);
    pthread_mutex_unlock(&queue->lock);
}
