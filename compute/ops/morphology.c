#include "kernels/maths/morphology.h"
#include "compute/plan/plan.h"
#include "kernels/host/kernels.h"

struct morphology {
    int mode, radius, shape;
};

enum { MODE_ERODE, MODE_DILATE, MODE_OPEN, MODE_CLOSE };
enum { SHAPE_SQUARE, SHAPE_DISC };

static const char *const modes[] = {[MODE_ERODE] = "erode",
                                    [MODE_DILATE] = "dilate",
                                    [MODE_OPEN] = "open",
                                    [MODE_CLOSE] = "close",
                                    NULL};
static const char *const shapes[] = {[SHAPE_SQUARE] = "square", [SHAPE_DISC] = "disc", NULL};

static const struct param params[] = {
    {"mode", PARAM_CHOICE, offsetof(struct morphology, mode), .choices = modes,
     .help = "erode takes the least sample, and dilate the greatest. open erodes and then dilates, "
             "and close does the reverse."},
    {"radius", PARAM_INT, offsetof(struct morphology, radius), .preset = "1", .min = 1,
     .max = WINDOW_MAX_RADIUS, .help = "Pixels on each side of the centre."},
    {"shape", PARAM_CHOICE, offsetof(struct morphology, shape), .preset = "square",
     .choices = shapes, .help = "Of the window."},
    {0},
};

static bool add_pass(struct plan *plan, const struct morphology *args, bool dilates,
                     struct error *err)
{
    int radius = args->radius;
    struct morphology_args pass = {radius, dilates};
    for (int away = 0; away <= radius; away++)
        pass.reach[away] =
            args->shape == SHAPE_DISC ? (int)lround(sqrt(radius * radius - away * away)) : radius;
    return plan_apply(
        plan, (struct step){plan_shape(plan), .kernel = &kernel_morphology, .args = &pass}, err);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct morphology *args = op_args;
    bool dilates = args->mode == MODE_DILATE || args->mode == MODE_CLOSE;
    bool reverses = args->mode == MODE_OPEN || args->mode == MODE_CLOSE;
    return add_pass(plan, args, dilates, err) && (!reverses || add_pass(plan, args, !dilates, err));
}

const struct op op_morphology = {
    .name = "morphology",
    .help = "Shrinks or grows what is light, in each channel. Opening removes small light spots, "
            "and closing small dark ones.",
    .example = "morphology(mode=dilate,radius=3,shape=disc)",
    .params = params,
    .args_size = sizeof(struct morphology),
    .takes_bands = true,
    .plan = plan_op,
};
