/*
 * The engine's insides, shared by the files that move jobs about.
 *
 * A queued job has one task for each input. A task goes through phases, each on the resource that
 * it needs: any worker (for a light phase), a core, a device's decoder, or a lane. After a device
 * fails or stalls, the input gets a fresh task that shares nothing with the old but the request.
 *
 * Locking. One mutex, engine->lock, guards everything here that is not marked otherwise. It is
 * held for bookkeeping alone: never across a stage, a job's callback, or a call to a device or the
 * store. So nothing that hangs can hold up a deadline or /health. A task's work belongs to the
 * thread that serves it, and passes from one to the next through the lock. The functions in the
 * headers that include this one want the lock held, unless they say otherwise.
 */
#pragma once

#include "compute/base/thread.h"
#include "compute/engine/budget.h"
#include "compute/engine/job.h"
#include "compute/engine/report.h"
#include "compute/engine/scheduler.h"
#include "compute/engine/settings.h"
#include "compute/job/work.h"

/* Beside the urgent one. Enough to overlap copies, kernels, encoding and the host's share. */
#define GPU_LANES 16

enum phase {
    PHASE_PREPARE, /* The job's first task parses the request. */
    PHASE_LOAD,    /* It waits here until the store has its group in memory. */
    PHASE_SHARE,   /* In a batch, it then loads the images that all inputs use. */
    PHASE_PLAN,
    PHASE_PLACE,          /* It ends with the task's memory reserved. */
    PHASE_PREPARE_DECODE, /* The host's share of decoding on a device. */
    PHASE_DEVICE_DECODE,
    PHASE_DECODE,
    PHASE_RUN, /* This and the next repeat for each output. */
    PHASE_ENCODE,
    PHASE_DOWNLOAD, /* The only phase of a task that fetches a stack from its device. */
    PHASE_END,
};

struct job_task;

struct worker {
    struct engine *engine;
    struct device *device; /* With `lane`; NULL for a worker of the CPU. */
    struct gpu_lane *lane;
    int team;         /* The most threads that it may use. */
    bool urgent_only; /* It takes only jobs of high priority. */
    bool idle;
    pthread_t thread;
    pthread_cond_t wake;

    /* Its own. */
    double cpu_mark; /* Its CPU time when the present light phase was first seen to last; else 0. */
    struct job_task *task; /* While it is inside a phase. */
    struct error fault;    /* How the device failed the last task. */
};

/* The first worker is the urgent one. The earliest idle one is woken, as it is the warmest. */
struct thread_pool {
    struct worker *workers;
    int count, capacity;
    int wanted; /* Beside those whose task is paused. */
    int paused;
    int waking; /* Woken, but not yet running. */
};

/* A stay inside a device's driver, which the watchdog times. */
struct driver_call {
    struct link link;
    struct job_task *task; /* NULL while the device opens or is tested. */
    double overdue_at, hung_at;
    bool overdue;
};

struct device {
    struct engine *engine;
    struct gpu_device *gpu;   /* NULL for the CPU. Constant, as is status.info. */
    struct gpu_coders coders; /* Constant once it is ready. */
    struct device_status status;
    struct speeds speeds;
    struct estimator estimators[COST_STAGES];
    struct gpu_lane *open_lanes[1 + GPU_LANES]; /* Its opener's, then its workers'. */
    struct queue lanes;
    struct thread_pool pool;
    struct link calls;
    int overdue_count;
    int failures_in_a_row;
    size_t decoded_bytes; /* That its decoders have made, or will, for tasks that still live. */
    pthread_t opener;
    bool has_opener;
};

/* The tasks of one class that would only wait for a core, and so get no memory yet. */
struct backlog {
    struct queue queue;
    int admitted; /* Those of the class that are past it, and have not ended. */
};

/* What the tasks of a batch have in common. */
struct batch {
    struct images shared; /* Constant after PHASE_SHARE. */
    struct input_result *results;
    int issued, finished; /* Inputs. */
    size_t parked_bytes;
    /* Of the inputs that have been placed, for judging the whole. */
    int placed;
    double placed_seconds, placed_bytes;

    struct stack *stack;         /* Constant after PHASE_SHARE; NULL unless it is stacked. */
    struct device *stack_device; /* Set while a result waits there for the download. */
};

struct queued_job {
    struct link link;
    struct engine *engine;
    struct job *job;
    struct job_request request; /* Constant once prepared, as is `body_bytes`. */
    size_t body_bytes;
    bool urgent;
    bool started;      /* It has had a core or a lane, so it no longer counts against `queue`. */
    bool answered;     /* Someone has claimed the right to answer. */
    int blockers;      /* Earlier changes of the same stored image. */
    struct link tasks; /* Those that have not ended. */
    int references;    /* Its tasks, and one more until the answer has been given. */
    struct batch batch;
    struct store_lease lease; /* The store guards it. */
};

struct job_task {
    struct queue_entry entry;
    struct link link;
    struct queued_job *job;
    int input;
    enum phase phase;
    struct queue *served_at;  /* Of the core or lane that it has, or NULL. */
    struct worker *paused_on; /* The worker that waits inside a phase for a core, or NULL. */
    double since;             /* When it began to wait, or its time on a core was last counted. */
    double core_seconds;      /* Since it got a core. */
    double waited_seconds;
    bool superseded;         /* The input has a later task; this one counts only if it succeeds. */
    uint32_t failed_devices; /* A bit for each. */
    bool uses_floats;        /* As far as placement knows. */
    struct device *device;
    struct driver_call call;
    struct reservation reservation;
    size_t wanted_bytes; /* That it lacks, or waits for; else 0. */
    size_t parked_bytes, decoded_bytes;
    struct backlog *backlog; /* That of its class, once it has been placed; else NULL. */
    bool is_admitted;        /* By that backlog. */
    bool plans_on_core; /* Its planning is long, so it waits for a core before it takes a worker. */

    /* The serving thread's. */
    struct work *work;
    struct quota quota;
    struct workload workload;
    struct placement placement;
    double measured[COST_STAGES];
    const struct gpu_coder *decoder; /* The device's, if that is to decode the input. */
    bool decodes_on_host;            /* A device has tried and failed. */
    bool device_encoded;             /* The output that was run last. */
    const struct gpu_coder *encoder; /* The device's, if that has written its file. */
    struct job_task *next_in_group;  /* Of those that a lane has taken together. */
    struct gpu_decode decode;
    struct file *downloaded; /* For each input, if this is the task that fetches the stack. */
    struct error err;
    bool has_committed; /* It has the right to answer, and has made its change. */
    bool fails_job;     /* The error is not that input's alone. */
};

/* The search for one back end's devices. */
struct discovery {
    struct engine *engine;
    const struct gpu_backend *backend;
    pthread_t thread;
    bool has_thread, pending;
    double started;
    struct error why_none; /* ERR_NONE if it found some. */
};

struct engine {
    /* These three need no lock. */
    struct engine_settings settings;
    struct context context;
    /* Takes a task as far as that worker can, without the lock. */
    void (*serve)(struct worker *worker, struct job_task *task);

    pthread_mutex_t lock;
    pthread_cond_t changed; /* A device has settled, or the engine is closing. */
    bool closing;           /* It waits for the last jobs. */
    bool stopping;          /* Its threads are to end. */

    struct link jobs; /* Those without an answer, oldest first. */
    int live_jobs, live_tasks;
    int ending_jobs;         /* Claimed, but not yet released. */
    int waiting[2], running; /* Jobs; the waiting ones by urgency. */
    uint64_t tasks_issued;

    struct queue turns;  /* Waiting for earlier changes of their stored image. */
    struct queue memory; /* Waiting for the budget. */
    struct queue disk;   /* Waiting for the store to load or to sync. */
    struct queue light;  /* Brief work for any worker: parsing, planning, answering. */
    struct backlog backlogs[CORE_CLASSES];
    struct budget budget;
    uint64_t unpassable; /* The order of the task in `memory` that large ones may no longer pass. */
    struct cores cores;
    atomic_int share; /* The threads that each task on the cores may use now. Read without lock. */
    struct thread_pool pool;

    struct device devices[MAX_DEVICES]; /* The CPU first. None is ever removed. */
    int device_count;
    struct discovery discoveries[2];

    pthread_t watchdog, janitor;
    bool has_watchdog, has_janitor;
    pthread_cond_t watchdog_wake;
    bool watchdog_sleeps; /* There are no jobs, so it must be woken for the next. */
};

static inline struct job_task *task_of_entry(struct queue_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct job_task, entry) : NULL;
}

static inline struct engine *engine_of(const struct job_task *task)
{
    return task->job->engine;
}

/* Moves a job from the waiting to the running ones. */
static inline void job_mark_started(struct queued_job *job)
{
    job->engine->waiting[job->urgent] -= !job->started;
    job->engine->running += !job->started;
    job->started = true;
}
