/* The memory budget, and the pool's part in it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "compute/base/buffer.h"
#include "compute/engine/budget.h"

static void bodies_get_half_at_most(void **state)
{
    (void)state;
    struct budget budget = {.limit = 100};
    struct error err;
    assert_false(budget_take_body(&budget, 51, &err));
    assert_int_equal(err.code, ERR_TOO_LARGE);
    assert_true(budget_take_body(&budget, 30, &err));
    assert_false(budget_take_body(&budget, 21, &err));
    assert_int_equal(err.code, ERR_OVERLOADED);
    budget.answers = 60;
    assert_false(budget_take_body(&budget, 11, &err));
    assert_true(budget_take_body(&budget, 10, &err));
    assert_int_equal(budget_used(&budget), 100);
}

static void a_lone_job_may_take_all_but_several_leave_room_for_bodies(void **state)
{
    (void)state;
    struct budget budget = {.limit = 100, .bodies = 5};
    assert_int_equal(budget_take_job(&budget, 95), BUDGET_TAKEN);
    budget.jobs = 40;
    assert_int_equal(budget_take_job(&budget, 36), BUDGET_WAIT);
    assert_int_equal(budget_take_job(&budget, 35), BUDGET_TAKEN);
    assert_int_equal(budget.jobs, 75);
}

static void unsent_answers_leave_that_room_too(void **state)
{
    (void)state;
    struct budget budget = {.limit = 100, .answers = 60};
    assert_int_equal(budget_take_job(&budget, 16), BUDGET_WAIT);
    budget.answers = 25;
    assert_int_equal(budget_take_job(&budget, 75), BUDGET_TAKEN);
}

static void a_job_waits_only_for_what_will_end(void **state)
{
    (void)state;
    struct budget budget = {.limit = 100, .bodies = 50, .answers = 1};
    assert_int_equal(budget_take_job(&budget, 60), BUDGET_WAIT);
    budget.answers = 0;
    assert_int_equal(budget_take_job(&budget, 60), BUDGET_STUCK);
    assert_int_equal(budget.jobs, 0);
}

static void a_small_task_passes_unless_such_are_all_that_the_first_waits_for(void **state)
{
    struct budget budget = {.limit = 160, .jobs = 150};
    assert_int_equal(budget_take_job(&budget, 10), BUDGET_WAIT);
    struct reservation small = budget_pass(&budget, 10, 155, false);
    assert_int_equal(small.bytes, 10);
    assert_int_equal(budget_pass(&budget, 1, 155, true).bytes, 0); /* It is full. */
    budget.jobs -= 150;
    assert_int_equal(budget_take_job(&budget, 155), BUDGET_WAIT);
    assert_int_equal(budget_pass(&budget, 1, 155, false).bytes, 0);
    budget_count(&budget, small, -1);
    assert_int_equal(budget_take_job(&budget, 155), BUDGET_TAKEN);
}

static void a_large_task_passes_only_while_it_may_delay_the_first(void **state)
{
    struct budget budget = {.limit = 160, .answers = 60};
    assert_false(budget_fits_but_for_passers(&budget, 120));
    assert_int_equal(budget_pass(&budget, 50, 120, false).bytes, 0);
    assert_int_equal(budget_pass(&budget, 50, 120, true).bytes, 50);
    budget.answers = 0;
    assert_int_equal(budget_take_job(&budget, 120), BUDGET_WAIT);
    assert_true(budget_fits_but_for_passers(&budget, 120));
}

static void idle_buffers_make_way_below_the_ceiling(void **state)
{
    (void)state;
    struct error err;
    struct buffer_pool *pool = buffer_pool_new(64 * MIB);
    buffer_pool_set_ceiling(pool, 10 * MIB);
    for (size_t size = MIB; size <= 8 * MIB; size += MIB) {
        struct buffer *buffer = buffer_new(pool, size, &err);
        struct buffer_pool_usage usage = buffer_pool_usage(pool);
        assert_in_range(usage.live + usage.idle, size, 10 * MIB);
        assert_true(size != 2 * MIB || usage.idle >= MIB);
        buffer_release(buffer);
    }
    buffer_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bodies_get_half_at_most),
        cmocka_unit_test(a_lone_job_may_take_all_but_several_leave_room_for_bodies),
        cmocka_unit_test(unsent_answers_leave_that_room_too),
        cmocka_unit_test(a_job_waits_only_for_what_will_end),
        cmocka_unit_test(a_small_task_passes_unless_such_are_all_that_the_first_waits_for),
        cmocka_unit_test(a_large_task_passes_only_while_it_may_delay_the_first),
        cmocka_unit_test(idle_buffers_make_way_below_the_ceiling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
