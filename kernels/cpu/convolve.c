#include "kernels/maths/convolve.h"
#include "kernels/cpu/lines.h"
#include "kernels/host/kernels.h"

void TIERED(cpu_convolve)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct convolve_args *args = kernel_args;
    struct view src = task->src[0];
    struct rect rect = task->rect;
    struct range wanted = {rect.x - args->width / 2, rect.width + args->width - 1};
    ptrdiff_t channels = src.at.shape.channels, pitch = wanted.length * channels;
    float *ring = scratch; /* The last args->height lines. */

    for (int line = 0; line < rect.height + args->height - 1; line++) {
        int source_y = mirror(rect.y - args->height / 2 + line, src.at.shape.height);
        copy_mirrored_line(ring + line % args->height * pitch, src, wanted, source_y);
        int top = line - (args->height - 1);
        if (top < 0)
            continue;

        const float *lines[CONVOLVE_MAX_SIDE * CONVOLVE_MAX_SIDE];
        int count = 0;
        for (int j = 0; j < args->height; j++)
            for (int i = 0; i < args->width; i++)
                lines[count++] = ring + (top + j) % args->height * pitch + i * channels;
        float *out = (float *)view_at(task->dst, rect.x, rect.y + top);
        sum_lines(out, lines, (const float *)task->table, count, rect.width * (int)channels);
        if (args->keeps_alpha)
            copy_alpha(task, rect.y + top);
    }
}
