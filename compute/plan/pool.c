#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

/* A GPU thread visits its whole window, so a larger one is reduced one axis at a time. */
#define MAX_WINDOW_AT_ONCE 36

static bool apply_pool(struct plan *plan, const struct pool_args *args, int type, struct error *err)
{
    struct shape shape = {divide_up(args->across.inputs, args->across.step),
                          divide_up(args->down.inputs, args->down.step), plan_shape(plan).channels,
                          type};
    return plan_apply(plan, (struct step){shape, .kernel = &kernel_pool, .args = args}, err);
}

bool plan_pool(struct plan *plan, struct pool_axis across, struct pool_axis down, int mode,
               struct error *err)
{
    struct shape shape = plan_shape(plan);
    across.inputs = shape.width;
    down.inputs = shape.height;
    if ((int64_t)across.size * down.size <= MAX_WINDOW_AT_ONCE || across.size == 1 ||
        down.size == 1)
        return apply_pool(plan, &(struct pool_args){across, down, mode}, shape.type, err);

    bool sums = mode == POOL_MEAN && shape.type != SAMPLE_F32;
    struct pool_args first = {{1, 1, 0, shape.width}, down, sums ? POOL_SUM : mode};
    struct pool_args second = {across, {1, 1, 0, divide_up(shape.height, down.step)}, mode, down};
    return apply_pool(plan, &first, sums ? SAMPLE_U32 : shape.type, err) &&
           apply_pool(plan, &second, shape.type, err);
}
