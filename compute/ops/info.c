#include "compute/color/profile.h"
#include "compute/plan/build.h"

static bool describe(const struct plan *plan, struct image *image, struct buffer *tally,
                     struct findings *findings, struct error *err)
{
    findings->kind = FINDINGS_INFO;
    struct image_info *info = &findings->info;
    *info =
        (struct image_info){plan->input->format, plan_shape(plan), plan->current.profile != NULL};
    if (info->has_profile)
        profile_name(buffer_bytes(plan->current.profile), info->profile_name,
                     sizeof info->profile_name);
    return true;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    plan->answers_image = false;
    plan->reads_no_pixels = plan->at_input;
    plan->finish = describe;
    return true;
}

const struct op op_info = {
    .name = "info",
    .help = "Answers the format, size, channels, sample type and profile. First in a chain, it "
            "reads only the header.",
    .example = "info",
    .params = (const struct param[]){{0}},
    .ends_chain = true,
    .plan = plan_op,
};
