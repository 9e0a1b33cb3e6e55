#include "compute/plan/extent.h"

#include "compute/plan/build.h"

/* Shrinking on load rounds sides up, and orientation may put the excess first. */
void plan_extents(const struct plan *plan, struct extent *across, struct extent *down)
{
    const struct source *input = plan->input;
    if (!plan->at_input || !input->eighths) {
        *across = (struct extent){plan_shape(plan).width, 0, 1};
        *down = (struct extent){plan_shape(plan).height, 0, 1};
        return;
    }
    double scale = input->eighths / 8.0;
    struct gather_args turn = orientation_gather(input->orientation, input->shape);
    double excess_x = input->shape.width - input->full_width * scale;
    double excess_y = input->shape.height - input->full_height * scale;
    struct extent x = {input->full_width, turn.x_step < 0 ? excess_x : 0, scale};
    struct extent y = {input->full_height, turn.y_step < 0 ? excess_y : 0, scale};
    *across = turn.transposed ? y : x;
    *down = turn.transposed ? x : y;
}

struct transform plan_input_transform(const struct plan *plan)
{
    const struct source *input = plan->input;
    struct extent across, down;
    plan_extents(plan, &across, &down);
    if (input->eighths)
        return transform_scaling(across.scale, down.scale, across.start, down.start);
    /* It may have been drawn to a size, or had its pixels made square. */
    double width = input->is_drawn_to_size ? input->full_width : input->shape.width;
    double height = input->is_drawn_to_size ? input->full_height : input->shape.height;
    bool turned = input->orientation >= ORIENT_TRANSPOSE;
    return transform_scaling(across.full / (turned ? height : width),
                             down.full / (turned ? width : height), 0, 0);
}
