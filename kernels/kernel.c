#include "kernels/kernel.h"

struct gpu_grid gpu_grid_of_threads(enum gpu_entry entry, int across, int down)
{
    return gpu_grid_of_tiles(entry, make_rect(0, 0, across, down), GPU_GROUP_WIDTH,
                             GPU_GROUP_HEIGHT);
}

struct gpu_grid gpu_grid_of_tiles(enum gpu_entry entry, struct rect rect, int width, int height)
{
    return (struct gpu_grid){entry, divide_up(rect.width, width), divide_up(rect.height, height)};
}

bool column_is_aligned(struct view view, int x, int bytes)
{
    return (x - view.at.x) * pixel_bytes(view.at.shape) % bytes == 0;
}

struct rect needs_margin(const struct task *task, int across, int down)
{
    return rect_intersect(rect_grow(task->rect, across, down), shape_rect(task->src[0].at.shape));
}

double gpu_traffic_cost(double bytes)
{
    return bytes / 2400;
}

bool always_integer(const struct task *task, const void *args)
{
    return true;
}
