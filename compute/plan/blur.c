#include "compute/plan/blur.h"

#include "compute/plan/build.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/box.h"

/* A float running sum would depend on where its strip starts, so each window is added up. */
static bool blur_floats(struct plan *plan, int radius, struct error *err)
{
    int type = plan_shape(plan).type;
    struct pool_axis window = {.size = 2 * radius + 1, .step = 1, .offset = -radius};
    return plan_premultiply(plan, err) && plan_pool(plan, window, window, POOL_MEAN, err) &&
           plan_unpremultiply(plan, type, err);
}

bool plan_blur(struct plan *plan, int radius, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (shape.type == SAMPLE_F32 || plan_has_bands(plan))
        return blur_floats(plan, radius, err);

    double side = 2 * radius + 1, full = full_scale(shape.type);
    double greatest_term = has_alpha(shape.channels) ? full * full : full;
    /* Rounding adds up to half the divisor. */
    struct box_args box = {radius, side * side * (greatest_term + full) >= 0x1p31};
    return plan_apply(plan, (struct step){shape, .kernel = &kernel_box, .args = &box}, err);
}
