/* Runs cmocka tests of codecs on OpenCL and on CUDA. It must come before the project's headers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "compute/executors/gpu/gpu.h"

/* Each test's state. */
struct bench {
    struct buffer_pool *pool;
    struct gpu_device *device;
    struct gpu_lane *lane; /* NULL without a device. */
};

static inline void needs_device(const struct bench *bench)
{
    if (bench->lane)
        return;
    skip();
    abort(); /* Not reached, which the analyser cannot tell. */
}

static inline struct image fetch_image(const struct bench *bench, const struct gpu_image *from)
{
    struct error err;
    struct image image;
    assert_true(image_new(&image, bench->pool, from->shape, &err));
    assert_true(bench->device->backend->download(
        bench->lane, (struct host_rows){image.pixels, image.stride}, gpu_image_rows(from, 0, 0),
        shape_row_bytes(from->shape), from->shape.height, &err));
    assert_true(gpu_settle(bench->lane, true, &err));
    return image;
}

static inline int run_on(const struct gpu_backend *backend, struct CMUnitTest *tests, size_t count)
{
    struct error err;
    struct bench bench = {0};
    if (backend->discover(&bench.device, 1, &err)) {
        if (backend->open(bench.device, &err))
            bench.lane = backend->open_lane(bench.device, false, &err);
        if (!bench.lane) {
            print_error("%s\n", err.detail);
            return 1;
        }
    }
    bench.pool = buffer_pool_new(MIB);
    for (size_t i = 0; i < count; i++)
        tests[i].initial_state = &bench;
    int failures = _cmocka_run_group_tests(backend->executor, tests, count, NULL, NULL);
    if (bench.lane) {
        backend->close_lane(bench.lane);
        backend->close(bench.device);
    }
    buffer_pool_free(bench.pool);
    return failures;
}

static inline int run_on_devices(struct CMUnitTest *tests, size_t count)
{
    return run_on(&opencl_backend, tests, count) + run_on(&cuda_backend, tests, count);
}
