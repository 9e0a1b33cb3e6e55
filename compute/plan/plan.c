#include "compute/plan/build.h"

/* Of a call that follows one which waits for a runner, for each pixel. */
#define USUAL_COST ((struct cost){2e-9, 0.01e-9})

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

/* One operation adds a few megabytes of tables at most, so they are counted afterwards. */
static bool charge_arena(struct plan *plan, struct error *err)
{
    size_t grown = plan->arena.bytes - plan->arena_bytes;
    plan->arena_bytes = plan->arena.bytes;
    return plan_charge(plan, grown, err);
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

static bool plan_call(struct plan *plan, struct call call, struct error *err)
{
    struct shape before = plan_shape(plan);
    plan->touched = make_rect(0, 0, MAX_SIDE, MAX_SIDE);
    plan->notes_damage = false;
    if (!deadline_check(plan->env.deadline, err))
        return false;
    /* An open edit reaches only the operation that follows it. */
    struct open_edit *left = plan->open_edit;
    plan->open_edit = NULL;
    if (!plan->at_input)
        plan->env.open_edit = left;
    if (plan->env.planned_calls)
        atomic_fetch_add_explicit(plan->env.planned_calls, 1, memory_order_relaxed);
    bool planned = call.op->plan(plan, call.args, err);
    open_edit_release(left);
    if (!planned) {
        error_add_context(err, call.op->name);
        return false;
    }
    struct shape after = plan_shape(plan);
    bool reshapes = !shape_equal(before, after);
    if (reshapes)
        plan->touched = make_rect(0, 0, MAX_SIDE, MAX_SIDE);
    if (reshapes || !plan->notes_damage)
        damage_add(&plan->damage, plan->touched);
    plan->changed = rect_intersect(rect_union(plan->changed, plan->touched), shape_rect(after));
    plan->at_input = false;
    return charge_arena(plan, err);
}

static bool start_from(struct plan *plan, struct source *source, struct error *err)
{
    plan->current = (struct picture){plan_add_source(plan, source, err), source->profile};
    return plan->current.step && plan_orient(plan, source->orientation, err);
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
    plan->damage = (struct damage){0};
    bool ok = start_from(plan, source, err);
    for (int i = 0; ok && i < ref.chain.count; i++)
        ok = plan_call(plan, ref.chain.calls[i], err);
    *picture = plan->current;

    plan->env = outer.env;
    plan->current = outer.current;
    plan->changed = outer.changed;
    plan->damage = outer.damage;
    plan->touched = outer.touched;
    plan->notes_damage = outer.notes_damage;
    plan->at_input = outer.at_input;
    return ok;
}

/* Whether the call reads pixels, itself or in a layer group. Adds what it takes to `sum`. */
static bool add_forecast(const struct plan *plan, struct call call, struct forecast *sum)
{
    struct rect all = shape_rect(plan_shape(plan));
    double pixels = (double)all.width * all.height;
    struct forecast own = {USUAL_COST.cpu * pixels, USUAL_COST.gpu * pixels, .touched = all};
    bool reads = call.op->forecast && call.op->forecast(plan, call.args, &own);
    *sum = (struct forecast){sum->cpu_seconds + own.cpu_seconds, sum->gpu_seconds + own.gpu_seconds,
                             sum->bytes + own.bytes,
                             rect_union(sum->touched, rect_intersect(own.touched, all))};
    for (const struct param *param = call.op->params; param && param->name; param++) {
        const struct image_ref *image = call_image(call, param);
        for (int i = 0; image && i < image->chain.count; i++)
            reads |= add_forecast(plan, image->chain.calls[i], sum);
    }
    return reads;
}

static bool plan_rest(struct plan *plan, struct error *err)
{
    struct chain *rest = &plan->rest;
    for (; rest->count; rest->calls++, rest->count--) {
        if (!plan->env.runner && add_forecast(plan, *rest->calls, &(struct forecast){0}))
            break;
        if (!plan_call(plan, *rest->calls, err))
            return false;
    }
    plan->forecast = (struct forecast){0};
    for (int i = 0; i < rest->count; i++)
        add_forecast(plan, rest->calls[i], &plan->forecast);
    return true;
}

double chain_shrink(struct chain chain, const struct source *input)
{
    if (!chain.count || !chain.calls->op->shrink)
        return 0;
    struct shape shape = input->shape;
    if (input->eighths)
        shape = shape_of_part(shape, make_rect(0, 0, input->full_width, input->full_height));
    if (input->orientation >= ORIENT_TRANSPOSE)
        shape = (struct shape){shape.height, shape.width, shape.channels, shape.type};
    return chain.calls->op->shrink(chain.calls->args, shape);
}

bool plan_build(struct plan *plan, const struct plan_env *env, struct source *input,
                struct chain chain, struct error *err)
{
    *plan = (struct plan){.env = *env,
                          .input = input,
                          .answers_image = true,
                          .at_input = true,
                          .rest = chain,
                          .dab_count = env->dabs_before};
    if (env->in_place && !damage_init(&plan->damage, &plan->arena, input->shape))
        return fail_no_memory(err);
    return start_from(plan, input, err) && plan_rest(plan, err);
}

bool plan_resume(struct plan *plan, struct runner *runner, struct error *err)
{
    plan->env.runner = runner;
    return plan_rest(plan, err);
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
