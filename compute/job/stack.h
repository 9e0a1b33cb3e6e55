/*
 * A stack as one array on a device. Lanes put their inputs' results into it, and it is downloaded
 * once all are there. A result that is made anywhere else keeps a buffer of its own.
 * All calls but stack_free() are thread-safe.
 */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/executors/runner.h"

struct stack;

/* It takes no device's memory yet. NULL if there is none on the host. */
struct stack *stack_new(int count, enum axes layout);

/* The first call chooses the device and the shape, and allocates the array if it can. */
bool stack_has_place(struct stack *stack, struct gpu_device *device, struct shape shape);

/* Queues a finished plan that has a place. The result is there once the runner has settled. */
bool stack_put(struct stack *stack, int input, const struct plan *plan, struct gpu_runner *runner,
               struct error *err);

/* Gives each of `files`, one for every input, its items if the stack has them. */
bool stack_download(const struct stack *stack, struct gpu_runner *runner, struct file *files,
                    struct error *err);

/* After its device has failed: from now on, no result has a place. */
void stack_close(struct stack *stack);

/* Accepts NULL. */
void stack_free(struct stack *stack);
