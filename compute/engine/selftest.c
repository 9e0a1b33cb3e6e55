#include "compute/engine/selftest.h"

#include <math.h>

#include "compute/ops/ops.h"
#include "compute/plan/chain.h"
#include "compute/plan/estimate.h"

#define SMALL_SIDE 67
#define FLOAT_SIDE 19
/* The best of these counts: the first runs fault pages in, and the third pins them. */
#define TRIALS 5
/* A device that is slow enough to take this long shows it in two. */
#define TRIAL_SECONDS 0.1

struct timing {
    double wall, compute, copies;
    struct plan_estimate estimate;
};

static const char *const integer_chain[] = {"blur", "invert", NULL};
/* With alpha, this multiplies, sums with fma, and divides. */
static const char *const float_chain[] = {"gaussian", NULL};
#define MAX_CALLS 2

static uint64_t next_noise(uint64_t state)
{
    return (state ^ state >> 29) * UINT64_C(6364136223846793005) + 1;
}

static bool make_noise(struct image *image, struct buffer_pool *pool, int side, struct error *err)
{
    if (!image_new(image, pool, (struct shape){side, side, 3, SAMPLE_U8}, err))
        return false;
    uint64_t state = 1;
    /* The last word may reach into the buffer's slack. */
    for (size_t at = 0; at < shape_bytes(image->shape); at += sizeof state) {
        state = next_noise(state);
        memcpy(image->pixels + at, &state, sizeof state);
    }
    return true;
}

/* RGBA from 0.5 to 1, but for red, which is denormal. Made of bits, so nothing here can flush. */
static bool make_float_noise(struct image *image, struct buffer_pool *pool, struct error *err)
{
    if (!image_new(image, pool, (struct shape){FLOAT_SIDE, FLOAT_SIDE, 4, SAMPLE_F32}, err))
        return false;
    uint64_t state = 1;
    for (size_t i = 0; i < shape_bytes(image->shape) / sizeof(uint32_t); i++) {
        state = next_noise(state);
        uint32_t exponent = i % 4 ? 126 : 0, bits = exponent << 23 | (uint32_t)(state >> 41);
        memcpy(image->pixels + i * sizeof bits, &bits, sizeof bits);
    }
    return true;
}

/* A call with 1 for every number. */
static bool make_call(struct call *call, struct arena *arena, const char *name, struct error *err)
{
    const struct op *const *op = ops;
    while (*op && strcmp((*op)->name, name) != 0)
        op++;
    if (!*op)
        return fail(err, ERR_INTERNAL, "there is no operation %s", name);
    char *args = arena_alloc(arena, (*op)->args_size);
    if (!args)
        return fail_no_memory(err);
    for (const struct param *param = (*op)->params; param && param->name; param++) {
        if (param->kind == PARAM_INT)
            memcpy(args + param->offset, &(int){1}, sizeof(int));
        if (param->kind == PARAM_REAL)
            memcpy(args + param->offset, &(double){1}, sizeof(double));
    }
    *call = (struct call){*op, args};
    return true;
}

static bool run_chain(struct runner *runner, const char *const *names, const struct image *input,
                      struct run_result *result, struct timing *timing, struct error *err)
{
    struct plan_env env = {.pool = runner->pool, .max_pixels = INT64_MAX, .threads = 1};
    struct arena arena = {0};
    struct call calls[MAX_CALLS];
    struct plan plan = {0};
    struct source *source = source_of_image(input, err);
    bool ok = source;
    int count = 0;
    for (; ok && names[count]; count++)
        ok = make_call(&calls[count], &arena, names[count], err);
    ok = ok && plan_build(&plan, &env, source, (struct chain){calls, count}, err);
    if (ok) {
        struct run run = run_of_plan(&plan);
        double start = clock_now();
        ok = runner->run(runner, &run, result, err);
        *timing = (struct timing){clock_now() - start, result->compute_seconds,
                                  result->upload_seconds + result->download_seconds,
                                  plan_estimate(&plan, run.rect, 1)};
    }
    plan_free(&plan);
    source_release(source);
    arena_free(&arena);
    return ok;
}

static int known_answer(const struct image *input, int x, int y, int channel)
{
    struct rect window = rect_intersect(make_rect(x - 1, y - 1, 3, 3), shape_rect(input->shape));
    int sum = 0, count = window.width * window.height;
    for (int i = 0; i < count; i++)
        sum += image_at(input, window.x + i % window.width, window.y + i / window.width)[channel];
    return UINT8_MAX - (2 * sum + count) / max_int(2 * count, 1);
}

static bool compare(const struct image *input, const struct image *output, struct error *err)
{
    for (int i = 0; i < SMALL_SIDE * SMALL_SIDE * 3; i++) {
        int channel = i % 3, x = i / 3 % SMALL_SIDE, y = i / 3 / SMALL_SIDE;
        int got = image_at(output, x, y)[channel], wanted = known_answer(input, x, y, channel);
        if (got != wanted)
            return fail(err, ERR_DEVICE,
                        "the known-answer test gave %d instead of %d at pixel (%d, %d)", got,
                        wanted, x, y);
    }
    return true;
}

static bool check_integers(struct runner *runner, struct error *err)
{
    struct image input = {0};
    struct run_result result = {0};
    struct timing timing;
    bool ok = make_noise(&input, runner->pool, SMALL_SIDE, err) &&
              run_chain(runner, integer_chain, &input, &result, &timing, err) &&
              compare(&input, &result.image, err);
    run_result_release(&result);
    image_release(&input);
    return ok;
}

static bool compare_floats(const struct image *got, const struct image *wanted, struct error *err)
{
    for (int y = 0; y < FLOAT_SIDE; y++)
        if (memcmp(image_at(got, 0, y), image_at(wanted, 0, y), shape_row_bytes(got->shape)) != 0)
            return fail(err, ERR_DEVICE,
                        "the known-answer test gave other floats than the CPU, in row %d", y);
    return true;
}

/* The CPU's base tier defines the answer. */
static bool check_floats(struct runner *runner, struct error *err)
{
    struct cpu_runner base = cpu_runner(runner->pool, ISA_BASE, 1);
    struct image input = {0};
    struct run_result got = {0}, wanted = {0};
    struct timing timing;
    bool ok = make_float_noise(&input, runner->pool, err) &&
              run_chain(&base.runner, float_chain, &input, &wanted, &timing, err) &&
              run_chain(runner, float_chain, &input, &got, &timing, err) &&
              compare_floats(&got.image, &wanted.image, err);
    run_result_release(&got);
    run_result_release(&wanted);
    image_release(&input);
    return ok;
}

bool selftest_check(struct runner *runner, struct error *err)
{
    return check_integers(runner, err) && (runner->integers_only || check_floats(runner, err));
}

static bool time_chain(struct runner *runner, int side, struct timing *best, struct error *err)
{
    *best = (struct timing){INFINITY, INFINITY, INFINITY};
    for (int trial = 0; trial < TRIALS && (trial < 2 || best->wall < TRIAL_SECONDS); trial++) {
        struct image input = {0};
        struct run_result result = {0};
        struct timing timing;
        bool ok = make_noise(&input, runner->pool, side, err) &&
                  run_chain(runner, integer_chain, &input, &result, &timing, err);
        run_result_release(&result);
        image_release(&input);
        if (!ok)
            return false;
        *best = (struct timing){fmin(best->wall, timing.wall), fmin(best->compute, timing.compute),
                                fmin(best->copies, timing.copies), timing.estimate};
    }
    return true;
}

bool selftest_measure(struct runner *runner, const struct gpu_device *device, struct speeds *speeds,
                      struct error *err)
{
    struct timing small, large;
    if (!time_chain(runner, SMALL_SIDE, &small, err) ||
        !time_chain(runner, device && device->info.is_gpu ? 2048 : 384, &large, err))
        return false;
    const struct plan_estimate *estimate = &large.estimate;
    double expected = device ? estimate->gpu_seconds : estimate->cpu_seconds;
    *speeds = (struct speeds){
        /* One chain is thin evidence that a device beats the reference at everything. */
        .compute = fmax((large.compute - small.compute) / expected, 0.7),
        .latency = small.wall,
        .bus = (double)(estimate->source_bytes + estimate->result_bytes) / fmax(large.copies, 1e-6),
    };
    return true;
}
