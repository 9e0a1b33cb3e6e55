#include "compute/plan/placeholder.h"
#include "compute/plan/build.h"
#include "compute/plan/extent.h"

static bool finish(const struct plan *plan, struct image *thumbnail, struct buffer *tally,
                   struct findings *findings, struct error *err)
{
    const struct rect *whole = plan->finish_args;
    *findings =
        (struct findings){FINDINGS_PLACEHOLDER, .placeholder = {whole->width, whole->height}};
    placeholder_describe(thumbnail, &findings->placeholder);
    return true;
}

static double shrink(const void *args, struct shape input)
{
    return (double)max_int(input.width, input.height) / PLACEHOLDER_SIDE;
}

static struct resize_axis axis_of(struct extent extent, int longer_side)
{
    double scale = fmin(1, (double)PLACEHOLDER_SIDE / longer_side);
    return (struct resize_axis){max_int(1, (int)lround(extent.full * scale)), extent.start,
                                extent.full * extent.scale};
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    struct extent across, down;
    plan_extents(plan, &across, &down);
    struct rect *whole = plan_alloc(plan, sizeof *whole, err);
    if (!whole)
        return false;
    *whole = make_rect(0, 0, across.full, down.full);
    plan->answers_image = false;
    plan->finish = finish;
    plan->finish_args = whole;
    /* The answer describes the picture at its full size. */
    plan_add_transform(
        plan, transform_window(across.start, down.start, 1 / across.scale, 1 / down.scale));
    int longer_side = max_int(across.full, down.full);
    return plan_thumbnail(plan, axis_of(across, longer_side), axis_of(down, longer_side), err);
}

const struct op op_placeholder = {
    .name = "placeholder",
    .help = "Answers the size, the dominant colour, a BlurHash and a ThumbHash, for a page to show "
            "while the picture loads.",
    .example = "placeholder",
    .params = (const struct param[]){{0}},
    .ends_chain = true,
    .plan = plan_op,
    .shrink = shrink,
};
