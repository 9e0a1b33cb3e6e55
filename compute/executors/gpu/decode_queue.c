#include "compute/executors/gpu/decode_queue.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "compute/base/thread.h"
#include "compute/executors/gpu/jpeg_scan.h"

struct decode_queue {
    struct decoder_kind kind;
    pthread_t threads[MAX_DECODE_THREADS];
    int thread_count;

    pthread_mutex_t lock;
    pthread_cond_t has_batch;
    bool closing;
    struct gpu_decode *first;
    int waiting, running; /* Places; batches. */
    double backlog;       /* The cost of all their places, a batch's idle ones too. */
    double slowness;      /* Measured time over cost. */
    double last_end;
};

/* What each thread has. Either may be missing until a batch needs it. */
struct tools {
    const struct decoder_kind *kind;
    struct gpu_lane *lane;
    void *decoder;
};

struct batch {
    struct gpu_decode *files[MAX_DECODE_BATCH];
    int count, places;
    double cost; /* Of its slowest file. */
    double start;
};

static double cost_of(const struct decoder_kind *kind, struct shape shape, size_t file_size)
{
    return kind->fixed_seconds + kind->pixel_seconds * shape.width * shape.height +
           kind->byte_seconds * (double)file_size;
}

static double decode_cost(const struct decode_queue *queue, const struct gpu_decode *decode)
{
    return cost_of(&queue->kind, decode->header->shape, decode->picture.size);
}

static int places_for(const struct decode_queue *queue, const struct gpu_decode *decode)
{
    const struct decoder_kind *kind = &queue->kind;
    int64_t pixels = (int64_t)decode->header->shape.width * decode->header->shape.height;
    return kind->place_pixels ? min_int((int)(pixels / kind->place_pixels) + 1, kind->batch_size)
                              : 1;
}

/* A small batch takes as long as a full one, so it does not start beside another. */
static bool should_start(const struct decode_queue *queue)
{
    return queue->first && (!queue->running || queue->waiting >= queue->kind.batch_size ||
                            queue->first->high_priority);
}

/* Moves files that cost within a factor `spread` of the batch's first into it. */
static void gather(struct decode_queue *queue, struct batch *batch, double spread)
{
    const struct gpu_decode *leader = batch->count ? batch->files[0] : queue->first;
    double usual = decode_cost(queue, leader);
    for (struct gpu_decode **link = &queue->first;
         *link && batch->places < queue->kind.batch_size;) {
        struct gpu_decode *decode = *link;
        double cost = decode_cost(queue, decode);
        int places = places_for(queue, decode);
        if (decode->header->shape.channels != leader->header->shape.channels ||
            batch->places + places > queue->kind.batch_size || cost > usual * spread ||
            cost < usual / spread ||
            (leader->high_priority && !decode->high_priority && cost > usual)) {
            link = &decode->next;
            continue;
        }
        *link = decode->next;
        queue->waiting -= places;
        queue->backlog -= cost * places;
        batch->places += places;
        batch->files[batch->count++] = decode;
        batch->cost = fmax(batch->cost, cost);
    }
}

/* False once the queue is closed and empty. */
static bool take_batch(struct decode_queue *queue, struct batch *batch)
{
    *batch = (struct batch){0};
    pthread_mutex_lock(&queue->lock);
    while (!should_start(queue) && !queue->closing)
        pthread_cond_wait(&queue->has_batch, &queue->lock);
    if (queue->first) {
        /* A batch lasts as long as its slowest file, so like goes with like where it can. */
        gather(queue, batch, 2);
        gather(queue, batch, INFINITY);
        queue->running++;
        queue->backlog += batch->cost * queue->kind.batch_size;
        batch->start = clock_now();
    }
    if (should_start(queue))
        pthread_cond_signal(&queue->has_batch);
    pthread_mutex_unlock(&queue->lock);
    return batch->count > 0;
}

/* Returns the seconds that the device spent on it. */
static double retire_batch(struct decode_queue *queue, const struct batch *batch)
{
    pthread_mutex_lock(&queue->lock);
    double now = clock_now();
    double seconds =
        now - (queue->kind.batches_take_turns ? fmax(batch->start, queue->last_end) : batch->start);
    /* Capped, so that one stall or allocation does not drive the next files away. */
    queue->slowness += (fmin(seconds / batch->cost, 2 * queue->slowness) - queue->slowness) / 16;
    queue->last_end = now;
    queue->running--;
    queue->backlog -= batch->cost * queue->kind.batch_size;
    if (should_start(queue))
        pthread_cond_signal(&queue->has_batch);
    pthread_mutex_unlock(&queue->lock);
    return seconds;
}

static bool complete_tools(struct tools *tools, struct error *err)
{
    const struct decoder_kind *kind = tools->kind;
    /* Engines stand still while the kernels before and after them wait behind other work. */
    if (!tools->lane)
        tools->lane = kind->device->backend->open_lane(kind->device, kind->batches_take_turns, err);
    if (tools->lane && kind->open && !tools->decoder)
        tools->decoder = kind->open(kind->context, err);
    return kind->open ? tools->decoder != NULL : tools->lane != NULL;
}

static void drop_decoder(struct tools *tools)
{
    if (tools->decoder)
        tools->kind->close(tools->decoder);
    tools->decoder = NULL;
}

static bool make_room(const struct decoder_kind *kind, struct gpu_decode *file, bool is_sound)
{
    struct shape shape = file->header->shape;
    if (!is_sound)
        return fail(&file->err, ERR_DAMAGED_IMAGE, "the JPEG's coded data is irregular");
    return gpu_image_new(&file->image, kind->device, shape, shape_rect(shape), &file->err);
}

static bool decode_sound_files(struct tools *tools, struct screening *screening,
                               struct gpu_decode *const *files, int count, struct error *err)
{
    const struct decoder_kind *kind = tools->kind;
    struct gpu_decode *ready[MAX_DECODE_BATCH];
    int ready_count = 0;
    for (int i = 0; i < count; i++) {
        if (make_room(kind, files[i], screening->sound[i])) {
            screening->places[ready_count] = screening->places[i];
            ready[ready_count++] = files[i];
        }
    }
    bool ok = !ready_count ||
              kind->decode(tools->decoder, tools->lane, screening, ready, ready_count, err);
    for (int i = 0; i < ready_count; i++) {
        struct shape shape = ready[i]->header->shape;
        if (!ok)
            gpu_image_release(&ready[i]->image);
        if (!ok || (int64_t)shape.width * shape.height > GPU_JPEG_RARE_PIXELS)
            drop_decoder(tools);
    }
    return ok;
}

/* False if the call as a whole failed, which leaves all the images empty. */
static bool try_files(struct tools *tools, struct gpu_decode *const *files, int count,
                      struct error *err)
{
    const struct decoder_kind *kind = tools->kind;
    struct buffer *scans[MAX_DECODE_BATCH];
    for (int i = 0; i < count; i++)
        scans[i] = files[i]->scan;
    struct screening screening = {0};
    bool ok = complete_tools(tools, err) &&
              kind->screen(tools->lane, kind->host_pool, scans, count, &screening, err) &&
              decode_sound_files(tools, &screening, files, count, err);
    screening_release(&screening);
    return ok;
}

static void decode_batch(struct tools *tools, const struct batch *batch)
{
    struct error err;
    if (try_files(tools, batch->files, batch->count, &err))
        return;
    /* One file fails a whole call, so each gets a call of its own. */
    for (int i = 0; i < batch->count; i++)
        if (batch->count == 1 || err.code == ERR_DEVICE_LOST ||
            !try_files(tools, &batch->files[i], 1, &err))
            batch->files[i]->err = err;
}

static void *serve(void *argument)
{
    struct decode_queue *queue = argument;
    struct tools tools = {&queue->kind};
    struct error err;
    /* If this fails, the first batch tries again and reports why. */
    complete_tools(&tools, &err);
    for (struct batch batch; take_batch(queue, &batch);) {
        decode_batch(&tools, &batch);
        double seconds = retire_batch(queue, &batch);
        for (int i = 0; i < batch.count; i++) {
            struct gpu_decode *file = batch.files[i];
            buffer_release(file->scan);
            file->seconds = seconds;
            file->done(file);
        }
    }
    drop_decoder(&tools);
    if (tools.lane)
        queue->kind.device->backend->close_lane(tools.lane);
    return NULL;
}

struct decode_queue *decode_queue_open(const struct decoder_kind *kind, struct error *err)
{
    struct decode_queue *queue = malloc(sizeof *queue);
    if (!queue) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *queue = (struct decode_queue){*kind, .slowness = 1};
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_batch, NULL);
    for (; queue->thread_count < kind->threads; queue->thread_count++) {
        if (!thread_start(&queue->threads[queue->thread_count], "jpeg-decoder", serve, queue,
                          err)) {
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
    for (int i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
    pthread_cond_destroy(&queue->has_batch);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

double decode_queue_seconds(struct decode_queue *queue, struct shape shape, size_t file_size)
{
    const struct decoder_kind *kind = &queue->kind;
    if (kind->max_side && max_int(shape.width, shape.height) > kind->max_side)
        return INFINITY;
    int batches_at_once = kind->batches_take_turns ? 1 : kind->threads;
    double cost = cost_of(kind, shape, file_size);
    pthread_mutex_lock(&queue->lock);
    if (queue->running + queue->waiting / kind->batch_size >= batches_at_once)
        cost += queue->backlog / (batches_at_once * kind->batch_size);
    double seconds = cost * queue->slowness;
    pthread_mutex_unlock(&queue->lock);
    return seconds;
}

bool decode_prepare(struct gpu_decode *decode, struct buffer_pool *pool)
{
    struct bytes file = decode->file.bytes;
    struct jpeg_layout layout;
    decode->image = (struct gpu_image){0};
    decode->err.code = ERR_NONE;
    decode->seconds = 0;
    if (!jpeg_layout_read(file, &layout))
        return fail(&decode->err, ERR_UNSUPPORTED_FORMAT, "the JPEG is not of a plain kind");
    decode->scan = jpeg_scan_new(&layout, pool, &decode->err);
    decode->picture =
        (struct bytes){file.data, (size_t)(layout.scan.data - file.data) + layout.scan.size};
    return decode->scan;
}

void decode_queue_add(struct decode_queue *queue, struct gpu_decode *decode)
{
    pthread_mutex_lock(&queue->lock);
    struct gpu_decode **link = &queue->first;
    while (*link && (*link)->high_priority >= decode->high_priority)
        link = &(*link)->next;
    decode->next = *link;
    *link = decode;
    queue->waiting += places_for(queue, decode);
    queue->backlog += decode_cost(queue, decode) * places_for(queue, decode);
    if (should_start(queue))
        pthread_cond_signal(&queue->has_batch);
    pthread_mutex_unlock(&queue->lock);
}
