#include "compute/plan/mask.h"

#include "compute/plan/build.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/mix.h"

bool plan_mask(struct plan *plan, struct masking masking, struct error *err)
{
    struct picture after = plan->current;
    struct shape was = masking.before.step->shape, now = after.step->shape;
    if (was.width != now.width || was.height != now.height)
        return fail(err, ERR_BAD_PARAMETER,
                    "mask needs a result of the input's size, but %d x %d becomes %d x %d",
                    was.width, was.height, now.width, now.height);
    struct mix_args args = {rect_intersect(rect_intersect(plan->touched, shape_rect(now)),
                                           shape_rect(masking.mask->shape))};
    plan->touched = args.area;

    plan->current = masking.before;
    int channels = channels_of(has_color(was.channels) || has_color(now.channels),
                               has_alpha(was.channels) || has_alpha(now.channels));
    if (!plan_convert(plan, max_int(was.type, now.type), channels, err))
        return false;
    if (rect_is_empty(args.area))
        return true;
    struct step step = {plan_shape(plan), .kernel = &kernel_mix, .args = &args};
    step.inputs[MIX_MASK] = masking.mask;
    if (!plan_match_profile(plan, &after, err))
        return false;
    step.inputs[MIX_AFTER] = after.step;
    return plan_apply(plan, step, err);
}
