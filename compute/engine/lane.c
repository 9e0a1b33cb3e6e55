#include "compute/engine/lane.h"

#include "compute/engine/faults.h"
#include "compute/job/stack.h"

/* Returns the number of tasks. The watchdog can then replace those whose turn never comes. */
static int begin_calls(struct worker *worker, struct job_task *first)
{
    int count = 0;
    pthread_mutex_lock(&worker->engine->lock);
    for (struct job_task *task = first; task; task = task->next_in_group, count++)
        driver_call_begin(worker->device, &task->call, task->placement.expected[COST_RUN]);
    pthread_mutex_unlock(&worker->engine->lock);
    return count;
}

static void run_task(struct job_task *task, struct gpu_runner *runner)
{
    struct executor executor = {&runner->runner, runner->lane, &task->device->coders};
    struct error err;
    double start = clock_now();
    bool ok =
        deadline_check(&task->job->job->deadline, &err) &&
        (task->downloaded ? stack_download(task->job->batch.stack, runner, task->downloaded, &err)
                          : task->work->class->run(task->work, &executor, &err));
    if (!ok)
        task->err = err;
    task->measured[COST_RUN] += clock_now() - start;
    task->device_encoded = task->downloaded || executor.encoded_by || executor.has_stacked;
    task->encoder = executor.encoded_by;
}

static void end_call(struct worker *worker, struct job_task *task)
{
    struct device *device = worker->device;
    driver_call_end(device, &task->call);
    if (task->encoder)
        device->status.codecs[task->encoder - device->coders.items].encodes++;
    if (!task->err.code) {
        device->failures_in_a_row = 0;
    } else if (is_device_error(task->err.code)) {
        worker->fault = task->err;
        device->status.failures++;
        if (task->err.code == ERR_DEVICE_LOST)
            device_retire(device, task->err.detail);
    }
}

void lane_run_group(struct worker *worker, struct job_task *first)
{
    struct gpu_runner runner = gpu_runner(worker->engine->context.pool, worker->lane);
    int count = begin_calls(worker, first);
    /* A wait does not say whose work has failed, so a fault is the whole group's. */
    struct error fault = {ERR_NONE};
    for (struct job_task *task = first; task && !fault.code; task = task->next_in_group) {
        run_task(task, &runner);
        if (is_device_error(task->err.code))
            fault = task->err;
    }
    double start = clock_now();
    gpu_runner_settle(&runner, &fault);
    double share = (clock_now() - start) / count;

    pthread_mutex_lock(&worker->engine->lock);
    for (struct job_task *task = first; task; task = task->next_in_group) {
        if (fault.code)
            task->err = fault;
        task->measured[COST_RUN] += share;
        if (task->work)
            task->work->result.seconds[STAGE_COMPUTE] += share;
        end_call(worker, task);
    }
    pthread_mutex_unlock(&worker->engine->lock);
}
