/* The known-answer test must tell right floats from nearly right ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "compute/engine/selftest.h"

static void every_tier_passes(void **state)
{
    struct error err;
    struct buffer_pool *pool = buffer_pool_new(0);
    for (enum isa isa = ISA_BASE; isa <= isa_detect(); isa++) {
        struct cpu_runner cpu = cpu_runner(pool, isa, 1);
        assert_true(selftest_check(&cpu.runner, &err));
    }
    buffer_pool_free(pool);
}

#if defined(__x86_64__)
#include <pmmintrin.h>

/* The CPU, with other rules for pictures of floats. */
struct odd_runner {
    struct runner runner;
    unsigned modes;
};

static bool run_oddly(struct runner *runner, const struct run *run, struct run_result *result,
                      struct error *err)
{
    struct cpu_runner cpu = cpu_runner(runner->pool, isa_detect(), 1);
    unsigned usual = _mm_getcsr();
    if (run->step->shape.type == SAMPLE_F32)
        _mm_setcsr(usual | CONTAINER_OF(runner, struct odd_runner, runner)->modes);
    bool ok = cpu.runner.run(&cpu.runner, run, result, err);
    _mm_setcsr(usual);
    return ok;
}

static void a_runner_that_flushes_denormals_or_rounds_otherwise_fails(void **state)
{
    const unsigned modes[] = {_MM_FLUSH_ZERO_ON, _MM_DENORMALS_ZERO_ON, _MM_ROUND_UP};
    struct buffer_pool *pool = buffer_pool_new(0);
    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct error err;
        struct odd_runner odd = {{run_oddly, pool}, modes[i]};
        assert_false(selftest_check(&odd.runner, &err));
        assert_int_equal(err.code, ERR_DEVICE);
        assert_non_null(strstr(err.detail, "floats"));
    }
    buffer_pool_free(pool);
}

#else
static void a_runner_that_flushes_denormals_or_rounds_otherwise_fails(void **state)
{
    skip();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tier_passes),
        cmocka_unit_test(a_runner_that_flushes_denormals_or_rounds_otherwise_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
