/*
 * An OpenCL driver compiles the kernels inside the calling process, and some crash or hang at it.
 * So a device is first opened in a child process, until its driver has once got through that with
 * these kernels. An empty file in the user's cache folder records it.
 */
#pragma once

#include <sys/types.h>

#include "compute/executors/gpu/gpu.h"

/* `PROGRAM TRIAL_COMMAND opencl:0` is a trial of that device. */
#define TRIAL_COMMAND "--try-device"

bool trial_is_due(const struct gpu_device *device);

/* The child dies with the calling thread. Returns 0, and logs why, if there can be none. */
pid_t trial_start(const char *program, const struct gpu_device *device);

bool trial_has_ended(pid_t child);

/* Kills the child if need be. True if it came to its end, whether or not the device opened. */
bool trial_finish(pid_t child, struct error *err);

/* Spares later starts the trial, if the cache can be written. */
void trial_record_success(const struct gpu_device *device);

/* The child's side. */
_Noreturn void trial_main(const char *device_id);
