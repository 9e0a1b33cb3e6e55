/* Small real chains, to learn whether a runner computes the right pixels, and how fast. */
#pragma once

#include "compute/engine/scheduler.h"
#include "compute/executors/runner.h"

/* The known-answer test. A wrong answer is ERR_DEVICE. */
bool selftest_check(struct runner *runner, struct error *err);

/* `device` is NULL for the CPU, whose runner should have one thread. */
bool selftest_measure(struct runner *runner, const struct gpu_device *device, struct speeds *speeds,
                      struct error *err);
