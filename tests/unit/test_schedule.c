/* The scheduler's choice on made-up devices, and how it learns. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail

#include "compute/engine/schedule.h"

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
    struct situation situation;
    struct calibration calibration;
};

static int set_up(void **state)
{
    struct machine *machine = *state = calloc(1, sizeof *machine);
    if (!machine)
        return -1;
    for (int i = 0; i < DEVICE_COUNT; i++)
        machine->snapshots[i] = (struct device_snapshot){
            .info = &infos[i],
            .ready = true,
            .speeds = {1, i == HOST ? 5e-6 : 60e-6, 25e9},
            .lanes = 10,
            .encodes_jpeg = i == CUDA || i == SECOND_CUDA,
        };
    machine->situation = (struct situation){machine->snapshots, DEVICE_COUNT, .threads = 16,
                                            .calibration = &machine->calibration, .now = 1000};
    return 0;
}

static int tear_down(void **state)
{
    free(*state);
    return 0;
}

/* RGB samples in and out, through a chain that takes `weight` ns a pixel on one core. */
static struct workload samples(double pixels, double weight)
{
    return (struct workload){
        .shrink = 1,
        .cpu_seconds = pixels * weight * 1e-9,
        .gpu_seconds = pixels * weight * 5e-12,
        .launches = 2,
        .input_bytes = pixels * 3,
        .source_bytes = pixels * 3,
        .result_bytes = pixels * 3,
    };
}

static struct workload jpeg(double pixels, double weight)
{
    struct workload workload = samples(pixels, weight);
    workload.input_decode_seconds = pixels * 8e-9;
    workload.encode_seconds = pixels * 4e-9;
    workload.device_may_encode = true;
    return workload;
}

static uint32_t candidates(const struct machine *machine, const char *executor)
{
    return schedule_candidates(machine->snapshots, DEVICE_COUNT, executor);
}

static struct placement route_for(const struct machine *machine, struct workload workload)
{
    return schedule_placement(&workload, &machine->situation, candidates(machine, NULL));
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
    assert_int_equal(route_for(machine, samples(64 * 64, 10)).device, HOST);
    assert_int_equal(route_for(machine, samples(12e6, 0.3)).device, HOST);
    assert_int_equal(route_for(machine, samples(12e6, 10)).device, CUDA);
    machine->snapshots[CUDA].speeds.compute = machine->snapshots[SECOND_CUDA].speeds.compute = 100;
    assert_int_equal(route_for(machine, samples(12e6, 10)).device, HOST);
}

static void a_large_jpeg_stays_on_the_device_throughout(void **state)
{
    struct machine *machine = *state;
    machine->snapshots[SECOND_CUDA].decode_seconds = 14e-3;
    struct placement placement = route_for(machine, jpeg(12e6, 0.3));
    assert_int_equal(placement.device, SECOND_CUDA);
    assert_true(placement.device_decodes && placement.device_encodes);
    assert_true(placement.decode.seconds == 0 && placement.encode.seconds == 0);
    assert_in_range(placement.finish * 1e3, 14, 16);
}

static void the_cpu_decodes_while_the_decoder_is_behind(void **state)
{
    struct machine *machine = *state;
    machine->snapshots[CUDA].decode_seconds = 0.2;
    struct placement placement = route_for(machine, jpeg(12e6, 3));
    assert_int_equal(placement.device, CUDA);
    assert_true(!placement.device_decodes && placement.device_encodes);
    machine->situation.core_wait = 0.15;
    assert_true(route_for(machine, jpeg(12e6, 3)).device_decodes);
}

static void scarce_cores_are_taken_only_for_a_clear_gain(void **state)
{
    struct machine *machine = *state;
    struct workload workload = jpeg(12e6, 1);
    machine->snapshots[CUDA].decode_seconds = 1.5 * workload.input_decode_seconds;
    assert_false(route_for(machine, workload).device_decodes);
    machine->situation.load = (struct load){16, .waiting = 32};
    assert_true(route_for(machine, workload).device_decodes);
    machine->snapshots[CUDA].decode_seconds = 4 * workload.input_decode_seconds;
    assert_false(route_for(machine, workload).device_decodes);
}

static void idle_cores_help_a_slow_device_and_make_way_for_a_fast_one(void **state)
{
    struct machine *machine = *state;
    struct workload workload = jpeg(2e6, 1);
    machine->snapshots[SECOND_CUDA].ready = false;
    machine->snapshots[CUDA].decode_seconds = 1e-3;
    machine->snapshots[CUDA].lane_wait = 0.05;
    machine->situation.load = (struct load){16, .jobs = 64, .feeding = 0.3};
    assert_int_equal(route_for(machine, workload).device, HOST);
    machine->situation.load = (struct load){16, .jobs = 64, .feeding = 6};
    struct placement placement = route_for(machine, workload);
    assert_true(placement.device == CUDA && placement.device_decodes && placement.device_encodes);
    machine->snapshots[CUDA].lane_wait = 3;
    machine->situation.load = (struct load){16, .jobs = 64, .feeding = 12};
    assert_int_equal(route_for(machine, workload).device, HOST);
}

/* Busy cores have slowed the decoder, and hardly any of them feed it. */
static void a_crowd_leaves_the_cores_for_a_fast_device_but_not_for_a_slow_one(void **state)
{
    struct machine *machine = *state;
    struct workload workload = jpeg(256 * 256, 1);
    machine->snapshots[SECOND_CUDA].ready = false;
    machine->snapshots[CUDA].decode_seconds = 3e-3;
    machine->situation.threads = 1;
    machine->situation.load = (struct load){16, .jobs = 12, .feeding = 0.3};
    assert_false(route_for(machine, workload).device_decodes);
    machine->situation.load = (struct load){16, .jobs = 45, .waiting = 9, .feeding = 0.3};
    machine->situation.core_wait = 0.6e-3;
    assert_true(route_for(machine, workload).device_decodes);
    machine->snapshots[CUDA].lane_wait = 15e-3;
    assert_int_equal(route_for(machine, workload).device, HOST);
}

static void a_few_jobs_come_back_to_the_cores_once_the_crowd_has_gone(void **state)
{
    struct machine *machine = *state;
    machine->snapshots[SECOND_CUDA].ready = false;
    machine->snapshots[CUDA].decode_seconds = 1.5e-3;
    machine->situation.threads = 1;
    machine->situation.load = (struct load){16, .jobs = 50, .feeding = 2};
    assert_true(route_for(machine, jpeg(256 * 256, 1)).device_decodes);
    machine->situation.load.jobs = 12;
    assert_false(route_for(machine, jpeg(256 * 256, 1)).device_decodes);
}

static void a_device_draws_no_more_of_a_crowd_than_its_lanes_can_take(void **state)
{
    struct machine *machine = *state;
    machine->snapshots[SECOND_CUDA].ready = false;
    machine->snapshots[CUDA].decode_seconds = 1e-3;
    machine->snapshots[CUDA].speeds.latency = 4e-3;
    machine->situation.threads = 1;
    machine->situation.load = (struct load){16, .jobs = 128};
    assert_int_equal(route_for(machine, jpeg(256 * 256, 10)).device, HOST);
    machine->snapshots[CUDA].lanes = 100;
    assert_int_equal(route_for(machine, jpeg(256 * 256, 10)).device, CUDA);
}

static void a_device_that_is_costly_to_feed_loses_its_small_jobs(void **state)
{
    struct machine *machine = *state;
    machine->snapshots[SECOND_CUDA].ready = false;
    machine->snapshots[CUDA].decode_seconds = 1e-3;
    machine->situation.load = (struct load){16, .jobs = 64, .feeding = 6};
    struct placement placement = route_for(machine, jpeg(256 * 256, 1));
    assert_int_equal(placement.device, CUDA);
    for (int i = 0; i < ESTIMATOR_SAMPLES; i++)
        calibration_record(&machine->calibration, placement.launch.key, placement.launch.modelled,
                           2e-3, machine->situation.now);
    assert_false(route_for(machine, jpeg(256 * 256, 1)).device_decodes);
    assert_true(route_for(machine, jpeg(12e6, 1)).launch.seconds == placement.launch.seconds);
}

static void a_team_pays_for_all_its_threads(void **state)
{
    struct machine *machine = *state;
    assert_int_equal(route_for(machine, samples(12e6, 0.3)).device, HOST);
    machine->situation.load = (struct load){16, .waiting = 32};
    assert_int_equal(route_for(machine, samples(12e6, 0.3)).device, CUDA);
}

static void no_device_is_asked_about_a_tiny_job_unless_the_cores_are_held_up(void **state)
{
    struct machine *machine = *state;
    struct situation *situation = &machine->situation;
    struct workload tiny = jpeg(64 * 64, 1), large = jpeg(2e6, 1);
    struct placement placement;
    assert_true(schedule_on_host(&tiny, situation, candidates(machine, NULL), &placement));
    assert_int_equal(placement.device, HOST);
    assert_false(schedule_on_host(&tiny, situation, candidates(machine, "cuda"), &placement));
    assert_false(schedule_on_host(&large, situation, candidates(machine, NULL), &placement));
    assert_true(schedule_on_host(&large, situation, candidates(machine, "openmp"), &placement));
    situation->core_wait = 48 * route_for(machine, tiny).finish / 16;
    situation->load = (struct load){16, .waiting = 48};
    assert_true(schedule_on_host(&tiny, situation, candidates(machine, NULL), &placement));
    situation->core_wait = 0.1;
    assert_false(schedule_on_host(&tiny, situation, candidates(machine, NULL), &placement));
}

static void a_named_device_decodes_even_where_the_cpu_would_be_quicker(void **state)
{
    struct machine *machine = *state;
    struct workload workload = jpeg(64 * 64, 1);
    machine->snapshots[CUDA].decode_seconds = 0.2;
    struct placement placement = schedule_placement(&workload, &machine->situation, 1 << CUDA);
    assert_false(placement.device_decodes);
    workload.names_executor = true;
    placement = schedule_placement(&workload, &machine->situation, 1 << CUDA);
    assert_true(placement.device_decodes && placement.device_encodes);
}

static void shrink_on_load_counts_for_the_cpu_alone(void **state)
{
    struct machine *machine = *state;
    struct workload workload = samples(12e6, 10);
    workload.result_bytes = 64 * 64 * 3;
    workload.input_decode_seconds = 50e-3;
    double full = schedule_placement(&workload, &machine->situation, 1 << HOST).run.seconds;
    machine->snapshots[CUDA].decode_seconds = 14e-3;
    double on_device = schedule_placement(&workload, &machine->situation, 1 << CUDA).run.seconds;
    workload.shrink = 1.0 / 16;
    assert_true(schedule_placement(&workload, &machine->situation, 1 << HOST).run.seconds <
                full / 10);
    assert_true(schedule_placement(&workload, &machine->situation, 1 << CUDA).run.seconds ==
                on_device);
}

static void work_follows_stored_pixels(void **state)
{
    struct machine *machine = *state;
    struct workload view = samples(12e6, 1);
    view.input_bytes = 0;
    view.result_bytes = 512 * 384 * 3;
    assert_int_equal(route_for(machine, view).device, HOST);
    machine->snapshots[SECOND_CUDA].resident_bytes = view.source_bytes;
    assert_int_equal(route_for(machine, view).device, SECOND_CUDA);
}

static void a_burst_is_shared_by_speed(void **state)
{
    struct machine *machine = *state;
    int jobs[DEVICE_COUNT] = {0};
    machine->situation.threads = 1;
    machine->snapshots[SECOND_CUDA].speeds = (struct speeds){2, 120e-6, 12.5e9};
    for (int i = 0; i < 3000; i++) {
        struct placement placement = route_for(machine, samples(2e6, 10));
        jobs[placement.device]++;
        if (placement.device == HOST)
            machine->situation.core_wait += placement.run.seconds / 16;
        else
            machine->snapshots[placement.device].lane_wait += placement.run.seconds;
    }
    /* They finish 800, 1540 and 775 such jobs a second. */
    assert_in_range(jobs[HOST], 730, 800);
    assert_in_range(jobs[CUDA], 1450, 1540);
    assert_in_range(jobs[SECOND_CUDA], 720, 790);
}

/* Runs a job where the scheduler says; there it takes `factor` times the model. */
static int run_job(struct machine *machine, double gpu_factor)
{
    struct workload workload = samples(12e6, 10);
    struct placement placement =
        schedule_placement(&workload, &machine->situation, 1 << HOST | 1 << CUDA);
    double seconds = placement.run.modelled * (placement.device == CUDA ? gpu_factor : 1);
    machine->situation.now += 0.1;
    calibration_record(&machine->calibration, placement.run.key, placement.run.modelled, seconds,
                       machine->situation.now);
    return placement.device;
}

static int jobs_on_gpu(struct machine *machine, int count, double gpu_factor)
{
    int jobs = 0;
    for (int i = 0; i < count; i++)
        jobs += run_job(machine, gpu_factor) == CUDA;
    return jobs;
}

static void one_slow_run_changes_nothing(void **state)
{
    assert_int_equal(run_job(*state, 5000), CUDA);
    assert_int_equal(jobs_on_gpu(*state, 20, 1), 20);
}

static void a_slow_device_is_left_but_not_for_ever(void **state)
{
    assert_int_equal(jobs_on_gpu(*state, 30, 50), 3);
    assert_in_range(jobs_on_gpu(*state, 1000, 50), 2, 10);
    jobs_on_gpu(*state, 300, 1);
    assert_int_equal(jobs_on_gpu(*state, 100, 1), 100);
}

static void a_thick_stream_of_noisy_samples_gives_a_steady_verdict(void **state)
{
    struct calibration *calibration = &((struct machine *)*state)->calibration;
    struct calibration_key key = {1, 2};
    unsigned seed = 1;
    for (int i = 0; i < 5000; i++) {
        double now = 1000 + i * 50e-6;
        calibration_record(calibration, key, 1e-3, (1 + rand_r(&seed) % 201 / 100.0) * 1e-3, now);
        if (i > 500)
            assert_in_range(calibration_predict(calibration, key, 1e-3, now) * 1e6, 1800, 2200);
    }
}

static void times_under_load_are_not_held_against_a_lone_job(void **state)
{
    struct machine *machine = *state;
    machine->situation.crowded = true;
    jobs_on_gpu(machine, 5, 50);
    assert_int_equal(run_job(machine, 50), HOST);
    machine->situation.crowded = false;
    assert_int_equal(run_job(machine, 1), CUDA);
}

#define ON_MACHINE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_MACHINE(auto_counts_a_card_once_and_leaves_the_cpu_to_openmp),
        ON_MACHINE(a_named_executor_has_no_stand_in),
        ON_MACHINE(a_stalled_device_gets_only_jobs_with_no_other_place),
        ON_MACHINE(small_or_light_work_stays_and_heavy_work_goes),
        ON_MACHINE(a_large_jpeg_stays_on_the_device_throughout),
        ON_MACHINE(the_cpu_decodes_while_the_decoder_is_behind),
        ON_MACHINE(scarce_cores_are_taken_only_for_a_clear_gain),
        ON_MACHINE(idle_cores_help_a_slow_device_and_make_way_for_a_fast_one),
        ON_MACHINE(a_crowd_leaves_the_cores_for_a_fast_device_but_not_for_a_slow_one),
        ON_MACHINE(a_few_jobs_come_back_to_the_cores_once_the_crowd_has_gone),
        ON_MACHINE(a_device_draws_no_more_of_a_crowd_than_its_lanes_can_take),
        ON_MACHINE(a_device_that_is_costly_to_feed_loses_its_small_jobs),
        ON_MACHINE(a_team_pays_for_all_its_threads),
        ON_MACHINE(no_device_is_asked_about_a_tiny_job_unless_the_cores_are_held_up),
        ON_MACHINE(a_named_device_decodes_even_where_the_cpu_would_be_quicker),
        ON_MACHINE(shrink_on_load_counts_for_the_cpu_alone),
        ON_MACHINE(work_follows_stored_pixels),
        ON_MACHINE(a_burst_is_shared_by_speed),
        ON_MACHINE(one_slow_run_changes_nothing),
        ON_MACHINE(a_slow_device_is_left_but_not_for_ever),
        ON_MACHINE(a_thick_stream_of_noisy_samples_gives_a_steady_verdict),
        ON_MACHINE(times_under_load_are_not_held_against_a_lone_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
