#include "compute/plan/spread.h"

#include "compute/plan/demand.h"

enum side { SIDE_LEFT, SIDE_TOP, SIDE_RIGHT, SIDE_BOTTOM, SIDE_COUNT };

static bool is_column(enum side side)
{
    return side == SIDE_LEFT || side == SIDE_RIGHT;
}

/* The `count` columns or rows along that side. */
static struct rect margin_of(struct rect rect, enum side side, int count)
{
    rect.x += side == SIDE_RIGHT ? rect.width - count : 0;
    rect.y += side == SIDE_BOTTOM ? rect.height - count : 0;
    *(is_column(side) ? &rect.width : &rect.height) = count;
    return rect;
}

/* `changes` has a rectangle for each earlier step. */
static bool reads_change(const struct step *step, struct rect rect, const struct rect *changes)
{
    for (int i = 0; i < TASK_INPUTS; i++) {
        struct rect change = step->inputs[i] ? changes[step->inputs[i]->index] : (struct rect){0};
        if (!rect_is_empty(change) &&
            !rect_is_empty(rect_intersect(step_needs(step, rect, i), change)))
            return true;
    }
    return false;
}

/* A kernel says only what a rectangle needs, so each side's unchanged margin is bisected. */
static struct rect spread_through(const struct step *step, const struct rect *changes)
{
    struct rect rect = shape_rect(step->shape);
    for (enum side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        if (!reads_change(step, rect, changes))
            return (struct rect){0};
        int length = is_column(side) ? rect.width : rect.height, same = 0;
        for (int differs = length; differs - same > 1;) {
            int middle = (same + differs) / 2;
            *(reads_change(step, margin_of(rect, side, middle), changes) ? &differs : &same) =
                middle;
        }
        rect = margin_of(rect, (side + 2) % SIDE_COUNT, length - same);
    }
    return rect;
}

bool plan_spread(struct plan *plan, const struct source *source, struct rect *changed,
                 struct error *err)
{
    struct rect *changes = plan_alloc(plan, (size_t)plan->step_count * sizeof *changes, err);
    if (!changes)
        return false;
    bool is_read = false;
    for (int i = 0; i < plan->step_count; i++) {
        const struct step *step = plan->steps[i];
        is_read |= step->source == source;
        changes[i] = step->source == source ? *changed : spread_through(step, changes);
    }
    const struct step *result = plan->current.step;
    *changed =
        rect_intersect(is_read ? changes[result->index] : *changed, shape_rect(result->shape));
    return true;
}
