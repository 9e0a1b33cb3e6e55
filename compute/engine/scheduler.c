#include "compute/engine/scheduler.h"

#include <math.h>
#include <strings.h>

/* What each further thread adds to a run, since they share memory and cores. */
#define THREAD_YIELD 0.7
/* The host's time for the launches and waits of one task on a GPU. */
#define FEEDING_SECONDS 0.2e-3

/* A card that works under CUDA is not counted again under OpenCL. */
static bool is_second_view(const struct load *load, const struct device_info *info)
{
    for (int i = 0; i < load->device_count; i++) {
        const struct device_info *other = load->devices[i].info;
        if (load->devices[i].ready && other != info && device_is_named(other, "cuda") &&
            *info->bus_id && strcasecmp(other->bus_id, info->bus_id) == 0)
            return true;
    }
    return false;
}

uint32_t scheduler_candidates(const struct load *load, const char *executor)
{
    uint32_t willing = 0, fitting = 0, prompt = 0;
    for (int i = 0; i < load->device_count; i++) {
        const struct device_snapshot *device = &load->devices[i];
        if (!device->ready || device->excluded ||
            (executor && !device_is_named(device->info, executor)))
            continue;
        willing |= 1U << i;
        if (!device->stalled)
            prompt |= 1U << i;
        /* An OpenCL device that is the CPU would only take the cores from OpenMP. */
        if (i == HOST_DEVICE ||
            (device->info->is_gpu && (executor || !is_second_view(load, device->info))))
            fitting |= 1U << i;
    }
    uint32_t candidates = prompt ? prompt : willing;
    return candidates & fitting ? candidates & fitting : candidates;
}

/* How many times as fast as one core the CPU runs a plan, when `tasks` share the cores. */
static double speed_up(const struct load *load, int tasks)
{
    return 1 + THREAD_YIELD * (max_int(load->cores / tasks, 1) - 1);
}

struct placement scheduler_price(const struct workload *workload, const struct load *load)
{
    const struct device_snapshot *device = &load->devices[workload->device];
    bool on_host = workload->device == HOST_DEVICE;
    double threads = on_host ? speed_up(load, load->tasks) : 1;
    struct placement result = {0};
    memcpy(result.modelled, workload->seconds, sizeof result.modelled);
    result.modelled[COST_RUN] = device->speeds.latency +
                                workload->seconds[COST_RUN] * device->speeds.compute / threads +
                                workload->copied_bytes / device->speeds.bus;

    double on_cores = on_host ? 0 : FEEDING_SECONDS, length = 0;
    for (int stage = 0; stage < COST_STAGES; stage++) {
        int owner = device_of_stage(workload->device, stage);
        result.expected[stage] = result.modelled[stage] *
                                 estimator_read(&load->devices[owner].estimators[stage], load->now);
        result.finish += result.expected[stage];
        if (owner == HOST_DEVICE) {
            on_cores += result.expected[stage] * (stage == COST_RUN ? threads : 1);
            length += workload->seconds[stage];
        }
    }
    result.core_class = core_class(length, false);
    result.finish += device->lane_wait + load->core_waits[result.core_class];
    result.cost = result.finish + on_cores * (load->tasks - 1) / load->cores;

    double fastest =
        on_host ? fmin(device->speeds.compute, 1) / speed_up(load, 1) : device->speeds.compute;
    result.least_seconds = workload->seconds[COST_DECODE] + workload->seconds[COST_RUN] * fastest +
                           workload->seconds[COST_ENCODE];
    return result;
}
