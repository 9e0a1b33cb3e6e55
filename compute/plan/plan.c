#include "compute/plan/plan.h"

bool plan_charge(struct plan *plan, size_t bytes, struct error *err)
{
    if (!quota_take(plan->env.quota, bytes, err))
        return false;
    plan->bytes += bytes;
    return true;
}

void plan_refund(struct plan *plan, size_t bytes)
{
    quota_return(plan->env.quota, bytes);
    plan->bytes -= bytes;
}

void *plan_alloc(struct plan *plan, size_t size, struct error *err)
{
    void *memory = arena_alloc(&plan->arena, size);
    if (!memory)
        (void)fail_no_memory(err);
    return memory;
}

static bool make_room_for_step(struct plan *plan, struct error *err)
{
    if (plan->step_count < plan->step_capacity)
        return true;
    int capacity = max_int(16, 2 * plan->step_capacity);
    const struct step **steps = plan_alloc(plan, sizeof(struct step *) * capacity, err);
    if (!steps)
        return false;
    for (int i = 0; i < plan->step_count; i++)
        steps[i] = plan->steps[i];
    plan->steps = steps;
    plan->step_capacity = capacity;
    return true;
}

const struct step *plan_add_step(struct plan *plan, struct step step, struct error *err)
{
    if (!check_image_size("the result", step.shape.width, step.shape.height, plan->env.max_pixels,
                          err) ||
        !make_room_for_step(plan, err))
        return NULL;
    size_t args_size = step.kernel ? step.kernel->args_size : 0;
    struct step *added = plan_alloc(plan, sizeof *added + args_size, err);
    if (!added)
        return NULL;
    *added = step;
    if (step.kernel)
        added->args = memcpy(added + 1, step.args, args_size);
    added->index = plan->step_count;
    plan->steps[plan->step_count++] = added;
    return added;
}

const struct step *plan_add_source(struct plan *plan, struct source *source, struct error *err)
{
    /* An image that is named twice is uploaded once. */
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i]->source == source)
            return plan->steps[i];
    const struct step *step =
        plan_add_step(plan, (struct step){.shape = source->shape, .source = source}, err);
    if (step)
        source_retain(source);
    return step;
}

bool plan_apply(struct plan *plan, struct step step, struct error *err)
{
    step.inputs[0] = plan->current.step;
    const struct step *added = plan_add_step(plan, step, err);
    if (added)
        plan->current.step = added;
    return added != NULL;
}

bool plan_finish(const struct plan *plan, struct image *image, struct buffer *tally,
                 struct findings *findings, struct error *err)
{
    *findings = (struct findings){0};
    return !plan->finish || plan->finish(plan, image, tally, findings, err);
}

void plan_free(struct plan *plan)
{
    for (int i = 0; i < plan->step_count; i++)
        source_release(plan->steps[i]->source);
    open_edit_release(plan->open_edit);
    arena_free(&plan->arena);
    plan_refund(plan, plan->bytes);
    *plan = (struct plan){0};
}

struct open_edit *open_edit_retain(struct open_edit *edit)
{
    if (edit)
        atomic_fetch_add_explicit(&edit->references, 1, memory_order_relaxed);
    return edit;
}

void open_edit_release(struct open_edit *edit)
{
    if (edit && atomic_fetch_sub(&edit->references, 1) == 1)
        edit->destroy(edit);
}
