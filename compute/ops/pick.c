#include "compute/paint/color_sum.h"
#include "compute/paint/dabs.h"

struct pick {
    double x, y, radius;
};

static const struct param params[] = {
    {"x", PARAM_REAL, offsetof(struct pick, x), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the centre. The middle of the first pixel is 0.5."},
    {"y", PARAM_REAL, offsetof(struct pick, y), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the centre."},
    {"radius", PARAM_REAL, offsetof(struct pick, radius), .preset = "1", .min = 0,
     .max = MAX_DAB_RADIUS,
     .help = "If it reaches no pixel's middle, the one pixel there is taken."},
    {0},
};

/* Positive within the radius. */
static double weight_at(const struct pick *pick, int x, int y)
{
    double dx = x + 0.5 - pick->x, dy = y + 0.5 - pick->y;
    return pick->radius * pick->radius - dx * dx - dy * dy;
}

static bool finish(const struct plan *plan, struct image *image, struct buffer *tally,
                   struct findings *findings, struct error *err)
{
    const struct pick *pick = plan->finish_args;
    struct shape shape = image->shape;
    struct color_sum sum = {0};
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++) {
            double weight = weight_at(pick, x, y);
            if (weight > 0)
                color_sum_add(&sum,
                              premultiply_finite(
                                  load_pixel(image_at(image, 0, y), x, shape.type, shape.channels)),
                              weight);
        }
    struct pixel mean = color_sum_mean(sum);
    *findings = (struct findings){FINDINGS_COLOR, .color = {mean.r, mean.g, mean.b, mean.a}};
    return true;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    struct pick pick = *(const struct pick *)op_args;
    struct shape shape = plan_shape(plan);
    int x = (int)floor(pick.x), y = (int)floor(pick.y), reach = (int)ceil(pick.radius);
    if (weight_at(&pick, clamp_int(x, 0, shape.width - 1), clamp_int(y, 0, shape.height - 1)) <=
        0) {
        if (!shape_holds(shape, x, y))
            return fail(err, ERR_BAD_PARAMETER, "(%g, %g) lies outside the image, which is %d x %d",
                        pick.x, pick.y, shape.width, shape.height);
        pick = (struct pick){x + 0.5, y + 0.5, 1};
    }
    struct rect part =
        rect_intersect(rect_grow(make_rect(x, y, 1, 1), reach, reach), shape_rect(shape));
    struct pick *within_part = plan_alloc(plan, sizeof pick, err);
    if (!within_part)
        return false;
    *within_part = (struct pick){pick.x - part.x, pick.y - part.y, pick.radius};
    plan->answers_image = false;
    plan->finish = finish;
    plan->finish_args = within_part;
    /* The answer is about the whole picture, so this undoes what the cut adds. */
    plan_add_transform(plan, transform_scaling(1, 1, part.x, part.y));
    return plan_cut(plan, part, (struct color){0}, err);
}

const struct op op_pick = {
    .name = "pick",
    .help = "Answers the mean colour around a point.",
    .example = "pick(x=120,y=80,radius=5)",
    .params = params,
    .args_size = sizeof(struct pick),
    .ends_chain = true,
    .plan = plan_op,
};
