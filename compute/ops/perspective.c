#include "compute/plan/warp.h"

struct perspective {
    struct numbers matrix, from;
    int width, height, filter;
    struct color color;
};

static const struct param params[] = {
    {"matrix", PARAM_NUMBERS, offsetof(struct perspective, matrix), .optional = true, .min = -1e12,
     .max = 1e12,
     .help = "a,b,c,d,e,f,g,h,i: the point (x, y) goes to (a x + b y + c, d x + e y + f) / (g x + "
             "h y + i)."},
    {"from", PARAM_NUMBERS, offsetof(struct perspective, from), .optional = true, .min = -1e7,
     .max = 1e7,
     .help = "In place of a matrix: x,y of the four points that become the result's corners, "
             "clockwise from the top left."},
    {"width", PARAM_INT, offsetof(struct perspective, width), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "Of the result. Without it, the input's."},
    {"height", PARAM_INT, offsetof(struct perspective, height), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "Of the result. Without it, the input's."},
    {"filter", PARAM_CHOICE, offsetof(struct perspective, filter), .preset = "bilinear",
     .choices = warp_filter_names, .help = "How to sample between pixels."},
    {"color", PARAM_COLOR, offsetof(struct perspective, color), .preset = "transparent",
     .help = "What lies outside the picture."},
    {0},
};

static bool read_matrix(struct numbers matrix, struct homography *map, struct error *err)
{
    if (matrix.count != 9)
        return fail(err, ERR_BAD_PARAMETER, "matrix must have 9 numbers, not %d", matrix.count);
    memcpy(map->at, matrix.items, sizeof map->at);
    return true;
}

static bool read_corners(struct numbers from, int width, int height, struct homography *map,
                         struct error *err)
{
    if (from.count != 8)
        return fail(err, ERR_BAD_PARAMETER,
                    "from must have 8 numbers, the x and y of 4 points, not %d", from.count);
    return homography_of_corners(from.items, width, height, map) ||
           fail(err, ERR_BAD_PARAMETER,
                "the points of from must go round a convex figure, with no three in a line: top "
                "left, top right, bottom right, bottom left");
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct perspective *args = op_args;
    if (!args->matrix.count == !args->from.count)
        return fail(err, ERR_BAD_PARAMETER, "give matrix or from%s",
                    args->from.count ? ", not both" : "");
    int width = args->width != PARAM_UNSET ? args->width : plan_shape(plan).width;
    int height = args->height != PARAM_UNSET ? args->height : plan_shape(plan).height;
    struct homography map;
    return (args->matrix.count ? read_matrix(args->matrix, &map, err)
                               : read_corners(args->from, width, height, &map, err)) &&
           plan_perspective(plan, map, width, height, args->filter, args->color, err);
}

const struct op op_perspective = {
    .name = "perspective",
    .help = "Maps the picture by a homography, as when a photographed page is made straight.",
    .example = "perspective(from=50,10,200,25,235,150,10,135)",
    .params = params,
    .args_size = sizeof(struct perspective),
    .takes_bands = true,
    .plan = plan_op,
};
