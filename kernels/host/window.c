#include "kernels/host/window.h"

#include "kernels/maths/window.h"

size_t window_scratch(const struct task *task, int lines, int radius)
{
    return (size_t)lines * window_line_bytes(task->dst.at.shape, lines, radius);
}

struct gpu_grid window_grid(struct window_entries entries, const struct task *task, int radius)
{
    struct shape shape = task->dst.at.shape;
    if (radius == 1 && shape.type == SAMPLE_U8 && shape.channels <= 4 &&
        column_is_aligned(task->src[0], task->rect.x, 16))
        return gpu_grid_of_threads(entries.bytes3, divide_up(task->rect.width * shape.channels, 16),
                                   divide_up(task->rect.height, WINDOW3_ROWS));
    enum gpu_entry entry = shape.type == SAMPLE_F32 ? entries.floats : entries.integers;
    struct gpu_grid grid = gpu_grid_of_tiles(entry, task->rect, window_tile_width(shape, radius),
                                             window_tile_height(shape.type));
    grid.groups_x *= divide_up(shape.channels, window_tile_channels(shape));
    return grid;
}
