/*
 * The engine's insides, shared by the files that move jobs about.
 *
 * A queued is an accepted job. An attempt is one try at it, which goes through phases, each on the
 * resource it needs: any worker, a core, a device's decoder, or a lane. After a device fails or
 * stalls, the queued gets a fresh attempt that shares nothing with the old but the request.
 *
 * Locking. One mutex, engine->lock, guards everything here that is not marked otherwise. It is
 * held for bookkeeping alone: never across a stage, a job's callback, or a call to a device or the
 * store. So nothing that hangs can hold up a deadline or /health. An attempt's work belongs to the
 * thread that serves it, and passes from one to the next through the lock. The functions below
 * want the lock held unless they say otherwise.
 */
#pragma once

#include "compute/base/thread.h"
#include "compute/engine/budget.h"
#include "compute/executors/gpu/coders.h"
#include "compute/job/work.h"

/* Beside the urgent one. Enough to overlap copies, kernels, encoding and the host's share. */
#define GPU_LANES 10

enum phase {
    PHASE_PREPARE,
    PHASE_PLAN,
    PHASE_PLACE, /* Entered only with the job's memory reserved. */
    PHASE_DEVICE_DECODE,
    PHASE_DECODE,
    PHASE_RUN,
    PHASE_ENCODE,
    PHASE_END,
};

/* A resource, and the attempts that wait for it: high priority first, then the oldest job. */
struct queue {
    struct link line;
    int waiting, busy;
    double waiting_seconds, busy_seconds; /* Expected of them. */
};

struct worker {
    struct engine *engine;
    struct device *device; /* With `lane`; NULL for a worker of the CPU. */
    struct gpu_lane *lane;
    int team;         /* The most threads that it may use. */
    bool urgent_only; /* It takes only jobs of high priority. */
    bool idle;
    pthread_t thread;
    pthread_cond_t wake;
    struct error fault; /* Its own: how the device failed the last attempt. */
};

/* The first worker is the urgent one. The earliest idle one is woken, as it is the warmest. */
struct thread_pool {
    struct worker *workers;
    int count;
    int waking; /* Woken, but not yet running. */
};

/* A stay inside a device's driver, which the watchdog times. */
struct driver_call {
    struct link link;
    struct attempt *attempt; /* NULL while the device opens or is tested. */
    double overdue_at, hung_at;
    bool overdue;
};

struct device {
    struct engine *engine;
    struct gpu_device *gpu; /* NULL for the CPU. Constant, as is status.info. */
    struct device_status status;
    struct speeds speeds;
    struct gpu_coders coders;
    struct gpu_lane *open_lanes[1 + GPU_LANES]; /* Its opener's, then its workers'. */
    struct queue lanes;
    struct thread_pool thread_pool;
    struct link visits;
    int overdue_count;
    int failures_in_a_row;
    size_t decoded_bytes;  /* That its decoder has made, or will, for attempts that still live. */
    double coming_seconds; /* On its lanes, for the attempts in its decoder. */
    pthread_t opener;
    bool has_opener;
};

struct queued_job {
    struct link link;
    struct engine *engine;
    struct job *job;
    struct job_request request; /* Constant once prepared. */
    uint64_t number;
    bool urgent;
    bool started;   /* It has had a core or a lane, so it no longer counts against `queue`. */
    bool answered;  /* Someone has claimed the right to answer. */
    int references; /* Its attempts, and one more until the answer has been given. */
    int blockers;   /* Earlier changes of the same stored image. */
    uint32_t failed_devices; /* A bit for each. */
    struct attempt *attempt; /* The latest; NULL once that has ended. */
};

struct attempt {
    struct link link;
    struct queued_job *queued;
    enum phase phase;
    struct queue *waits_at, *served_at;
    double expected_seconds; /* At that queue. */
    double waiting_since;
    bool superseded; /* The queued has a later attempt; this one answers only if it succeeds. */
    size_t reserved_bytes, decoded_bytes;
    struct device *device;
    struct driver_call visit;

    /* The serving thread's. */
    struct work work;
    struct needs needs;
    struct placement placement;
    struct gpu_decode decode;
    double waited_seconds;
    struct error err;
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
    struct context shop; /* Needs no lock. */
    pthread_mutex_t lock;
    pthread_cond_t changed; /* A device has settled, or the engine is closing. */
    bool closing;           /* It waits for the last jobs. */
    bool stopping;          /* Its threads are to end. */

    struct link tickets; /* Those without an answer, oldest first. */
    uint64_t tickets_issued;
    int live_tickets;
    int waiting[2], running; /* Tickets; the waiting ones by urgency. */

    struct budget budget;
    struct queue memory;      /* Waiting for the budget. */
    struct queue light_tasks; /* Brief work for any worker: preparing, placing, answering. */
    struct queue cores;
    int urgent_on_cores;
    double feeding_cores, crowd, load_noted; /* See note_load(). */
    atomic_int share; /* The threads that each job on the cores may use now. Read without lock. */
    struct thread_pool thread_pool;

    struct device devices[MAX_DEVICES]; /* The CPU first. None is ever removed. */
    int device_count;
    struct discovery discoveries[2];
    struct calibration calibration;
    uint64_t gpu_decodes, gpu_encodes;

    pthread_t keepers[2]; /* The watchdog and the janitor. */
    int keeper_count;
    pthread_cond_t watchdog_wake;
    bool watchdog_dozes;
};

/* queue.c */

void queue_init(struct queue *queue);
void queue_add(struct queue *queue, struct attempt *attempt, double seconds);
void queue_remove(struct attempt *attempt);

/* The next in line, or NULL. */
struct attempt *queue_first(const struct queue *queue);

/* Seconds until a newcomer would be served. */
double queue_wait(const struct queue *queue, int servers);

/* workers.c */

/* Without the lock. `device` is NULL for the CPU. Stop the thread_pool even on failure. */
bool thread_pool_start(struct thread_pool *thread_pool, struct engine *engine,
                       struct device *device, int count, struct error *err);

/* Without the lock, once the engine is stopping. False if a worker is still stuck at `until`. */
bool thread_pool_stop(struct thread_pool *thread_pool, struct engine *engine, double until);

int jobs_under_way(const struct engine *engine);

/*
 * Counts core time that a job on a GPU takes outside the budget, and the most jobs under way. Both
 * counts fade.
 */
void note_load(struct engine *engine, double feeding_seconds, double now);

/* The cores that jobs may have now; the rest feed the GPUs. */
int usable_cores(const struct engine *engine);

/* Queues the attempt and has someone see to it. */
void send_to(struct queue *queue, struct attempt *attempt, double seconds);

/* Frees the attempt's core or lane, if it has one. */
void release_slot(struct attempt *attempt);

/* Gives the attempt a core, if it need not wait for one. */
bool take_free_core(struct attempt *attempt, double seconds);

/* attempt.c */

/* Without the lock: takes the attempt as far as this worker can. */
void attempt_serve(struct worker *worker, struct attempt *attempt);

/* Has an attempt that waits, or is blocked, go straight to its end. */
void attempt_dismiss(struct attempt *attempt);

/* placement.c */

/* Whether any device may have the queued's job, but for those in `excluded`, a bit for each. */
bool has_other_device(const struct queued_job *queued, uint32_t excluded);

/* Says why no device that has this name, or NULL for any, is ready. */
void explain_unavailable(const struct engine *engine, const char *name, struct error *err);

/* Both without the lock. The first refuses a planned job that no device or budget could take. */
bool attempt_admit(struct attempt *attempt, struct error *err);
bool attempt_place(struct attempt *attempt, struct error *err);

/* queued.c */

/* Reserves the attempt's memory, or has it wait; an light_task follows then. */
bool reserve_memory(struct attempt *attempt);
void return_memory(struct attempt *attempt);

/* Reserves it only if the attempt need not wait. */
bool take_free_memory(struct attempt *attempt);

/* Lets in those that wait for memory, as far as it goes. */
void grant_memory(struct engine *engine);

/* Moves the queued from the waiting to the running ones, or between the two kinds of waiting. */
void queued_job_start(struct queued_job *queued);
void queued_job_set_urgency(struct queued_job *queued, bool urgent);

/* Starts a new attempt in the place of this one, if another device may have the job. */
bool queued_job_retry(struct attempt *attempt);

/* True for the first caller alone, who must then call queued_job_answer(), without the lock. */
bool queued_job_claim(struct queued_job *queued);
void queued_job_answer(struct queued_job *queued, const struct job_result *result);

/* Without the lock: frees an attempt, and with the last one its queued. */
void attempt_free(struct attempt *attempt);

/* devices.c */

/* Both without the lock. The second is false if a thread is still stuck in a driver at `until`. */
bool devices_start(struct engine *engine, struct error *err);
bool devices_stop(struct engine *engine, double until);

/* Without the lock, once nothing uses them. */
void devices_close(struct engine *engine);

bool devices_are_starting(const struct engine *engine);

/* faults.c */

bool is_device_error(enum error_code code);

/* `seconds` is how long the visit should take. */
void driver_call_begin(struct device *device, struct driver_call *visit, double seconds);
void driver_call_end(struct device *device, struct driver_call *visit);

/* Takes a device out of service for good, with the reason. */
void device_retire(struct device *device, const char *why);

/* Without the lock: deals with worker->fault, on its lane. */
void device_recover(struct worker *worker);

/* Moves jobs off a device that has stalled or is lost, and retires one that hangs. */
void device_watch(struct device *device, double now);

/* Stops waiting for a search that hangs, so that the other executors can be ready. */
void discovery_watch(struct discovery *discovery, double now);

/* keepers.c */

/* Both without the lock. */
bool watchdog_start(struct engine *engine, struct error *err);
bool watchdog_stop(struct engine *engine, double until);
