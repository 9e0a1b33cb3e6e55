#include "compute/paint/layer.h"

struct round {
    double radius;
};

static const struct param params[] = {
    {"radius", PARAM_REAL, offsetof(struct round, radius), .optional = true, .min = 0,
     .max = MAX_COORDINATE,
     .help = "In pixels. Without it, or past half the shorter side, it is that half."},
    {0},
};

/* The pixels of one axis whose middles lie beyond a corner's centre, and that centre. */
struct corner_axis {
    int start, length;
    double centre;
};

static struct corner_axis corner_axis(int side, double radius, bool at_end)
{
    int length = (int)floor(radius + 0.5);
    if (!at_end)
        return (struct corner_axis){0, length, radius};
    length = min_int(length, side - length); /* An odd side's middle belongs to the first corner. */
    return (struct corner_axis){side - length, length, side - radius};
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    struct shape shape = plan_shape(plan);
    double radius =
        fmin(((const struct round *)op_args)->radius, min_int(shape.width, shape.height) / 2.0);
    for (int corner = 0; corner < 4; corner++) {
        struct corner_axis x = corner_axis(shape.width, radius, corner & 1);
        struct corner_axis y = corner_axis(shape.height, radius, corner & 2);
        struct layer layer = {{BLEND_DST_OUT,
                               SOURCE_COLOR,
                               {x.start, y.start, x.length, y.length},
                               .round = ROUND_OUTSIDE,
                               .opacity = 1,
                               .color = {.a = 1},
                               .disc = disc_at(x.centre, y.centre, radius)}};
        if (!plan_layer(plan, layer, err))
            return false;
    }
    plan->touched = shape_rect(shape);
    return true;
}

const struct op op_round = {
    .name = "round",
    .help = "Makes the corners round, antialiased and transparent. A square can become a disc.",
    .example = "round(radius=32)",
    .params = params,
    .args_size = sizeof(struct round),
    .plan = plan_op,
};
