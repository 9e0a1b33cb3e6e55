/* How files are gathered into batches, over a made-up decoder that the test holds up. */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "compute/executors/gpu/decode_queue.h"

#define ROWS 1000
#define PLACE_WIDTH (DECODE_PLACE_PIXELS / ROWS)
#define TOO_WIDE_FOR_MEMORY 13

struct queued_file {
    struct gpu_decode decode;
    struct image_header header;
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
    struct queued_file queued[2 * DECODE_BATCH_PLACES];
    int queued_count;
};

static struct gpu_lane *fake_open_lane(struct gpu_device *device, bool high_priority,
                                       struct error *err)
{
    (void)high_priority, (void)err;
    return &CONTAINER_OF(device, struct rig, device)->lane;
}

static void fake_close_lane(struct gpu_lane *lane)
{
    (void)lane;
}

static bool fake_decode(struct gpu_lane *lane, struct buffer_pool *pool,
                        struct gpu_decode *const *files, int count, struct error *err)
{
    (void)pool;
    struct rig *rig = CONTAINER_OF(lane, struct rig, lane);
    int number = atomic_fetch_add(&rig->batches, 1);
    bool fits = true;
    for (int i = 0; i < count; i++) {
        struct queued_file *file = CONTAINER_OF(files[i], struct queued_file, decode);
        file->batch = number;
        file->batch_size = count;
        fits &= file->header.shape.width != TOO_WIDE_FOR_MEMORY;
    }
    sem_post(&rig->started);
    sem_wait(&rig->may_end);
    sem_post(&rig->may_end);
    return fits || fail(err, ERR_DEVICE_MEMORY, "no room");
}

static void on_done(struct gpu_decode *const *files, int count)
{
    for (int i = 0; i < count; i++)
        sem_post(&CONTAINER_OF(files[i], struct queued_file, decode)->rig->done);
}

static struct queued_file *add(struct rig *rig, int width, bool high_priority)
{
    struct queued_file *file = &rig->queued[rig->queued_count++];
    *file = (struct queued_file){
        .decode = {.header = &file->header, .high_priority = high_priority, .done = on_done},
        .header = {.shape = {width, ROWS, 3}},
        .rig = rig,
    };
    file->decode.scan = buffer_new(rig->pool, 1, &file->decode.err);
    decode_queue_add(rig->queue, &file->decode);
    return file;
}

/* Every test starts with one file on the device. A lone file that waited would hang here. */
static void open_rig(struct rig *rig, int width)
{
    static const struct gpu_backend backend = {.open_lane = fake_open_lane,
                                               .close_lane = fake_close_lane};
    struct error err;
    *rig = (struct rig){{&backend}, .pool = buffer_pool_new(0)};
    sem_init(&rig->started, 0, 0);
    sem_init(&rig->may_end, 0, 0);
    sem_init(&rig->done, 0, 0);
    rig->queue = decode_queue_open(&rig->device, rig->pool, fake_decode, &err);
    add(rig, width, false);
    sem_wait(&rig->started);
}

static void finish(struct rig *rig)
{
    sem_post(&rig->may_end);
    for (int i = 0; i < rig->queued_count; i++)
        sem_wait(&rig->done);
    decode_queue_close(rig->queue);
    assert_int_equal(buffer_pool_usage(rig->pool).live, 0);
    buffer_pool_free(rig->pool);
}

static void a_second_batch_starts_once_it_is_full(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, 10);
    double before = decode_queue_wait(rig.queue);
    for (int i = 1; i < DECODE_BATCH_PLACES; i++)
        add(&rig, 10, false);
    assert_true(decode_queue_wait(rig.queue) > before);
    add(&rig, 10, false);
    sem_wait(&rig.started);
    finish(&rig);
    assert_int_equal(rig.queued[1].batch_size, DECODE_BATCH_PLACES);
}

static void large_files_take_more_places(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, 10);
    struct queued_file *half = add(&rig, PLACE_WIDTH * DECODE_BATCH_PLACES / 2, false);
    struct queued_file *small = add(&rig, 10, false);
    struct queued_file *huge = add(&rig, MAX_SIDE, false);
    sem_wait(&rig.started);
    sem_wait(&rig.started);
    finish(&rig);
    assert_int_equal(half->batch, small->batch);
    assert_int_equal(huge->batch_size, 1);
}

static void a_small_file_does_not_wait_for_a_large_one(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, MAX_SIDE);
    add(&rig, 10, false);
    sem_wait(&rig.started);
    assert_int_equal(rig.queued[1].batch, 1);
    finish(&rig);
}

static void an_urgent_file_waits_for_no_batch(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, 10);
    add(&rig, 10, false);
    struct queued_file *urgent = add(&rig, 10, true);
    sem_wait(&rig.started);
    assert_int_equal(urgent->batch, 1);
    finish(&rig);
}

static void a_file_without_room_spares_its_batch_mates(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, 10);
    struct queued_file *large = add(&rig, TOO_WIDE_FOR_MEMORY, false),
                       *small = add(&rig, 10, false);
    finish(&rig);
    assert_int_equal(large->decode.err.code, ERR_DEVICE_MEMORY);
    assert_int_equal(small->decode.err.code, ERR_NONE);
    assert_int_equal(small->batch_size, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_batch_starts_once_it_is_full),
        cmocka_unit_test(large_files_take_more_places),
        cmocka_unit_test(a_small_file_does_not_wait_for_a_large_one),
        cmocka_unit_test(an_urgent_file_waits_for_no_batch),
        cmocka_unit_test(a_file_without_room_spares_its_batch_mates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
