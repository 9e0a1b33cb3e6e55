#include "compute/color/profile.h"
#include "compute/plan/build.h"

static bool describe(const struct plan *plan, struct image *image, struct buffer *tally,
                     struct findings *findings, struct error *err)
{
    findings->kind = FINDINGS_INFO;
    struct image_info *info = &findings->info;
    *info = (struct image_info){
        .format = plan->input->format,
        .shape = plan_shape(plan),
        .has_profile = plan->current.profile != NULL,
        .resolution = plan->resolution,
        .frames = 1,
        .orientation = 1,
        .has_alpha = plan_has_alpha(plan),
    };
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
    .help = "Answers the format, size, channels, sample type, profile, frames, orientation and "
            "resolution. First in a chain, it reads only the header.",
    .example = "info",
    .params = (const struct param[]){{0}},
    .ends_chain = true,
    .takes_bands = true,
    .plan = plan_op,
};
