/* How files are gathered into batches, over a made-up decoder that the test holds up. */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "compute/executors/gpu/decode_queue.h"
#include "compute/executors/gpu/memory.h"

#define ENGINES 3
#define UNREADABLE_WIDTH 13
#define UNSOUND_WIDTH 14

struct ticket {
    struct gpu_decode decode;
    struct header header;
    struct rig *rig;
    int batch, batch_size; /* Of the last call that it was in. */
};

struct rig {
    struct gpu_device device;
    struct gpu_lane lane;
    struct buffer_pool *pool;
    struct decode_queue *queue;
    sem_t started, may_end, done;
    atomic_int batches;
    struct ticket tickets[8];
    int ticket_count;
};

static void *fake_allocate(struct gpu_device *device, size_t size, struct error *err)
{
    (void)size;
    (void)err;
    return device;
}

static void fake_free(struct gpu_device *device, void *handle)
{
    (void)device;
    (void)handle;
}

static struct gpu_lane *fake_open_lane(struct gpu_device *device, bool high_priority,
                                       struct error *err)
{
    (void)high_priority;
    (void)err;
    return &CONTAINER_OF(device, struct rig, device)->lane;
}

static void fake_close_lane(struct gpu_lane *lane)
{
    (void)lane;
}

/* A made-up scan is as long as its picture is wide. */
static bool fake_screen(struct gpu_lane *lane, struct buffer_pool *pool,
                        struct buffer *const *scans, int count, struct screening *screening,
                        struct error *err)
{
    (void)lane;
    (void)pool;
    (void)err;
    for (int i = 0; i < count; i++)
        screening->sound[i] = scans[i]->size != UNSOUND_WIDTH;
    return true;
}

static void *fake_open(void *rig, struct error *err)
{
    (void)err;
    return rig;
}

static void fake_close(void *rig)
{
    (void)rig;
}

static bool fake_decode(void *decoder, struct gpu_lane *lane, const struct screening *screening,
                        struct gpu_decode *const *batch, int count, struct error *err)
{
    (void)screening;
    (void)lane;
    struct rig *rig = decoder;
    int number = atomic_fetch_add(&rig->batches, 1);
    bool readable = true;
    for (int i = 0; i < count; i++) {
        struct ticket *ticket = CONTAINER_OF(batch[i], struct ticket, decode);
        ticket->batch = number;
        ticket->batch_size = count;
        readable &= ticket->header.shape.width != UNREADABLE_WIDTH;
    }
    sem_post(&rig->started);
    sem_wait(&rig->may_end);
    sem_post(&rig->may_end);
    return readable || fail(err, ERR_DAMAGED_IMAGE, "unreadable");
}

static void on_done(struct gpu_decode *decode)
{
    sem_post(&CONTAINER_OF(decode, struct ticket, decode)->rig->done);
}

static struct ticket *add(struct rig *rig, int width, int channels, bool high_priority)
{
    struct ticket *ticket = &rig->tickets[rig->ticket_count++];
    *ticket = (struct ticket){
        .decode = {.header = &ticket->header, .high_priority = high_priority, .done = on_done},
        .header = {.shape = {width, 10, channels}},
        .rig = rig,
    };
    ticket->decode.scan = buffer_new(rig->pool, width, &ticket->decode.err);
    decode_queue_add(rig->queue, &ticket->decode);
    return ticket;
}

/* Every test starts with one file on the device. A lone file that waited would hang here. */
static void open_rig(struct rig *rig, int threads)
{
    static const struct gpu_backend backend = {
        .allocate = fake_allocate,
        .free = fake_free,
        .open_lane = fake_open_lane,
        .close_lane = fake_close_lane,
    };
    struct error err;
    *rig = (struct rig){{&backend}, .pool = buffer_pool_new(0)};
    sem_init(&rig->started, 0, 0);
    sem_init(&rig->may_end, 0, 0);
    sem_init(&rig->done, 0, 0);
    assert_true(gpu_pool_open(&rig->device, GIB, GIB, &err));
    struct decoder_kind kind = {
        .device = &rig->device,
        .context = rig,
        .batch_size = ENGINES,
        .threads = threads,
        .batches_take_turns = true,
        .pixel_seconds = 1e-6,
        .screen = fake_screen,
        .open = fake_open,
        .close = fake_close,
        .decode = fake_decode,
    };
    rig->queue = decode_queue_open(&kind, &err);
    add(rig, 10, 3, false);
    sem_wait(&rig->started);
}

static void finish(struct rig *rig)
{
    sem_post(&rig->may_end);
    for (int i = 0; i < rig->ticket_count; i++)
        sem_wait(&rig->done);
}

static void close_rig(struct rig *rig)
{
    decode_queue_close(rig->queue);
    for (int i = 0; i < rig->ticket_count; i++)
        gpu_image_release(&rig->tickets[i].decode.image);
    assert_int_equal(gpu_memory_usage(&rig->device).live, 0);
    assert_int_equal(buffer_pool_usage(rig->pool).live, 0);
    buffer_pool_free(rig->pool);
    gpu_pool_close(&rig->device);
}

static void a_second_batch_starts_once_it_is_full(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, 2);
    struct shape shape = rig.tickets[0].header.shape;
    double before = decode_queue_seconds(rig.queue, shape, 0);
    for (int i = 0; i < ENGINES; i++)
        add(&rig, 10, 3, false);
    sem_wait(&rig.started);
    assert_true(decode_queue_seconds(rig.queue, shape, 0) > before);
    finish(&rig);
    assert_int_equal(rig.tickets[1].batch_size, ENGINES);
    close_rig(&rig);
}

static void like_goes_with_like_and_urgent_files_first(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, 1);
    struct ticket *large = add(&rig, 1000, 3, false);
    struct ticket *grey = add(&rig, 10, 1, false);
    struct ticket *small = add(&rig, 10, 3, false);
    struct ticket *urgent = add(&rig, 11, 3, true);
    finish(&rig);
    assert_int_equal(urgent->batch, 1);
    assert_int_equal(small->batch, 1);
    assert_int_equal(large->batch, 2);
    assert_int_equal(grey->batch, 3);
    close_rig(&rig);
}

static void bad_files_give_no_pixels_and_spare_their_batch_mates(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, 1);
    struct ticket *unsound = add(&rig, UNSOUND_WIDTH, 3, false);
    struct ticket *unreadable = add(&rig, UNREADABLE_WIDTH, 3, false);
    struct ticket *good = add(&rig, 10, 3, false);
    finish(&rig);
    assert_int_equal(unsound->batch_size, 0);
    assert_null(unsound->decode.image.buffer);
    assert_int_equal(unsound->decode.err.code, ERR_DAMAGED_IMAGE);
    assert_null(unreadable->decode.image.buffer);
    assert_int_equal(unreadable->decode.err.code, ERR_DAMAGED_IMAGE);
    assert_non_null(good->decode.image.buffer);
    assert_int_equal(good->decode.err.code, ERR_NONE);
    close_rig(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_batch_starts_once_it_is_full),
        cmocka_unit_test(like_goes_with_like_and_urgent_files_first),
        cmocka_unit_test(bad_files_give_no_pixels_and_spare_their_batch_mates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
