/* The device memory pool, over a made-up driver that counts its calls. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "compute/executors/gpu/memory.h"

struct fake {
    struct gpu_device device;
    size_t left; /* What the driver can still give. */
    int allocations;
};

static void *fake_allocate(struct gpu_device *device, size_t size, struct error *err)
{
    struct fake *fake = CONTAINER_OF(device, struct fake, device);
    if (size > fake->left) {
        set_error(err, ERR_DEVICE_MEMORY, "the driver is out of memory");
        return NULL;
    }
    fake->left -= size;
    fake->allocations++;
    size_t *handle = malloc(sizeof *handle);
    *handle = size;
    return handle;
}

static void fake_free(struct gpu_device *device, void *handle)
{
    CONTAINER_OF(device, struct fake, device)->left += *(size_t *)handle;
    free(handle);
}

static void open_fake(struct fake *fake, size_t memory, size_t budget, size_t idle_limit)
{
    static const struct gpu_backend backend = {.allocate = fake_allocate, .free = fake_free};
    struct error err;
    *fake = (struct fake){{&backend}, memory};
    assert_true(gpu_pool_open(&fake->device, budget, idle_limit, &err));
}

static struct gpu_buffer *take(struct fake *fake, size_t size)
{
    struct error err;
    struct gpu_buffer *buffer = gpu_buffer_new(&fake->device, size, &err);
    assert_non_null(buffer);
    assert_true(*(size_t *)buffer->handle >= size + GPU_BUFFER_SLACK);
    return buffer;
}

static void similar_sizes_reuse_one_block(void **state)
{
    (void)state;
    struct fake fake;
    open_fake(&fake, GIB, GIB, GIB);
    for (size_t size = 33 * MIB; size < 40 * MIB; size += MIB)
        gpu_buffer_release(take(&fake, size));
    assert_int_equal(fake.allocations, 1);
    gpu_pool_close(&fake.device);
    assert_int_equal(fake.left, GIB);
}

static void the_budget_holds_and_idle_memory_makes_way(void **state)
{
    (void)state;
    struct fake fake;
    struct error err;
    open_fake(&fake, GIB, 100 * MIB, GIB);
    struct gpu_buffer *first = gpu_buffer_retain(take(&fake, 60 * MIB));
    gpu_buffer_release(first);
    assert_null(gpu_buffer_new(&fake.device, 70 * MIB, &err));
    assert_int_equal(err.code, ERR_DEVICE_MEMORY);
    gpu_buffer_release(first);
    gpu_buffer_release(take(&fake, 70 * MIB));
    assert_true(GIB - fake.left <= 100 * MIB);
    gpu_pool_close(&fake.device);
}

static void a_full_driver_gets_idle_memory_back_before_a_job_fails(void **state)
{
    (void)state;
    struct fake fake;
    struct error err;
    open_fake(&fake, 100 * MIB, GIB, GIB);
    gpu_buffer_release(take(&fake, 60 * MIB));
    gpu_buffer_release(take(&fake, 70 * MIB));
    assert_null(gpu_buffer_new(&fake.device, 200 * MIB, &err));
    assert_int_equal(err.code, ERR_DEVICE_MEMORY);
    assert_int_equal(gpu_memory_usage(&fake.device).live, 0);
    gpu_pool_close(&fake.device);
}

static void the_longest_idle_blocks_go_first(void **state)
{
    (void)state;
    struct fake fake;
    open_fake(&fake, GIB, GIB, 50 * MIB);
    gpu_buffer_release(take(&fake, 15 * MIB));
    gpu_buffer_release(take(&fake, 39 * MIB));
    assert_int_equal(gpu_memory_usage(&fake.device).idle, 40 * MIB);
    assert_int_equal(fake.left, GIB - 40 * MIB);
    gpu_pool_close(&fake.device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(similar_sizes_reuse_one_block),
        cmocka_unit_test(the_budget_holds_and_idle_memory_makes_way),
        cmocka_unit_test(a_full_driver_gets_idle_memory_back_before_a_job_fails),
        cmocka_unit_test(the_longest_idle_blocks_go_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
