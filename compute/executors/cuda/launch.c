/* Starts kernels on a lane, and holds back the small ones of a wave to start them as one. */
#include "compute/executors/cuda/backend.h"

/* The layers of a merged grid all have the largest one's sides, so these bound the idle groups. */
#define MERGED_GROUPS_X 16
#define MERGED_GROUPS_Y 64

static bool start_kernel(struct cuda_lane *lane, const void *entry, dim3 grid, void **arguments,
                         struct error *err)
{
    dim3 group = {GPU_GROUP_SIZE, 1, 1};
    return cuda_check(lane->base.device,
                      cudaLaunchKernel(entry, grid, group, arguments, 0, lane->stream),
                      "starting a kernel", err);
}

bool cuda_flush(struct gpu_lane *lane, struct error *err)
{
    struct cuda_lane *self = cuda_lane_of(lane);
    dim3 grid = self->held.grid;
    self->held.grid = (dim3){0};
    return cuda_select(lane->device, err) &&
           (!grid.z || start_kernel(self, gpu_cuda_merged_entry(self->held.entry), grid,
                                    (void *[]){&self->held.launches}, err));
}

static uint8_t *pointer_of(const struct gpu_buffer *buffer)
{
    return buffer ? buffer->handle : NULL;
}

static bool hold(struct gpu_lane *lane, const struct gpu_launch *launch, struct error *err)
{
    struct held_launches *held = &cuda_lane_of(lane)->held;
    struct gpu_grid grid = launch->grid;
    bool joins =
        held->entry == grid.entry && held->wave == launch->wave && held->grid.z < MERGED_LAUNCHES;
    if (!joins && !cuda_flush(lane, err))
        return false;
    held->entry = grid.entry;
    held->wave = launch->wave;
    held->grid.x = (unsigned)max_int((int)held->grid.x, grid.groups_x);
    held->grid.y = (unsigned)max_int((int)held->grid.y, grid.groups_y);
    struct merged_launch *item = &held->launches.items[held->grid.z++];
    *item = (struct merged_launch){.frame = launch->frame, grid.groups_x, grid.groups_y};
    for (int i = 0; i < GPU_BUFFER_ARGS; i++)
        item->buffers[i] = pointer_of(launch->buffers[i]);
    memcpy(item->args, launch->args, launch->args_size);
    return true;
}

bool cuda_launch(struct gpu_lane *lane, const struct gpu_launch *launch, struct error *err)
{
    struct gpu_grid grid = launch->grid;
    if (!grid.groups_x || !grid.groups_y)
        return true;
    if (launch->wave && grid.groups_x <= MERGED_GROUPS_X && grid.groups_y <= MERGED_GROUPS_Y &&
        gpu_cuda_merged_entry(grid.entry))
        return hold(lane, launch, err);

    void *pointers[GPU_BUFFER_ARGS];
    void *arguments[GPU_BUFFER_ARGS + 2];
    for (int i = 0; i < GPU_BUFFER_ARGS; i++) {
        pointers[i] = pointer_of(launch->buffers[i]);
        arguments[i] = &pointers[i];
    }
    arguments[GPU_BUFFER_ARGS] = (void *)&launch->frame;
    arguments[GPU_BUFFER_ARGS + 1] = (void *)launch->args;
    return cuda_flush(lane, err) &&
           start_kernel(cuda_lane_of(lane), gpu_cuda_entry(grid.entry),
                        (dim3){(unsigned)grid.groups_x, (unsigned)grid.groups_y, 1}, arguments,
                        err);
}
