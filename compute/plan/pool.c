#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

/* A GPU thread visits its whole window, so a larger one is reduced one axis at a time. */
#define MAX_WINDOW_AT_ONCE 36

static bool apply_pool(struct plan *plan, const struct pool_args *args, int type, struct error *err)
{
    struct shape shape = {args->across.outputs, args->down.outputs, plan_shape(plan).channels,
                          type};
    return plan_apply(plan, (struct step){shape, .kernel = &kernel_pool, .args = args}, err);
}

static struct pool_axis axis_over(struct pool_axis axis, int inputs)
{
    axis.inputs = inputs;
    axis.outputs = axis.outputs ? axis.outputs : divide_up(inputs, axis.step);
    return axis;
}

bool plan_pool(struct plan *plan, struct pool_axis across, struct pool_axis down, int mode,
               struct error *err)
{
    struct shape shape = plan_shape(plan);
    across = axis_over(across, shape.width);
    down = axis_over(down, shape.height);
    if ((int64_t)across.size * down.size <= MAX_WINDOW_AT_ONCE || across.size == 1 ||
        down.size == 1)
        return apply_pool(plan, &(struct pool_args){across, down, mode}, shape.type, err);

    bool sums = mode == POOL_MEAN && shape.type != SAMPLE_F32;
    struct pool_axis kept = {1, 1};
    struct pool_args first = {axis_over(kept, shape.width), down, sums ? POOL_SUM : mode};
    struct pool_args second = {across, axis_over(kept, down.outputs), mode, down};
    return apply_pool(plan, &first, sums ? SAMPLE_U32 : shape.type, err) &&
           apply_pool(plan, &second, shape.type, err);
}
