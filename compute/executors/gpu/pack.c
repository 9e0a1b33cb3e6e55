#include "compute/executors/gpu/pack.h"

#include "kernels/host/kernels.h"
#include "kernels/maths/gather.h"
#include "kernels/maths/pack.h"

static bool is_crop(const struct step *step, struct rect rect)
{
    const struct gather_args *args = step->args;
    if (step->kernel != &kernel_gather || args->indexed || args->transposed || args->x_step < 0 ||
        args->y_step < 0)
        return false;
    struct shape input = step->inputs[0]->shape;
    rect = make_rect(rect.x + args->x0, rect.y + args->y0, rect.width, rect.height);
    return input.channels == step->shape.channels &&
           rect_equal(rect, rect_intersect(rect, shape_rect(input)));
}

/* A launch costs the host more than a small picture costs the device, so the last ones are one. */
static void absorb_last_steps(struct run *run, struct pack_args *args)
{
    const struct step *step = run->step;
    if (step->kernel == &kernel_normalize && step->shape.channels <= PACK_MOMENTS) {
        args->normalizes = true;
        memcpy(args->moments, step->table.data, step->table.size);
        step = step->inputs[0];
    }
    for (; is_crop(step, run->rect); step = step->inputs[0]) {
        const struct gather_args *crop = step->args;
        run->rect.x += crop->x0;
        run->rect.y += crop->y0;
    }
    run->step = step;
}

bool gpu_pack(struct gpu_runner *runner, const struct plan *plan, struct gpu_array array,
              size_t offset, struct error *err)
{
    struct pack_args args = {offset, array.item_type, array.by_planes};
    struct run run = run_of_plan(plan);
    absorb_last_steps(&run, &args);
    struct gpu_launch launch = {
        .grid = gpu_grid_of_threads(GPU_pack, run.rect.width, run.rect.height),
        .buffers = {array.buffer},
        .frame = {run.rect},
        .args = &args,
        .args_size = sizeof args,
    };
    return gpu_run_into(runner, &run, launch, err);
}
