#include "compute/plan/build.h"
#include "compute/plan/gravity.h"

struct crop {
    int x, y, width, height;
    struct aim aim;
};

static const struct param params[] = {
    {"x", PARAM_INT, offsetof(struct crop, x), .preset = "0", .min = 0, .max = MAX_SIDE - 1,
     .help = "Left column; with a gravity, pixels inward from that edge."},
    {"y", PARAM_INT, offsetof(struct crop, y), .preset = "0", .min = 0, .max = MAX_SIDE - 1,
     .help = "Top row; with a gravity, pixels inward from that edge."},
    {"width", PARAM_INT, offsetof(struct crop, width), .optional = true, .min = 1, .max = MAX_SIDE,
     .help = "Without it, up to the far edge."},
    {"height", PARAM_INT, offsetof(struct crop, height), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "Without it, up to the far edge."},
    {"gravity", PARAM_CHOICE, offsetof(struct crop, aim.gravity), .preset = "northwest",
     .choices = gravity_names, .help = "The part to keep; smart looks for the subject."},
    {"focus", PARAM_NUMBERS, offsetof(struct crop, aim.focus), .optional = true, .min = 0, .max = 1,
     .help = "The point x,y to keep in the middle, in place of a gravity."},
    {0},
};

static struct rect unplaced(const struct crop *args, struct shape shape)
{
    return make_rect(
        0, 0, args->width != PARAM_UNSET ? args->width : max_int(shape.width - args->x, 1),
        args->height != PARAM_UNSET ? args->height : max_int(shape.height - args->y, 1));
}

/* Half a pixel goes to the even side, as in torchvision's CenterCrop. */
static int start_of(double focus, int length, int side, int offset)
{
    return (int)nearbyint(window_start(focus, length, side)) + (focus == 1 ? -offset : offset);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct crop *args = op_args;
    if ((args->x || args->y) && (args->aim.focus.count || aim_is_smart(args->aim)))
        return fail(err, ERR_BAD_PARAMETER, "give x and y, or %s, not both",
                    args->aim.focus.count ? "focus" : "gravity=smart");
    struct shape shape = plan_shape(plan);
    struct rect rect = unplaced(args, shape);
    struct focus focus;
    if (!plan_aim(plan, args->aim, (double)rect.width / shape.width,
                  (double)rect.height / shape.height, &focus, err))
        return false;
    rect.x = start_of(focus.x, rect.width, shape.width, args->x);
    rect.y = start_of(focus.y, rect.height, shape.height, args->y);
    if (!rect_equal(rect, rect_intersect(rect, shape_rect(shape))))
        return fail(err, ERR_BAD_PARAMETER,
                    "%d x %d at x=%d, y=%d reaches past the edge of the %d x %d picture",
                    rect.width, rect.height, rect.x, rect.y, shape.width, shape.height);
    return plan_cut(plan, rect, (struct color){0}, err);
}

static bool forecast_op(const struct plan *plan, const void *op_args, struct forecast *forecast)
{
    const struct crop *args = op_args;
    bool reads = aim_is_smart(args->aim) && forecast_materialize(plan, args, forecast);
    forecast->shape = shape_of_part(forecast->shape, unplaced(args, forecast->shape));
    return reads;
}

const struct op op_crop = {
    .name = "crop",
    .help = "Cuts out a rectangle, which must lie inside the picture.",
    .example = "crop(x=20,y=10,width=120,height=90)",
    .params = params,
    .args_size = sizeof(struct crop),
    .takes_bands = true,
    .plan = plan_op,
    .forecast = forecast_op,
};
