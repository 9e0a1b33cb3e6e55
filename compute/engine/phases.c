#include "compute/engine/phases.h"

#include "compute/engine/admission.h"
#include "compute/engine/batch.h"
#include "compute/engine/memory.h"
#include "compute/engine/placement.h"
#include "compute/engine/storing.h"
#include "compute/engine/thread_pool.h"
#include "compute/executors/runner.h"
#include "compute/job/edit.h"
#include "compute/job/process.h"
#include "compute/job/unpack.h"

static int threads_for(const struct worker *worker, const struct job_task *task)
{
    return task_has_core(task) ? min_int(worker->team, atomic_load(&worker->engine->share)) : 1;
}

static bool prepare(struct queued_job *job, struct error *err)
{
    const struct job_request *request = &job->request;
    if (!job->job->prepare(job->job, &job->request, err))
        return false;
    for (int i = 0; i < request->input_count; i++)
        job->body_bytes += request->inputs[i].file.bytes.size;
    for (int i = 0; i < request->part_count; i++)
        job->body_bytes += request->parts[i].file.bytes.size;
    job_lease_group(job);
    return true;
}

static bool plan(struct job_task *task, struct error *err)
{
    static const struct work_class *const classes[] = {
        [JOB_PROCESS] = &process_work, [JOB_VIEW] = &process_work,  [JOB_PUT] = &edit_work,
        [JOB_EDIT] = &edit_work,       [JOB_DELETE] = &delete_work, [JOB_LIST] = &list_work,
    };
    struct queued_job *job = task->job;
    struct work_order order = {
        .context = &job->engine->context,
        .target = &job->job->target,
        .request = &job->request,
        .input = task->input,
        .shared = job->request.batch ? &job->batch.shared : NULL,
        .stack = job->batch.stack,
        .deadline = &job->job->deadline,
        .quota = &task->quota,
        .lease = &job->lease,
    };
    const struct work_class *class =
        job->request.read.most_layers ? &unpack_work : classes[order.target->kind];
    if (!work_open(&task->work, class, &order, err))
        return false;
    return task->work->is_done || work_plan(task->work, err);
}

static bool finish_trivially(struct work *work, struct error *err)
{
    while (!work->is_done)
        if (!work->class->run(work, &(struct executor){0}, err) ||
            !work->class->encode(work, 1, err))
            return false;
    return true;
}

static bool place(struct job_task *task, struct error *err)
{
    struct engine *engine = engine_of(task);
    struct needs needs = task->work->is_trivial ? (struct needs){0} : work_needs(task->work, NULL);
    if (!placement_choose(task, &needs, err))
        return false;
    pthread_mutex_lock(&engine->lock);
    bool ok = admit_task(task, &needs, err);
    size_t used = budget_used(&engine->budget);
    pthread_mutex_unlock(&engine->lock);
    if (!ok)
        return false;
    if (task->work->is_trivial)
        return finish_trivially(task->work, err);
    memory_trim_pool(engine, used);
    work_count_reads(task->work);
    return true;
}

/* A file that the device will not take has its error, and goes to the CPU afterwards. */
static void prepare_decode(struct job_task *task)
{
    const struct file_source *file = work_pending_input(task->work);
    task->decode = (struct gpu_decode){
        .file = file->file,
        .header = &file->header,
        .eighths = file_source_eighths(file),
        .deadline = &task->job->job->deadline,
        .high_priority = task->job->urgent,
    };
    double start = clock_now();
    gpu_decode_prepare(task->decoder, &task->decode);
    task->work->result.seconds[STAGE_DECODE] += clock_now() - start;
}

static bool run_on_cores(const struct worker *worker, struct job_task *task, struct error *err)
{
    const struct engine *engine = worker->engine;
    struct cpu_runner runner =
        cpu_runner(engine->context.pool, engine->settings.isa, threads_for(worker, task));
    return task->work->class->run(task->work, &(struct executor){&runner.runner}, err);
}

static bool perform(struct worker *worker, struct job_task *task, struct error *err)
{
    switch (task->phase) {
    case PHASE_PREPARE:
        return prepare(task->job, err);
    case PHASE_LOAD:
        *err = task->job->lease.err;
        return !err->code;
    case PHASE_SHARE:
        return task->job->batch.results ? batch_begin_again(task, err) : batch_open(task, err);
    case PHASE_PLAN:
        return plan(task, err);
    case PHASE_PLACE:
        return place(task, err);
    case PHASE_PREPARE_DECODE:
        prepare_decode(task);
        return true;
    case PHASE_DECODE:
        return work_decode(task->work, threads_for(worker, task), err);
    case PHASE_RUN:
        return run_on_cores(worker, task, err);
    default:
        return task->work->class->encode(task->work, threads_for(worker, task), err);
    }
}

enum phase phase_after(const struct job_task *task)
{
    switch (task->phase) {
    case PHASE_PREPARE:
        if (task->job->lease.is_waiting || task->job->lease.err.code)
            return PHASE_LOAD;
        /* Falls through. */
    case PHASE_LOAD:
        return task->job->request.batch ? PHASE_SHARE : PHASE_PLAN;
    case PHASE_PLACE:
        if (task->work->is_done)
            return PHASE_END;
        if (task->decoder)
            return PHASE_PREPARE_DECODE;
        /* Falls through. */
    case PHASE_DEVICE_DECODE:
        return work_has_pending_files(task->work) ? PHASE_DECODE : PHASE_RUN;
    case PHASE_ENCODE:
        if (task->work->is_done)
            return PHASE_END;
        /* An animation is pending again before each frame. */
        return work_pending_input(task->work) ? PHASE_DECODE : PHASE_RUN;
    default:
        return task->phase + 1;
    }
}

bool phase_perform(struct worker *worker, struct job_task *task, struct error *err)
{
    if (!deadline_check(&task->job->job->deadline, err))
        return false;
    /* The check above must not pause it: the watchdog cannot answer a job in PHASE_PREPARE. */
    worker->task = task;
    worker->cpu_mark = 0;
    bool ok = perform(worker, task, err);
    worker->task = NULL;
    return ok;
}
