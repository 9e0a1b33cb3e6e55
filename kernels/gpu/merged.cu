#include "kernels/gpu/merged.h"

/* Here the entry points are functions, which k_merged() calls. */
#undef K_ENTRY
#define K_ENTRY [[maybe_unused]] K_FN

#include "kernels/gpu/jpeg_pixels.h"
#include "kernels/gpu/pack.h"
#include "kernels/gpu/resample.h"

template <typename Args, void entry(TASK_PARAMETERS, Args)>
static __global__ __launch_bounds__(GPU_GROUP_SIZE) void k_merged(struct merged_launches all)
{
    const struct merged_launch &launch = all.items[blockIdx.z];
    if (group_x() >= launch.groups_x || group_y() >= launch.groups_y)
        return;
    Args args;
    static_assert(sizeof args <= sizeof launch.args, "the arguments must fit");
    memcpy(&args, launch.args, sizeof args);
    u8 *const *buffers = launch.buffers;
    entry(buffers[0], buffers[1], buffers[2], buffers[3], buffers[4], (struct tally *)buffers[5],
          launch.frame, args);
}

/* These take a small JPEG to its place in a stack. */
const void *gpu_cuda_merged_entry(enum gpu_entry entry)
{
    switch (entry) {
    case GPU_jpeg_pixels:
        return (const void *)k_merged<struct jpeg_pixels_args, k_jpeg_pixels>;
    case GPU_resize_rgb8:
        return (const void *)k_merged<struct resample_args, k_resize_rgb8>;
    case GPU_pack:
        return (const void *)k_merged<struct pack_args, k_pack>;
    default:
        return NULL;
    }
}
