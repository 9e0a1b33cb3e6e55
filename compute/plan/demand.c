#include "compute/plan/demand.h"

#include <stdlib.h>

struct task step_task(const struct step *step, struct rect rect)
{
    struct task task = {.rect = rect, .dst.at.shape = step->shape, .table = step->table.data};
    for (int i = 0; i < TASK_INPUTS; i++)
        if (step->inputs[i])
            task.src[i].at.shape = step->inputs[i]->shape;
    return task;
}

struct rect step_needs(const struct step *step, struct rect rect, int input)
{
    if (!step->inputs[input] || rect_is_empty(rect))
        return (struct rect){0};
    if (!step->kernel->needs)
        return rect;
    struct task task = step_task(step, rect);
    return step->kernel->needs(&task, step->args, input);
}

struct cost step_seconds(const struct step *step, struct rect rect)
{
    if (!step->kernel || rect_is_empty(rect))
        return (struct cost){0};
    struct task task = step_task(step, rect);
    struct cost cost = step->kernel->cost(&task, step->args);
    double scale = 1e-9 * rect.width * rect.height;
    return (struct cost){cost.cpu * scale, cost.gpu * scale};
}

size_t step_bytes(const struct step *step, struct rect rect)
{
    return shape_bytes(shape_of_part(step->shape, rect));
}

static void add_reader(struct demand *demand, struct rect rect)
{
    demand->rect = rect_union(demand->rect, rect);
    demand->readers += !rect_is_empty(rect);
}

struct demand *plan_demand(const struct plan *plan, const struct step *result, struct rect rect)
{
    struct demand *demands = calloc(plan->step_count, sizeof *demands);
    if (!demands)
        return NULL;
    add_reader(&demands[result->index], rect);
    if (plan->tally.step)
        add_reader(&demands[plan->tally.step->index], shape_rect(plan->tally.step->shape));

    for (int index = plan->step_count - 1; index >= 0; index--) {
        const struct step *step = plan->steps[index];
        for (int i = 0; i < TASK_INPUTS; i++)
            if (step->inputs[i])
                add_reader(&demands[step->inputs[i]->index],
                           step_needs(step, demands[index].rect, i));
    }
    return demands;
}

size_t plan_tally_bytes(const struct plan *plan)
{
    return plan->tally.fixed_bytes + plan->tally.item_bytes * plan->tally.most_items;
}
