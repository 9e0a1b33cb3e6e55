/* Laying a colour, a gradient or a picture on the current one. */
#pragma once

#include "compute/plan/build.h"
#include "compute/plan/chain.h"
#include "kernels/maths/composite.h"

/* How far from the origin a position may be. */
#define MAX_COORDINATE 100000

/* By enum blend_mode; NULL ends the list. */
extern const char *const blend_mode_names[];

struct layer {
    /* plan_layer() fills in `clears`, `masked` and `area`, which ROUND_OUTSIDE must give. */
    struct composite_args args;
    struct picture picture, mask; /* Without a step where there is none. */
};

/* Adds the channels that the result needs, matches profiles, and sets plan->touched. */
bool plan_layer(struct plan *plan, struct layer layer, struct error *err);

/* As plan_open_image(), but an image that was left out gives a picture without a step. */
bool plan_open_optional(struct plan *plan, struct image_ref ref, struct picture *picture,
                        struct error *err);

/* Likewise plan_add_source(), where a NULL source gives a NULL step. */
bool plan_add_optional(struct plan *plan, struct source *source, const struct step **step,
                       struct error *err);

struct anchor anchor_at(double x, double y);
struct disc disc_at(double x, double y, double radius);

static inline struct pixel pixel_of_color(struct color color)
{
    return make_pixel(color.red, color.green, color.blue, color.alpha);
}

static inline bool pixel_is_grey(struct pixel pixel)
{
    return pixel.r == pixel.g && pixel.g == pixel.b;
}
