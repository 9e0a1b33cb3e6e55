#include "compute/job/stack.h"

#include <pthread.h>
#include <stdlib.h>

#include "compute/executors/gpu/pack.h"

struct stack {
    int count;
    struct gpu_device *_Atomic device;
    atomic_bool is_closed;

    /* It is held across a call to the driver, so only that device's lanes take it. */
    pthread_mutex_t lock;
    /* Constant once the first lane has had the lock. The shape is that of one result. */
    struct shape shape;
    struct gpu_array array;

    atomic_bool is_filled[]; /* For each input. */
};

struct stack *stack_new(int count, enum axes layout)
{
    struct stack *stack = calloc(1, sizeof *stack + (size_t)count * sizeof *stack->is_filled);
    if (stack) {
        stack->count = count;
        stack->array.by_planes = layout == AXES_CHW;
        pthread_mutex_init(&stack->lock, NULL);
    }
    return stack;
}

bool stack_has_place(struct stack *stack, struct gpu_device *device, struct shape shape)
{
    struct gpu_device *none = NULL;
    atomic_compare_exchange_strong(&stack->device, &none, device);
    if (stack->device != device || stack->is_closed)
        return false;
    pthread_mutex_lock(&stack->lock);
    if (!stack->shape.width) {
        struct error ignored;
        stack->shape = shape;
        stack->array.item_type = shape.type;
        stack->array.buffer =
            gpu_buffer_new(device, (size_t)stack->count * shape_bytes(shape), &ignored);
    }
    pthread_mutex_unlock(&stack->lock);
    return stack->array.buffer && shape_equal(stack->shape, shape);
}

bool stack_put(struct stack *stack, int input, const struct plan *plan, struct gpu_runner *runner,
               struct error *err)
{
    if (!gpu_pack(runner, plan, stack->array, (size_t)input * shape_bytes(stack->shape), err))
        return false;
    stack->is_filled[input] = true;
    return true;
}

/* Neighbours go together, so a full stack is one copy. */
static bool queue_copies(const struct stack *stack, struct gpu_lane *lane, const struct file *files,
                         struct error *err)
{
    size_t bytes = shape_bytes(stack->shape);
    for (int first = 0, end; first < stack->count; first = end + 1) {
        for (end = first; end < stack->count && files[end].buffer;)
            end++;
        size_t size = (size_t)(end - first) * bytes;
        struct host_rows to = {(uint8_t *)files[first].bytes.data, size, files[first].buffer};
        struct gpu_rows from = {stack->array.buffer, (size_t)first * bytes, size};
        if (size && !lane->device->backend->download(lane, to, from, size, 1, err))
            return false;
    }
    return true;
}

bool stack_download(const struct stack *stack, struct gpu_runner *runner, struct file *files,
                    struct error *err)
{
    size_t total = 0;
    for (int i = 0; i < stack->count; i++)
        total += files[i].bytes.size = stack->is_filled[i] ? shape_bytes(stack->shape) : 0;
    struct buffer *items = buffer_new(runner->runner.pool, total, err);
    if (!items)
        return false;
    const uint8_t *next = items->data;
    for (int i = 0; i < stack->count; next += files[i++].bytes.size)
        if (files[i].bytes.size)
            files[i] = (struct file){{next, files[i].bytes.size}, buffer_retain(items)};
    buffer_release(items);
    return gpu_settle(runner->lane, queue_copies(stack, runner->lane, files, err), err);
}

void stack_close(struct stack *stack)
{
    stack->is_closed = true;
}

void stack_free(struct stack *stack)
{
    if (!stack)
        return;
    gpu_buffer_release(stack->array.buffer);
    pthread_mutex_destroy(&stack->lock);
    free(stack);
}
