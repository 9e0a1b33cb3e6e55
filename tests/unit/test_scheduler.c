/* The scheduler's choice on made-up devices, and how it learns. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail

#include "compute/engine/scheduler.h"

enum { HOST, CUDA, SECOND_CUDA, CUDA_UNDER_OPENCL, CPU_UNDER_OPENCL, DEVICE_COUNT };

static const struct device_info infos[DEVICE_COUNT] = {
    {.id = "openmp:0", .executor = "openmp"},
    {.id = "cuda:0", .executor = "cuda", .bus_id = "0000:3b:00", .is_gpu = true},
    {.id = "cuda:1", .executor = "cuda", .bus_id = "0000:5e:00", .is_gpu = true},
    {.id = "opencl:0", .executor = "opencl", .bus_id = "0000:3B:00", .is_gpu = true},
    {.id = "opencl:1", .executor = "opencl"},
};

struct machine {
    struct device_snapshot snapshots[DEVICE_COUNT];
    struct load load;
};

static int set_up(void **state)
{
    struct machine *machine = *state = calloc(1, sizeof *machine);
    if (!machine)
        return -1;
    for (int i = 0; i < DEVICE_COUNT; i++)
        machine->snapshots[i] = (struct device_snapshot){
            .info = &infos[i], .ready = true, .speeds = {1, i == HOST ? 5e-6 : 60e-6, 25e9}};
    machine->load = (struct load){machine->snapshots, DEVICE_COUNT, 16, .tasks = 1, .now = 1000};
    return 0;
}

static int tear_down(void **state)
{
    free(*state);
    return 0;
}

/* RGB samples in and out, through a chain that takes `weight` ns a pixel on one core. */
static struct workload samples(int device, double pixels, double weight)
{
    if (device == HOST)
        return (struct workload){HOST, {[COST_RUN] = pixels * weight * 1e-9}};
    return (struct workload){device, {[COST_RUN] = pixels * weight * 5e-12}, pixels * 6};
}

static uint32_t candidates(const struct machine *machine, const char *executor)
{
    return scheduler_candidates(&machine->load, executor);
}

static struct placement price(const struct machine *machine, struct workload workload)
{
    return scheduler_price(&workload, &machine->load);
}

static int device_for(const struct machine *machine, double pixels, double weight)
{
    int best = HOST;
    for (int i = CUDA; i < DEVICE_COUNT; i++)
        if (candidates(machine, NULL) >> i & 1 &&
            price(machine, samples(i, pixels, weight)).cost <
                price(machine, samples(best, pixels, weight)).cost)
            best = i;
    return best;
}

static void auto_counts_a_card_once_and_leaves_the_cpu_to_openmp(void **state)
{
    struct machine *machine = *state;
    assert_int_equal(candidates(machine, NULL), 1 << HOST | 1 << CUDA | 1 << SECOND_CUDA);
    machine->snapshots[CUDA].excluded = true;
    assert_int_equal(candidates(machine, NULL), 1 << HOST | 1 << SECOND_CUDA);
    machine->snapshots[CUDA].ready = false;
    assert_int_equal(candidates(machine, NULL),
                     1 << HOST | 1 << SECOND_CUDA | 1 << CUDA_UNDER_OPENCL);
    for (int i = 0; i < CPU_UNDER_OPENCL; i++)
        machine->snapshots[i].ready = false;
    assert_int_equal(candidates(machine, NULL), 1 << CPU_UNDER_OPENCL);
}

static void a_named_executor_has_no_stand_in(void **state)
{
    struct machine *machine = *state;
    assert_int_equal(candidates(machine, "CUDA"), 1 << CUDA | 1 << SECOND_CUDA);
    assert_int_equal(candidates(machine, "opencl"), 1 << CUDA_UNDER_OPENCL);
    assert_int_equal(candidates(machine, "opencl:1"), 1 << CPU_UNDER_OPENCL);
    assert_int_equal(candidates(machine, "cuda:2"), 0);
    machine->snapshots[SECOND_CUDA].ready = false;
    assert_int_equal(candidates(machine, "cuda:1"), 0);
}

static void a_stalled_device_gets_only_jobs_with_no_other_place(void **state)
{
    struct machine *machine = *state;
    machine->snapshots[CUDA].stalled = true;
    assert_int_equal(candidates(machine, NULL), 1 << HOST | 1 << SECOND_CUDA);
    assert_int_equal(candidates(machine, "cuda"), 1 << SECOND_CUDA);
    assert_int_equal(candidates(machine, "cuda:0"), 1 << CUDA);
}

static void small_or_light_work_stays_and_heavy_work_goes(void **state)
{
    struct machine *machine = *state;
    assert_int_equal(device_for(machine, 64 * 64, 10), HOST);
    assert_int_equal(device_for(machine, 12e6, 0.3), HOST);
    assert_int_equal(device_for(machine, 12e6, 10), CUDA);
    machine->snapshots[CUDA].speeds.compute = machine->snapshots[SECOND_CUDA].speeds.compute = 100;
    assert_int_equal(device_for(machine, 12e6, 10), HOST);
}

/* Whether a 12 MP file is better decoded by a device that will have it done after `seconds`. */
static bool device_decodes(const struct machine *machine, double seconds)
{
    struct workload on_device = {CUDA, {[COST_DEVICE_DECODE] = seconds}};
    struct workload on_host = {CUDA, {[COST_DECODE] = 0.1}, 36e6};
    return price(machine, on_device).cost < price(machine, on_host).cost;
}

static void the_cpu_decodes_while_the_decoder_is_behind(void **state)
{
    struct machine *machine = *state;
    assert_true(device_decodes(machine, 0.014));
    assert_false(device_decodes(machine, 0.2));
    machine->load.core_waits[core_class(0.1, false)] = 0.15;
    assert_true(device_decodes(machine, 0.2));
}

static void scarce_cores_are_taken_only_for_a_clear_gain(void **state)
{
    struct machine *machine = *state;
    assert_false(device_decodes(machine, 0.15));
    machine->load.tasks = 33;
    assert_true(device_decodes(machine, 0.15));
    assert_false(device_decodes(machine, 0.4));
}

static void long_tasks_on_the_cores_send_no_short_one_away(void **state)
{
    struct machine *machine = *state;
    machine->load.core_waits[core_class(1, false)] = 10;
    assert_int_equal(device_for(machine, 64 * 64, 10), HOST);
}

static void work_follows_stored_pixels(void **state)
{
    struct machine *machine = *state;
    struct workload view = samples(CUDA, 12e6, 1);
    double on_host = price(machine, samples(HOST, 12e6, 1)).cost;
    assert_true(price(machine, view).cost > on_host);
    view.copied_bytes = 512 * 384 * 3;
    assert_true(price(machine, view).cost < on_host);
}

static void a_burst_is_shared_by_speed(void **state)
{
    struct machine *machine = *state;
    int jobs[DEVICE_COUNT] = {0};
    machine->load.tasks = 16;
    machine->snapshots[SECOND_CUDA].speeds = (struct speeds){2, 120e-6, 12.5e9};
    for (int i = 0; i < 3000; i++) {
        int device = device_for(machine, 2e6, 10);
        double seconds = price(machine, samples(device, 2e6, 10)).expected[COST_RUN];
        jobs[device]++;
        if (device == HOST)
            machine->load.core_waits[core_class(0.02, false)] += seconds / 16;
        else
            machine->snapshots[device].lane_wait += seconds;
    }
    /* They finish 800, 1560 and 780 such jobs a second. */
    assert_in_range(jobs[HOST], 730, 800);
    assert_in_range(jobs[CUDA], 1450, 1540);
    assert_in_range(jobs[SECOND_CUDA], 720, 790);
}

/* Runs jobs a tenth of a second apart. The GPU takes `factor` times its model over each. */
static int jobs_on_gpu(struct machine *machine, int count, double factor)
{
    int jobs = 0;
    machine->snapshots[SECOND_CUDA].ready = false;
    for (int i = 0; i < count; i++) {
        int device = device_for(machine, 12e6, 10);
        machine->load.now += 0.1;
        estimator_add(&machine->snapshots[device].estimators[COST_RUN], device == CUDA ? factor : 1,
                      machine->load.now);
        jobs += device == CUDA;
    }
    return jobs;
}

static void one_slow_run_changes_nothing(void **state)
{
    assert_int_equal(jobs_on_gpu(*state, 1, 5000), 1);
    assert_int_equal(jobs_on_gpu(*state, 20, 1), 20);
}

static void a_slow_device_is_left_but_not_for_ever(void **state)
{
    assert_in_range(jobs_on_gpu(*state, 1000, 50), 10, 250);
    jobs_on_gpu(*state, 30, 1);
    assert_int_equal(jobs_on_gpu(*state, 100, 1), 100);
}

#define ON_MACHINE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_MACHINE(auto_counts_a_card_once_and_leaves_the_cpu_to_openmp),
        ON_MACHINE(a_named_executor_has_no_stand_in),
        ON_MACHINE(a_stalled_device_gets_only_jobs_with_no_other_place),
        ON_MACHINE(small_or_light_work_stays_and_heavy_work_goes),
        ON_MACHINE(the_cpu_decodes_while_the_decoder_is_behind),
        ON_MACHINE(scarce_cores_are_taken_only_for_a_clear_gain),
        ON_MACHINE(long_tasks_on_the_cores_send_no_short_one_away),
        ON_MACHINE(work_follows_stored_pixels),
        ON_MACHINE(a_burst_is_shared_by_speed),
        ON_MACHINE(one_slow_run_changes_nothing),
        ON_MACHINE(a_slow_device_is_left_but_not_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
