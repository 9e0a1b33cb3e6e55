#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

bool plan_check_color(const struct plan *plan, const char *what, struct error *err)
{
    int channels = plan_shape(plan).channels;
    return !plan_has_bands(plan) ||
           fail(err, ERR_BAD_PARAMETER,
                "%s needs grey or RGB, but with alpha=false these are %d channels of data; "
                "convert(channels=%d) keeps the first",
                what, channels, has_color(channels) ? 3 : 1);
}

bool plan_keep_bands(struct plan *plan, int channels, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (channels > shape.channels)
        return fail(err, ERR_BAD_PARAMETER,
                    "with alpha=false there are %d channels of data, which cannot become %d",
                    shape.channels, channels);
    if (channels == shape.channels)
        return true;
    if (has_color(channels) != has_color(shape.channels))
        plan->current.profile = NULL;
    shape.channels = channels;
    struct gather_args args = {.x_step = 1, .y_step = 1};
    return plan_apply(plan, (struct step){shape, .kernel = &kernel_gather, .args = &args}, err);
}
