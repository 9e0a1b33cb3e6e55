/*
 * The engine's routes through a device's JPEG coder, which need no such hardware here: this file
 * stands in for the CUDA back end, with an OpenCL device and a coder that does as it is told.
 */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "api/parse/chain.h"
#include "compute/engine/engine.h"
#include "compute/executors/gpu/codec.h"

#define SIDE 1024
#define DEVICE_GREY 40 /* What the coder makes of every file, so that its work can be told. */
#define FILE_GREY 200

static struct {
    struct gpu_backend backend;
    bool has_device;
    struct buffer_pool *pool;
    enum error_code decode_error, encode_error;
    bool hangs;
    atomic_bool is_held;
    sem_t let_go;
} coder;

struct asked {
    const char *executor;
    const struct codec *format;
    bool exact;
};

struct request {
    struct job job;
    struct job_request asked;
    struct job_file input;
    struct job_output output;
    struct job_result result;
    struct file file;
    sem_t answered, released;
};

struct fixture {
    struct engine *engine;
    struct arena arena;
    struct file jpeg;
};

static struct image grey(int level)
{
    struct image image = {0};
    struct error err;
    if (image_new(&image, coder.pool, (struct shape){SIDE, SIDE, 3, SAMPLE_U8}, &err))
        memset(image.pixels, level, shape_bytes(image.shape));
    return image;
}

static bool selftest(struct gpu_lane *lane, struct buffer_pool *pool, struct error *err)
{
    coder.has_device = true;
    return true;
}

static bool can_decode(struct file file, const struct image_header *header)
{
    return true;
}

static double decode_seconds(struct file file, const struct image_header *header)
{
    return 0;
}

static struct prepare_cost prepare_cost(struct file file, const struct image_header *header)
{
    return (struct prepare_cost){0};
}

static bool prepare_decode(struct gpu_decode *decode, struct buffer_pool *pool)
{
    return true;
}

static bool decode_files(struct gpu_lane *lane, struct buffer_pool *pool,
                         struct gpu_decode *const *files, int count, struct error *err)
{
    coder.is_held = coder.hangs;
    if (coder.hangs)
        sem_wait(&coder.let_go);
    struct gpu_decode *decode = files[0];
    struct image image = grey(DEVICE_GREY);
    struct host_rows rows = {image.pixels, image.stride, NULL};
    set_error(&decode->err, coder.decode_error, "as the test asked");
    if (!coder.decode_error && gpu_image_new(&decode->image, lane->device, image.shape,
                                             shape_rect(image.shape), &decode->err)) {
        coder.backend.upload(lane, gpu_image_rows(&decode->image, 0, 0), rows, image.stride, SIDE,
                             &decode->err);
        coder.backend.wait(lane, &decode->err);
    }
    image_release(&image);
    return true;
}

static bool can_encode(struct shape shape, const struct encode_options *options)
{
    return true;
}

static double encode_seconds(struct shape shape, const struct encode_options *options)
{
    return 0;
}

static bool encode(struct gpu_lane *lane, struct buffer_pool *pool, const struct gpu_image *image,
                   const struct encode_options *options, struct file *file, struct error *err)
{
    if (coder.encode_error || !image->buffer)
        return fail(err, coder.encode_error, "as the test asked");
    struct buffer *buffer = buffer_copy(coder.pool, (struct bytes){(const u8 *)"GPU", 3}, err);
    *file = (struct file){buffer_bytes(buffer), buffer};
    return buffer;
}

static const struct gpu_codec obedient_codec = {
    &codec_jpeg,    selftest,     can_decode, decode_seconds, prepare_cost,
    prepare_decode, decode_files, can_encode, encode_seconds, encode};

const struct gpu_codec *const gpu_codecs[] = {&obedient_codec, NULL};

static double no_time(struct gpu_lane *lane, int first, int second)
{
    (void)lane, (void)first, (void)second;
    return 0;
}

static int discover(struct gpu_device **devices, int capacity, struct error *why_none)
{
    (void)capacity;
    if (!opencl_backend.discover(devices, 1, why_none))
        return 0;
    coder.backend = opencl_backend;
    coder.backend.seconds_between = no_time;
    devices[0]->backend = &coder.backend;
    devices[0]->info.executor = "cuda";
    devices[0]->info.is_gpu = true;
    devices[0]->info.shares_memory = false;
    snprintf(devices[0]->info.id, sizeof devices[0]->info.id, "cuda:0");
    return 1;
}

const struct gpu_backend cuda_backend = {.executor = "cuda", .discover = discover};

static bool prepare(struct job *job, struct job_request *request, struct error *err)
{
    (void)err;
    *request = ((struct request *)job)->asked;
    return true;
}

static void answer(struct job *job, const struct job_result *result)
{
    struct request *request = (struct request *)job;
    request->result = *result;
    if (!result->err.code)
        request->file = result->inputs->outputs->file;
    buffer_retain(request->file.buffer);
    sem_post(&request->answered);
}

static void release(struct job *job)
{
    sem_post(&((struct request *)job)->released);
}

static int set_up(void **state)
{
    static const char *const executors[] = {"openmp", "cuda", NULL};
    struct engine_settings settings = {
        .executors = executors,
        .threads = 1,
        .queue = 4,
        .memory = GIB,
        .timeout = 120,
        .max_pixels = INT32_MAX,
        .formats = UINT_MAX,
    };
    struct error err;
    memset(&coder, 0, sizeof coder);
    sem_init(&coder.let_go, 0, 0);
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    if (!fixture)
        return -1;
    fixture->engine = engine_open(&settings, &err);
    engine_await_devices(fixture->engine);
    coder.pool = engine_pool(fixture->engine);
    struct image image = grey(FILE_GREY);
    struct codec_env env = {coder.pool, .threads = 1};
    bool ok = codec_jpeg.encode(&env, &image, &(struct encode_options){90}, &fixture->jpeg, &err);
    image_release(&image);
    return ok ? 0 : -1;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    buffer_release(fixture->jpeg.buffer);
    engine_close(fixture->engine);
    arena_free(&fixture->arena);
    free(fixture);
    return 0;
}

/* Inverts the fixture's file, and returns once that is answered. */
static struct request *ask(struct fixture *fixture, struct asked asked)
{
    struct error err;
    struct request *request = arena_alloc(&fixture->arena, sizeof *request);
    *request = (struct request){
        {.prepare = prepare, .answer = answer, .release = release},
        {&request->input, 1, .outputs = &request->output, .output_count = 1,
         .executor = asked.executor, .exact = asked.exact},
        {.file = fixture->jpeg},
        {.format = asked.format, .options.quality = 90},
    };
    sem_init(&request->answered, 0, 0);
    sem_init(&request->released, 0, 0);
    assert_true(chain_from_text(&fixture->arena, "invert", &request->asked.chain, &err));
    assert_true(engine_submit(fixture->engine, &request->job, &err));
    sem_wait(&request->answered);
    return request;
}

/* The answer's first byte; an error as its negated code. */
static int first_byte(struct fixture *fixture, struct asked asked, const char *executor)
{
    const struct request *request = ask(fixture, asked);
    const struct job_result *result = &request->result;
    assert_string_equal(result->executor, executor);
    int byte = result->err.code ? -(int)result->err.code : request->file.bytes.data[0];
    buffer_release(request->file.buffer);
    return byte;
}

static void needs_device(void)
{
    if (!coder.has_device)
        skip();
}

static void the_device_codes_unless_the_request_is_exact(void **state)
{
    needs_device();
    struct asked raw = {.executor = "cuda", .format = &codec_raw}, jpeg = {.executor = "cuda"};
    assert_int_equal(first_byte(*state, raw, "cuda"), 255 - DEVICE_GREY);
    assert_int_equal(first_byte(*state, jpeg, "cuda"), 'G');
    raw.exact = jpeg.exact = true;
    assert_int_equal(first_byte(*state, raw, "cuda"), 255 - FILE_GREY);
    assert_int_equal(first_byte(*state, jpeg, "cuda"), 0xff);

    struct engine_status status;
    engine_status(((struct fixture *)*state)->engine, &status);
    struct codec_status counts = device_codec(&status.devices[0], &codec_jpeg);
    assert_int_equal(counts.decodes, 2);
    assert_int_equal(counts.encodes, 1);
}

static void the_cpu_codes_what_the_device_refuses(void **state)
{
    needs_device();
    coder.decode_error = ERR_DAMAGED_IMAGE;
    coder.encode_error = ERR_UNSUPPORTED_FORMAT;
    struct asked raw = {.executor = "cuda", .format = &codec_raw}, jpeg = {.executor = "cuda"};
    assert_int_equal(first_byte(*state, raw, "cuda"), 255 - FILE_GREY);
    assert_int_equal(first_byte(*state, jpeg, "cuda"), 0xff);
}

static void a_device_lost_in_its_decoder_is_retired(void **state)
{
    needs_device();
    coder.decode_error = ERR_DEVICE_LOST;
    struct asked raw = {.executor = "cuda", .format = &codec_raw};
    assert_int_equal(first_byte(*state, raw, "cuda"), -ERR_EXECUTOR_UNAVAILABLE);
    struct engine_status status;
    engine_status(((struct fixture *)*state)->engine, &status);
    assert_int_equal(status.devices[0].state, DEVICE_LOST);
}

static void a_job_leaves_a_hung_decoder_but_is_kept_for_it(void **state)
{
    needs_device();
    coder.hangs = true;
    struct request *request = ask(*state, (struct asked){0});
    assert_true(coder.is_held);
    assert_string_equal(request->result.executor, "openmp");
    buffer_release(request->file.buffer);
    assert_int_equal(sem_trywait(&request->released), -1);
    sem_post(&coder.let_go);
    sem_wait(&request->released);
    assert_int_equal(sem_trywait(&request->answered), -1);
}

#define WITH_ENGINE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_ENGINE(the_device_codes_unless_the_request_is_exact),
        WITH_ENGINE(the_cpu_codes_what_the_device_refuses),
        WITH_ENGINE(a_device_lost_in_its_decoder_is_retired),
        WITH_ENGINE(a_job_leaves_a_hung_decoder_but_is_kept_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
