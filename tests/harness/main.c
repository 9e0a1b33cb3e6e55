/*
 * Checks that every operation gives the same bytes on every executor, for the whole result and for
 * a random part of it. With openmp, every tier and thread count is compared with one thread of the
 * base tier. Devices alone are compared with the fastest of those, which saves most of the time.
 */
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/parse/chain.h"
#include "compute/executors/runner.h"
#include "compute/plan/chain.h"
#include "compute/plan/estimate.h"
#include "tests/harness/calls.h"
#include "tests/harness/chains.h"
#include "tests/harness/chains_paint.h"
#include "tests/harness/pictures.h"

#define MAX_DEVICES 8 /* Of one executor. */
#define EXIT_SKIPPED 77
#define KINDS 12 /* Three types, four channel counts. */
#define KIND_RGB8 2
#define LARGE_PIXELS 10000
#define TRIES 2000 /* Few random calls of perspective are valid. */

static const char usage[] =
    "usage: harness [--executor openmp,opencl,cuda] [--seed N] [--rounds N] [--only TEXT]\n"
    "               [--size WxH]...\n"
    "  --rounds  random calls of each operation at each size\n"
    "  --only    only the operations and chosen chains that contain TEXT\n"
    "  --size    in place of the usual sizes\n";

struct contender {
    char name[32];
    struct runner *runner;
    struct cpu_runner cpu;
    struct gpu_runner gpu;
};

struct harness {
    struct random random;
    struct buffer_pool *pool;
    struct cpu_runner reference;
    struct contender contenders[2 * ISA_COUNT + 2 * MAX_DEVICES];
    int contender_count;
    const char *only;
    int rounds;
    struct source *inputs[KINDS], *named[4]; /* Made when first used, for one size. */
    struct source *bands;                    /* While it is set, it is the input, as data. */
    int passed, failed;
    int declined;         /* Chains with floats, by devices that take only integers. */
    struct error refusal; /* Of the last chain, if it had one. */
};

struct outcome {
    struct run_result result;
    struct findings findings;
};

static struct shape shape_of_kind(int width, int height, int kind)
{
    return (struct shape){width, height, kind % 4 + 1, kind / 4};
}

/* Any name is an image; its first letter picks one of a few. */
static struct source *find_image(void *context, const char *name, struct error *err)
{
    struct harness *self = context;
    return self->named[name[0] % COUNT_OF(self->named)];
}

static bool build(struct harness *self, struct plan *plan, struct source *input, struct chain chain,
                  struct runner *runner, struct error *err)
{
    struct plan_env env = {
        self->pool,      .max_pixels = 64 << 20, .max_dabs = 100000, .find_image = find_image,
        .context = self, .runner = runner,       .threads = 1};
    env.all_bands = self->bands;
    return plan_build(plan, &env, input, chain, err);
}

/* An empty `part` asks for the whole answer. */
static bool evaluate(struct harness *self, struct runner *runner, struct source *input,
                     struct chain chain, struct rect part, struct outcome *out, struct error *err)
{
    struct plan plan;
    *out = (struct outcome){0};
    bool ok = build(self, &plan, input, chain, runner, err);
    if (ok) {
        struct run run = run_of_plan(&plan);
        run.rect = rect_is_empty(part) ? run.rect : part;
        ok = plan_run(run, &out->result, err) &&
             plan_finish(&plan, &out->result.image, out->result.tally, &out->findings, err);
    }
    plan_free(&plan);
    return ok;
}

static void outcome_release(struct outcome *outcome)
{
    run_result_release(&outcome->result);
    buffer_release(outcome->findings.storage);
}

static bool same_pixels(const struct image *whole, struct rect part, const struct image *got,
                        struct error *err)
{
    struct shape shape = shape_of_part(whole->shape, part);
    if (memcmp(&shape, &got->shape, sizeof shape) != 0)
        return fail(err, ERR_INTERNAL, "another shape");
    for (int y = 0; y < part.height; y++) {
        const u8 *a = image_at(whole, part.x, part.y + y), *b = image_at(got, 0, y);
        if (memcmp(a, b, shape_row_bytes(shape)) == 0)
            continue;
        int at = 0;
        while (a[at] == b[at])
            at++;
        return fail(err, ERR_INTERNAL, "byte %d of pixel (%d, %d) is %d, not %d, in %dx%d+%d+%d",
                    at % pixel_bytes(shape), part.x + at / pixel_bytes(shape), part.y + y, b[at],
                    a[at], part.width, part.height, part.x, part.y);
    }
    return true;
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
    return size == 0 || memcmp(a, b, size) == 0;
}

static bool same_findings(const struct findings *a, const struct findings *b, struct error *err)
{
    bool same = a->kind == b->kind;
    if (same && a->kind == FINDINGS_COLOR)
        same = same_bytes(a->color, b->color, sizeof a->color);
    if (same && a->kind == FINDINGS_STATISTICS)
        same = a->storage->size == b->storage->size &&
               same_bytes(a->storage->data, b->storage->data, a->storage->size);
    if (same && a->kind == FINDINGS_PLACEHOLDER)
        same =
            same_bytes(a->placeholder.color, b->placeholder.color, sizeof a->placeholder.color) &&
            !strcmp(a->placeholder.blurhash, b->placeholder.blurhash) &&
            same_bytes(a->placeholder.thumbhash, b->placeholder.thumbhash,
                       sizeof a->placeholder.thumbhash);
    if (same && a->kind == FINDINGS_CORNERS)
        same =
            a->corners.count == b->corners.count && a->corners.truncated == b->corners.truncated &&
            a->corners.max_response == b->corners.max_response &&
            same_bytes(a->corners.peaks, b->corners.peaks, sizeof(struct peak) * a->corners.count);
    return same || fail(err, ERR_INTERNAL, "other findings");
}

static bool agrees(struct harness *self, struct runner *runner, struct source *input,
                   struct chain chain, struct rect part, const struct outcome *expected,
                   struct error *err)
{
    struct outcome got;
    const struct image *whole = &expected->result.image;
    bool ok = evaluate(self, runner, input, chain, part, &got, err) &&
              same_pixels(whole, rect_is_empty(part) ? shape_rect(whole->shape) : part,
                          &got.result.image, err) &&
              same_findings(&expected->findings, &got.findings, err);
    outcome_release(&got);
    return ok;
}

static struct rect random_part(struct random *random, struct shape shape)
{
    int x = random_below(random, shape.width), y = random_below(random, shape.height);
    x = random_below(random, 2) ? x : x & -16; /* Aligned parts keep the fast paths. */
    return make_rect(x, y, 1 + random_below(random, shape.width - x),
                     1 + random_below(random, shape.height - y));
}

static void record(struct harness *self, bool ok, const char *who, const char *text,
                   struct shape shape, const struct error *err)
{
    self->passed += ok;
    self->failed += !ok;
    if (!ok)
        printf("FAILED on %s, %d x %d x %d %s: %.600s\n  %s\n", who, shape.width, shape.height,
               shape.channels, sample_type_name(shape.type), text, err->detail);
}

static void compare(struct harness *self, struct source *input, struct chain chain,
                    const char *text, bool has_parts)
{
    struct error err;
    struct outcome expected;
    if (!evaluate(self, &self->reference.runner, input, chain, (struct rect){0}, &expected, &err)) {
        record(self, false, "the reference", text, input->shape, &err);
        outcome_release(&expected);
        return;
    }
    for (int i = 0; i < self->contender_count; i++) {
        struct runner *runner = self->contenders[i].runner;
        bool ok = agrees(self, runner, input, chain, (struct rect){0}, &expected, &err) &&
                  (!has_parts || agrees(self, runner, input, chain,
                                        random_part(&self->random, expected.result.image.shape),
                                        &expected, &err));
        if (!ok && runner->integers_only && err.code == ERR_EXECUTOR_UNAVAILABLE)
            self->declined++;
        else
            record(self, ok, self->contenders[i].name, text, input->shape, &err);
    }
    outcome_release(&expected);
}

/* False if the chain does not suit this picture, or would take more than `seconds`. */
static bool check(struct harness *self, struct shape shape, const char *text, double seconds)
{
    struct source **input =
        self->bands ? &self->bands : &self->inputs[shape.type * 4 + shape.channels - 1];
    if (!*input)
        *input = random_picture(&self->random, self->pool, shape);
    struct arena arena = {0};
    struct chain chain;
    struct plan plan = {0};
    struct error err = {0};
    bool parses = chain_from_text(&arena, text, &chain, &err);
    bool suits = parses && build(self, &plan, *input, chain, NULL, &err) &&
                 plan_estimate(&plan, run_of_plan(&plan).rect, 1).cpu_seconds <= seconds &&
                 plan_resume(&plan, &self->reference.runner, &err);
    if (suits)
        compare(self, *input, chain, text, !plan.finish);
    else if (!parses && text[0] != '[')
        record(self, false, "the parser", text, shape, &err);
    self->refusal = err;
    plan_free(&plan);
    arena_free(&arena);
    return suits;
}

static const struct op *random_inner_op(struct random *random)
{
    int count = 1;
    while (ops[count])
        count++;
    const struct op *op = ops[random_below(random, count)];
    return op->ends_chain ? random_inner_op(random) : op;
}

/* One call of `op`, after another operation one time in three. */
static void check_random_call(struct harness *self, const struct op *op, struct shape shape)
{
    double seconds = 5e-4 + 3e-8 * shape.width * shape.height;
    bool checked = false;
    bool is_absent = false;
    for (int try = 0; try < TRIES && !checked && !is_absent; try++) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        fputc('[', out);
        bool is_alone = random_below(&self->random, 3) != 0;
        if (!is_alone) {
            write_random_call(out, &self->random, random_inner_op(&self->random), shape);
            fputc(',', out);
        }
        write_random_call(out, &self->random, op, shape);
        fputc(']', out);
        fclose(out);
        checked = check(self, shape, text, seconds);
        is_absent = !checked && is_alone && self->refusal.code == ERR_UNKNOWN_OPERATION;
        free(text);
    }
    if (is_absent)
        printf("skipped: %s\n", self->refusal.detail);
    else if (!checked)
        record(self, false, "the generator", op->name, shape,
               &(struct error){.detail = "it found no call that suits this picture"});
}

/* A large picture takes RGB u8, which has the most fast paths, and the other kinds in turns. */
static void check_chosen(struct harness *self, const char *const *chains, int width, int height)
{
    for (int turn = random_below(&self->random, KINDS); *chains; chains++, turn++)
        for (int kind = 0; kind < KINDS && strstr(*chains, self->only); kind++)
            if (width * height <= LARGE_PIXELS || kind == KIND_RGB8 || kind == turn % KINDS)
                check(self, shape_of_kind(width, height, kind), *chains,
                      0.05 + 3e-8 * width * height);
}

static void check_bands(struct harness *self, int width, int height)
{
    static const int channels[] = {2, 4, 5, 19};
    struct shape shape = {width, height, channels[random_below(&self->random, COUNT_OF(channels))],
                          random_below(&self->random, KINDS / 4)};
    self->bands = random_picture(&self->random, self->pool, shape);
    for (const char *const *chain = band_chains; *chain; chain++)
        if (strstr(*chain, self->only))
            check(self, shape, *chain, 0.05 + 3e-8 * width * height);
    source_release(self->bands);
    self->bands = NULL;
}

static void check_size(struct harness *self, int width, int height)
{
    struct random *random = &self->random;
    for (int i = 0; i < COUNT_OF(self->named); i++)
        self->named[i] = random_picture(random, self->pool,
                                        shape_of_kind(1 + random_below(random, width + 8),
                                                      1 + random_below(random, height + 8),
                                                      random_below(random, KINDS)));
    check_chosen(self, filter_chains, width, height);
    check_chosen(self, paint_chains, width, height);
    check_chosen(self, web_chains, width, height);
    check_bands(self, width, height);

    bool large = width * height > LARGE_PIXELS;
    int turn = random_below(random, KINDS);
    for (const struct op *const *op = ops; *op; op++) {
        int calls = strstr((*op)->name, self->only) ? self->rounds * (large ? 2 : KINDS) : 0;
        for (int i = 0; i < calls; i++, turn++)
            check_random_call(self, *op, shape_of_kind(width, height, turn % KINDS));
        if (calls)
            check(self, shape_of_kind(width, height, turn++ % 4), (*op)->example, 5);
    }

    for (int i = 0; i < KINDS; i++) {
        source_release(self->inputs[i]);
        self->inputs[i] = NULL;
    }
    for (int i = 0; i < COUNT_OF(self->named); i++)
        source_release(self->named[i]);
}

static void add_cpu_tiers(struct harness *self)
{
    self->reference = cpu_runner(self->pool, ISA_BASE, 1);
    for (enum isa isa = ISA_BASE; isa < ISA_COUNT; isa++) {
        if (isa > isa_detect()) {
            printf("skipped: this processor has no %s\n", isa_name(isa));
            continue;
        }
        for (int threads = isa == ISA_BASE ? 3 : 1; threads <= 3; threads += 2) {
            struct contender *added = &self->contenders[self->contender_count++];
            snprintf(added->name, sizeof added->name, "%s with %d threads", isa_name(isa), threads);
            added->cpu = cpu_runner(self->pool, isa, threads);
            added->runner = &added->cpu.runner;
        }
    }
}

static void add_devices(struct harness *self, const struct gpu_backend *backend)
{
    struct gpu_device *devices[MAX_DEVICES];
    struct error err;
    int count = backend->discover(devices, MAX_DEVICES, &err);
    if (!count)
        printf("skipped: %s\n", err.detail);
    for (int i = 0; i < count; i++) {
        struct gpu_lane *lane =
            backend->open(devices[i], &err) ? backend->open_lane(devices[i], false, &err) : NULL;
        if (!lane) {
            printf("%s\n", err.detail);
            exit(EXIT_FAILURE);
        }
        printf("%s is %s\n", devices[i]->info.id, devices[i]->info.name);
        struct contender *added = &self->contenders[self->contender_count++];
        snprintf(added->name, sizeof added->name, "%s", devices[i]->info.id);
        added->gpu = gpu_runner(self->pool, lane);
        added->runner = &added->gpu.runner;
    }
}

static void close_devices(struct harness *self)
{
    for (int i = 0; i < self->contender_count; i++) {
        if (!self->contenders[i].gpu.lane)
            continue;
        struct gpu_device *device = self->contenders[i].gpu.lane->device;
        device->backend->close_lane(self->contenders[i].gpu.lane);
        device->backend->close(device);
    }
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"executor", required_argument, NULL, 'e'}, {"seed", required_argument, NULL, 's'},
        {"rounds", required_argument, NULL, 'r'},   {"only", required_argument, NULL, 'o'},
        {"size", required_argument, NULL, 'z'},     {0},
    };
    int sizes[16][2] = {{1, 1},   {2, 2},   {1, 9},     {7, 1},    {5, 3},    {16, 16},
                        {33, 17}, {67, 71}, {1100, 41}, {4097, 3}, {3, 4097}, {513, 513}};
    int given_sizes = 0;
    const char *executor = "openmp";
    struct harness self = {.random = {1}, .only = "", .rounds = 1};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        char *end;
        if (option == 'e') {
            executor = optarg;
        } else if (option == 's') {
            self.random.state = strtoull(optarg, NULL, 10);
        } else if (option == 'r') {
            self.rounds = (int)strtol(optarg, NULL, 10);
        } else if (option == 'o') {
            self.only = optarg;
        } else if (option == 'z' && given_sizes + 1 < COUNT_OF(sizes) && strchr(optarg, 'x')) {
            sizes[given_sizes][0] = (int)strtol(optarg, &end, 10);
            sizes[given_sizes][1] = (int)strtol(end + 1, NULL, 10);
            sizes[++given_sizes][0] = 0;
        } else {
            fputs(usage, stderr);
            return EXIT_FAILURE;
        }
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%s, seed %" PRIu64 "\n", executor, self.random.state);

    /* No buffer may start out with the last run's pixels, or an unwritten one would pass. */
    mallopt(M_PERTURB, 0xa5);
    self.pool = buffer_pool_new(0);
    self.reference = cpu_runner(self.pool, isa_detect(), (int)sysconf(_SC_NPROCESSORS_ONLN));
    if (strstr(executor, "openmp"))
        add_cpu_tiers(&self);
    if (strstr(executor, "opencl"))
        add_devices(&self, &opencl_backend);
    if (strstr(executor, "cuda"))
        add_devices(&self, &cuda_backend);

    for (int i = 0; self.contender_count && sizes[i][0] > 0; i++) {
        check_size(&self, sizes[i][0], sizes[i][1]);
        printf("%d x %d is done\n", sizes[i][0], sizes[i][1]);
    }
    close_devices(&self);
    buffer_pool_free(self.pool);
    if (!self.contender_count)
        return EXIT_SKIPPED;
    if (self.declined)
        printf("skipped: %d chains with floats, on devices that take only integers\n",
               self.declined);
    printf("%d passed, %d failed\n", self.passed, self.failed);
    return self.failed || !self.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
