/* Reading pixels while a plan is being built. Both need plan->env.runner. */
#pragma once

#include "compute/plan/build.h"

/* A part of one of the plan's steps. The caller releases the image. */
bool plan_fetch(const struct plan *plan, const struct step *step, struct rect part,
                struct image *image, struct error *err);

/* The whole of a step, as a new source that may outlive the plan. */
struct source *plan_fetch_source(const struct plan *plan, const struct step *step,
                                 struct error *err);

/* An image that holds `part` of a larger one, as kernels address it. */
static inline struct view view_of_part(const struct image *image, struct rect part)
{
    return (struct view){image->pixels, {image->shape, part.x, part.y, (i32)image->stride}};
}
