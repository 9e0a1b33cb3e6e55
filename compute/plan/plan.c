#include "compute/plan/build.h"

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

static bool plan_call(struct plan *plan, struct call call, struct error *err)
{
    struct shape before = plan_shape(plan);
    plan->touched = make_rect(0, 0, MAX_SIDE, MAX_SIDE);
    if (!deadline_check(plan->env.deadline, err))
        return false;
    /* An open edit reaches only the operation that follows it. */
    struct open_edit *left = plan->open_edit;
    plan->open_edit = NULL;
    if (!plan->at_input)
        plan->env.open_edit = left;
    bool planned = call.op->plan(plan, call.args, err);
    open_edit_release(left);
    if (!planned) {
        error_add_context(err, call.op->name);
        return false;
    }
    struct shape after = plan_shape(plan);
    if (memcmp(&before, &after, sizeof before) != 0)
        plan->touched = shape_rect(after);
    plan->changed = rect_intersect(rect_union(plan->changed, plan->touched), shape_rect(after));
    plan->at_input = false;
    return true;
}

static bool plan_chain(struct plan *plan, struct source *source, struct chain chain,
                       struct error *err)
{
    plan->current = (struct picture){plan_add_source(plan, source, err), source->profile};
    if (!plan->current.step || !plan_orient(plan, source->orientation, err))
        return false;
    for (int i = 0; i < chain.count; i++)
        if (!plan_call(plan, chain.calls[i], err))
            return false;
    return true;
}

bool plan_open_image(struct plan *plan, struct image_ref ref, struct picture *picture,
                     struct error *err)
{
    struct source *source = plan->env.find_image(plan->env.context, ref.name, err);
    if (!source)
        return false;
    struct plan outer = *plan;
    plan->at_input = plan->env.in_place = false;
    plan->env.open_edit = NULL;
    bool ok = plan_chain(plan, source, ref.chain, err);
    *picture = plan->current;

    plan->env = outer.env;
    plan->current = outer.current;
    plan->changed = outer.changed;
    plan->touched = outer.touched;
    plan->at_input = outer.at_input;
    return ok;
}

bool plan_build(struct plan *plan, const struct plan_env *env, struct source *input,
                struct chain chain, struct error *err)
{
    *plan = (struct plan){.env = *env, .input = input, .answers_image = true, .at_input = true};
    return plan_chain(plan, input, chain, err);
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
