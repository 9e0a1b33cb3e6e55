#include "compute/plan/estimate.h"

#include <stdlib.h>

#include "compute/plan/strips.h"

bool plan_uses_floats(const struct plan *plan)
{
    for (int index = 0; index < plan->step_count; index++) {
        const struct step *step = plan->steps[index];
        const struct kernel *kernel = step->kernel;
        struct task task = step_task(step, shape_rect(step->shape));
        if (kernel && !(kernel->is_integer && kernel->is_integer(&task, step->args)))
            return true;
    }
    return false;
}

/* The most that is alive at once, when each image is freed after the last pass that reads it. */
static size_t host_bytes(const struct plan *plan, const struct demand *demands,
                         const struct strips *strips)
{
    size_t peak = 0;
    for (int pass = 0; pass < plan->step_count; pass++) {
        if (strips[pass].role != STRIPS_PASS)
            continue;
        size_t alive = strips[pass].work_bytes * strips[pass].threads;
        for (int i = 0; i <= pass; i++)
            if (strips[i].role == STRIPS_PASS && strips[i].last_pass >= pass)
                alive += step_bytes(plan->steps[i], demands[i].rect);
        peak = max_size(peak, alive);
    }
    return peak;
}

static void add_step(struct plan_estimate *estimate, const struct step *step, struct rect rect)
{
    struct cost seconds = step_seconds(step, rect);
    estimate->cpu_seconds += seconds.cpu;
    estimate->gpu_seconds += seconds.gpu;
    estimate->launches += step->kernel != NULL;
    estimate->source_bytes += step->source ? step_bytes(step, rect) : 0;
}

struct plan_estimate plan_estimate_step(const struct plan *plan, const struct step *step,
                                        struct rect rect, int threads)
{
    /* The tally, and as much again to sort it. */
    size_t fixed_bytes = 2 * plan_tally_bytes(plan);
    struct plan_estimate estimate = {.result_bytes = step_bytes(step, rect),
                                     .host_bytes = fixed_bytes};
    struct demand *demands = plan_demand(plan, step, rect);
    struct strips *strips = demands ? plan_strips(plan, step, demands, threads) : NULL;
    if (strips) {
        size_t largest = 0;
        for (int index = 0; index < plan->step_count; index++) {
            if (!demands[index].readers)
                continue;
            add_step(&estimate, plan->steps[index], demands[index].rect);
            largest = max_size(largest, step_bytes(plan->steps[index], demands[index].rect));
        }
        /* A GPU run reuses its buffers, so a chain needs few at a time. */
        estimate.device_bytes = fixed_bytes + plan->bytes + estimate.source_bytes +
                                largest * min_int(estimate.launches, 3);
        estimate.host_bytes += host_bytes(plan, demands, strips);
    }
    free(strips);
    free(demands);
    return estimate;
}

struct plan_estimate plan_estimate(const struct plan *plan, struct rect rect, int threads)
{
    struct plan_estimate estimate = plan_estimate_step(plan, plan->current.step, rect, threads);
    if (plan->rest.count)
        estimate.result_bytes = min_size(estimate.result_bytes, shape_bytes(plan->forecast.shape));
    estimate.uses_floats = plan->rest.count || plan_uses_floats(plan);
    estimate.cpu_seconds += plan->forecast.cpu_seconds;
    estimate.gpu_seconds += plan->forecast.gpu_seconds;
    return estimate;
}
