/* A job as its submitter sees it. */
#pragma once

#include "compute/job/result.h"

/* The submitter embeds it in a struct of its own. */
struct job {
    /* Set before submitting. `prepare` may still set the group and priority of a JOB_PROCESS. */
    struct job_target target;
    bool high_priority;

    /* On a worker: parses what the client sent. */
    bool (*prepare)(struct job *job, struct job_request *request, struct error *err);
    /*
     * Exactly once, on one of the engine's threads, whether or not `prepare` ran. The result lasts
     * only as long as the call, which retains the buffers that it wants to keep.
     */
    void (*answer)(struct job *job, const struct job_result *result);
    /* Once the engine has done with the job; work that hangs can put it well after `answer`. */
    void (*release)(struct job *job);

    struct deadline deadline; /* The engine sets the time; the submitter may cancel. */
};
