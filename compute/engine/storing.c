#include "compute/engine/storing.h"

#include "compute/engine/thread_pool.h"

/* So a group can be listed and deleted even if its pixels are damaged, or no longer fit. */
static enum group_part part_needed(const struct job_target *target)
{
    if (target->kind == JOB_DELETE)
        return *target->name ? GROUP_LIST : GROUP_NOTHING;
    return target->kind == JOB_LIST ? GROUP_LIST : GROUP_PIXELS;
}

void job_lease_group(struct queued_job *job)
{
    const struct job_target *target = &job->job->target;
    if (*target->group)
        store_lease_begin(job->engine->context.store, &job->lease, target->group,
                          part_needed(target));
}

void job_end_lease(struct queued_job *job)
{
    store_lease_end(job->engine->context.store, &job->lease);
}

bool task_waits_for_store(struct job_task *task)
{
    if (!task->job->lease.is_waiting)
        return false;
    task_release_slot(task);
    task_enqueue(task, &engine_of(task)->disk, 0);
    return true;
}

void wake_tasks_after_store(void *context)
{
    struct engine *engine = context;
    pthread_mutex_lock(&engine->lock);
    for (struct queue_entry *entry = queue_next(&engine->disk, NULL), *next; entry; entry = next) {
        next = queue_next(&engine->disk, entry);
        struct job_task *task = task_of_entry(entry);
        if (!task->job->lease.is_waiting) {
            task_dequeue(task);
            send_to_any_worker(task);
        }
    }
    pthread_mutex_unlock(&engine->lock);
}
