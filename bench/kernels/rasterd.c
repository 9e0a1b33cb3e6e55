/*
 * bench_kernels EXECUTOR THREADS CHANNELS:CHAIN... prints the median seconds of each chain, on
 * pixels that are already where the executor works. The chain "copy" times the floor. Each result
 * is first checked against the base CPU tier.
 */
#include <sysexits.h>

#include "api/parse/chain.h"
#include "bench/kernels/timing.h"
#include "compute/base/clock.h"
#include "compute/base/parallel.h"
#include "compute/executors/runner.h"
#include "compute/plan/chain.h"

#define CPU_REPEATS 9
#define COPY_PIECES 60

struct bench {
    struct buffer_pool *pool;
    struct runner *runner;
    struct gpu_lane *lane; /* NULL on the CPU. */
    int threads;
    struct gpu_image filler[2];
};

struct picture_source {
    struct source source;
    struct bench *bench;
    struct image image;
    struct gpu_image resident;
};

static struct error err;

static bool copy_on_device(struct gpu_lane *lane, struct gpu_image *to, struct gpu_image *from)
{
    size_t bytes = shape_bytes(from->shape);
    return lane->device->backend->copy(lane, (struct gpu_rows){to->buffer, 0, bytes},
                                       (struct gpu_rows){from->buffer, 0, bytes}, bytes, 1, &err);
}

/* Keeps the device busy while the timed work is queued, so that the host's pace is not timed. */
static void queue_filler(struct bench *bench)
{
    for (int i = 0; i < 4; i++)
        must(copy_on_device(bench->lane, &bench->filler[0], &bench->filler[1]), err.detail);
}

static const struct image *host_pixels(const struct source *source)
{
    return &CONTAINER_OF(source, const struct picture_source, source)->image;
}

static bool device_pixels(struct source *source, struct gpu_lane *lane, struct rect part,
                          struct gpu_image *image, struct error *error)
{
    struct picture_source *self = CONTAINER_OF(source, struct picture_source, source);
    queue_filler(self->bench);
    *image = gpu_image_retain(&self->resident);
    return true;
}

static void open_picture(struct picture_source *self, struct bench *bench, const u8 *rgba,
                         int channels)
{
    static const struct source_class class = {.image = host_pixels,
                                              .read_on_device = device_pixels};
    struct shape shape = {WIDTH, HEIGHT, channels, SAMPLE_U8};
    *self = (struct picture_source){{&class, 1, shape, 1}, bench};
    must(image_new(&self->image, bench->pool, shape, &err), err.detail);
    take_channels(self->image.pixels, rgba, channels);
    struct gpu_lane *lane = bench->lane;
    if (!lane)
        return;
    struct host_rows rows = {self->image.pixels, self->image.stride};
    must(gpu_image_new(&self->resident, lane->device, shape, shape_rect(shape), &err) &&
             lane->device->backend->upload(lane, gpu_image_rows(&self->resident, 0, 0), rows,
                                           rows.stride, HEIGHT, &err) &&
             lane->device->backend->wait(lane, &err),
         err.detail);
}

/* One thread is timed by its own clock, which other programs on the machine do not run on. */
static double cpu_clock(const struct bench *bench)
{
    return bench->threads == 1 ? clock_thread_seconds() : clock_now();
}

static bool copy_piece(void *context, int index, int thread, struct error *error)
{
    struct image *pair = context;
    int rows = HEIGHT / COPY_PIECES;
    memcpy(image_at(&pair[0], 0, index * rows), image_at(&pair[1], 0, index * rows),
           pair[0].stride * rows);
    return true;
}

static double time_copy(struct bench *bench, struct picture_source *to, struct picture_source *from)
{
    struct gpu_lane *lane = bench->lane;
    if (!lane) {
        double start = cpu_clock(bench);
        parallel_for(bench->threads, COPY_PIECES, copy_piece,
                     (struct image[]){to->image, from->image}, NULL, &err);
        return cpu_clock(bench) - start;
    }
    const struct gpu_backend *backend = lane->device->backend;
    queue_filler(bench);
    must(backend->mark(lane, 0, &err) && copy_on_device(lane, &to->resident, &from->resident) &&
             backend->mark(lane, 1, &err) && backend->wait(lane, &err),
         err.detail);
    return backend->seconds_between(lane, 0, 1);
}

/* Any image that a chain names is another of the copies. */
static struct source *find_image(void *context, const char *name, struct error *error)
{
    return context;
}

struct answer {
    struct run_result result;
    struct findings findings;
};

static void answer_release(struct answer *answer)
{
    run_result_release(&answer->result);
    buffer_release(answer->findings.storage);
    *answer = (struct answer){0};
}

/* With findings, the time runs until they are ready on the host. */
static double time_plan(struct bench *bench, struct runner *runner, const struct plan *plan,
                        bool to_host, struct answer *answer)
{
    answer_release(answer);
    struct run run = run_of_plan(plan);
    run.to_host = to_host;
    run.to_device = !to_host;
    struct run_result *result = &answer->result;
    double start = cpu_clock(bench);
    must(runner->run(runner, &run, result, &err), err.detail);
    double ran = cpu_clock(bench);
    must(plan_finish(plan, &result->image, result->tally, &answer->findings, &err), err.detail);
    double finishing = plan->finish ? cpu_clock(bench) - ran + result->download_seconds : 0;
    return (bench->lane ? result->compute_seconds : ran - start) + finishing;
}

static struct bytes bytes_of(const struct answer *answer)
{
    const struct corners *corners = &answer->findings.corners;
    if (answer->findings.kind == FINDINGS_CORNERS)
        return (struct bytes){(const u8 *)corners->peaks, sizeof(struct peak) * corners->count};
    if (answer->findings.kind == FINDINGS_STATISTICS)
        return buffer_bytes(answer->findings.storage);
    return buffer_bytes(answer->result.image.buffer);
}

static double time_chain(struct bench *bench, struct picture_source *pictures, const char *text)
{
    struct arena arena = {0};
    struct chain chain;
    struct plan plans[COPIES];
    struct answer answers[COPIES] = {0};
    must(chain_from_text(&arena, text, &chain, &err), err.detail);
    for (int i = 0; i < COPIES; i++) {
        struct plan_env env = {bench->pool, .threads = bench->threads, .max_pixels = INT64_MAX,
                               .find_image = find_image,
                               .context = &pictures[(i + COPIES / 2) % COPIES].source};
        must(plan_build(&plans[i], &env, &pictures[i].source, chain, &err), err.detail);
    }

    struct cpu_runner base = cpu_runner(bench->pool, ISA_BASE, bench->lane ? 8 : bench->threads);
    time_plan(bench, &base.runner, &plans[0], true, &answers[0]);
    time_plan(bench, bench->runner, &plans[1], true, &answers[1]);
    struct bytes expected = bytes_of(&answers[0]), got = bytes_of(&answers[1]);
    must(got.size && got.size == expected.size && memcmp(got.data, expected.data, got.size) == 0,
         "the result is empty, or differs from the base tier's");

    double seconds[COPIES + GPU_REPEATS];
    int repeats = bench->lane ? GPU_REPEATS : CPU_REPEATS;
    for (int i = 0; i < COPIES + repeats; i++)
        seconds[i] =
            time_plan(bench, bench->runner, &plans[i % COPIES], false, &answers[i % COPIES]);
    for (int i = 0; i < COPIES; i++) {
        answer_release(&answers[i]);
        plan_free(&plans[i]);
    }
    arena_free(&arena);
    return median(seconds + COPIES, repeats);
}

static double time_case(struct bench *bench, struct picture_source *pictures, const char *text)
{
    if (strcmp(text, "copy") != 0)
        return time_chain(bench, pictures, text);
    double seconds[GPU_REPEATS];
    for (int i = 0; i < GPU_REPEATS; i++)
        seconds[i] = time_copy(bench, &pictures[(i + COPIES / 2) % COPIES], &pictures[i % COPIES]);
    return median(seconds, GPU_REPEATS);
}

static void open_gpu(struct bench *bench, const struct gpu_backend *backend)
{
    struct gpu_device *devices[8];
    int count = backend->discover(devices, COUNT_OF(devices), &err), i = 0;
    while (i < count && !devices[i]->info.is_gpu)
        i++;
    if (i == count) {
        fprintf(stderr, "%s\n", count ? "none of its devices is a GPU" : err.detail);
        exit(EX_UNAVAILABLE);
    }
    must(backend->open(devices[i], &err), err.detail);
    bench->lane = backend->open_lane(devices[i], false, &err);
    must(bench->lane != NULL, err.detail);
    struct shape shape = {WIDTH, HEIGHT, 3, SAMPLE_U8};
    for (int j = 0; j < 2; j++)
        must(gpu_image_new(&bench->filler[j], devices[i], shape, shape_rect(shape), &err),
             err.detail);
}

int main(int argc, char **argv)
{
    must(argc > 3, "usage: bench_kernels EXECUTOR THREADS CHANNELS:CHAIN... < RGBA");
    struct bench bench = {buffer_pool_new(GIB), .threads = (int)strtol(argv[2], NULL, 10)};
    if (strcmp(argv[1], "openmp") != 0)
        open_gpu(&bench, strcmp(argv[1], "cuda") == 0 ? &cuda_backend : &opencl_backend);
    struct cpu_runner cpu = cpu_runner(bench.pool, isa_detect(), bench.threads);
    struct gpu_runner gpu =
        bench.lane ? gpu_runner(bench.pool, bench.lane) : (struct gpu_runner){0};
    bench.runner = bench.lane ? &gpu.runner : &cpu.runner;

    u8 *rgba = read_picture();
    static struct picture_source pictures[5][COPIES]; /* By channels. */
    for (int arg = 3; arg < argc; arg++) {
        int channels = argv[arg][0] - '0';
        must(channels >= 1 && channels <= 4 && argv[arg][1] == ':', "expected CHANNELS:CHAIN");
        for (int i = 0; i < COPIES && !pictures[channels][i].bench; i++)
            open_picture(&pictures[channels][i], &bench, rgba, channels);
        printf("%.9f\n", time_case(&bench, pictures[channels], argv[arg] + 2));
    }
    free(rgba);
    return EXIT_SUCCESS;
}
