#include "compute/plan/chain.h"

#include <math.h>

#include "compute/plan/build.h"
#include "compute/plan/extent.h"
#include "compute/plan/mask.h"
#include "kernels/host/kernels.h"

/* Of a call that follows one which waits for a runner, for each pixel. */
#define USUAL_COST ((struct cost){2e-9, 0.01e-9})
/* Pixels that are longer than this are a writer's slip; a draft fax's are 4 times as long. */
#define MAX_PIXEL_ASPECT 8

/* One operation adds a few megabytes of tables at most, so they are counted afterwards. */
static bool charge_arena(struct plan *plan, struct error *err)
{
    size_t grown = plan->arena.bytes - plan->arena_bytes;
    plan->arena_bytes = plan->arena.bytes;
    return plan_charge(plan, grown, err);
}

/* Whether the step's samples are its input's, or weighted means of them. */
static bool keeps_scale(const struct step *step)
{
    static const struct kernel *const kernels[] = {
        &kernel_gather,  &kernel_filter,   &kernel_box,  &kernel_pool,
        &kernel_unsharp, &kernel_convolve, &kernel_warp,
    };
    for (int i = 0; i < COUNT_OF(kernels); i++)
        if (step->kernel == kernels[i])
            return true;
    return !step->kernel;
}

static bool plan_masked_call(struct plan *plan, struct call call, struct error *err)
{
    struct picture before = plan->current, mask = {0};
    if (call.mask &&
        !(plan_check_color(plan, "mask", err) && plan_open_image(plan, *call.mask, &mask, err)))
        return false;
    plan->masking = (struct masking){mask.step, before};
    if (!plan_convert_colors(plan, call.op->params, &call.args, call.op->args_size, err) ||
        !call.op->plan(plan, call.args, err))
        return false;
    if (!shape_equal(before.step->shape, plan_shape(plan)))
        plan->touched = make_rect(0, 0, MAX_SIDE, MAX_SIDE);
    return !plan->masking.mask || plan_mask(plan, plan->masking, err);
}

static bool plan_call(struct plan *plan, struct call call, struct error *err)
{
    struct shape before = plan_shape(plan);
    plan->touched = make_rect(0, 0, MAX_SIDE, MAX_SIDE);
    plan->notes_damage = false;
    if (!deadline_check(plan->env.deadline, err) ||
        (!call.op->takes_bands && !plan_check_color(plan, call.op->name, err)))
        return false;
    /* An operation on colours may give the picture alpha, and use it. */
    bool all_bands = plan->env.all_bands;
    plan->env.all_bands &= call.op->takes_bands;
    /* An open edit reaches only the operation that follows it. */
    struct open_edit *left = plan->open_edit;
    plan->open_edit = NULL;
    if (!plan->at_input)
        plan->env.open_edit = left;
    if (plan->env.planned_calls)
        atomic_fetch_add_explicit(plan->env.planned_calls, 1, memory_order_relaxed);
    bool planned = plan_masked_call(plan, call, err);
    open_edit_release(left);
    plan->env.all_bands = all_bands;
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
    plan->has_file_values &= keeps_scale(plan->current.step);
    return charge_arena(plan, err);
}

/* The coarser side is stretched, so that no detail is lost. */
static bool plan_square_pixels(struct plan *plan, struct error *err)
{
    struct resolution resolution = plan->resolution;
    double finer = fmax(resolution.x, resolution.y);
    if (resolution.x == resolution.y || finer > MAX_PIXEL_ASPECT * fmin(resolution.x, resolution.y))
        return true;
    struct shape shape = plan_shape(plan);
    double width = round(shape.width * finer / resolution.x);
    double height = round(shape.height * finer / resolution.y);
    if (!check_image_size("the image in square pixels", width, height, plan->env.max_pixels, err) ||
        !plan_resize(plan, (struct resize_axis){(int)width, 0, shape.width},
                     (struct resize_axis){(int)height, 0, shape.height}, FILTER_BICUBIC, err))
        return false;
    plan->resolution.x = plan->resolution.y = finer;
    return true;
}

static bool start_from(struct plan *plan, struct source *source, struct error *err)
{
    plan->current = (struct picture){plan_add_source(plan, source, err), source->profile};
    plan->resolution = source->resolution;
    plan->has_file_values = source->has_file_values;
    return plan->current.step && plan_orient(plan, source->orientation, err) &&
           (!plan->env.square_pixels || plan_square_pixels(plan, err));
}

bool plan_open_image(struct plan *plan, struct image_ref ref, struct picture *picture,
                     struct error *err)
{
    struct source *source = plan->env.find_image(plan->env.context, ref.name, err);
    if (!source)
        return false;
    if (source->shape.channels > 4)
        return fail(err, ERR_BAD_PARAMETER,
                    "'%s' has %d channels of data, but an image that an operation names has 1 to 4",
                    ref.name, source->shape.channels);
    struct plan outer = *plan;
    plan->at_input = plan->env.in_place = plan->env.square_pixels = plan->env.all_bands = false;
    plan->env.open_edit = NULL;
    plan->damage = (struct damage){0};
    bool ok = start_from(plan, source, err);
    for (int i = 0; ok && i < ref.chain.count; i++)
        ok = plan_call(plan, ref.chain.calls[i], err);
    *picture = plan->current;

    plan->env = outer.env;
    plan->current = outer.current;
    plan->resolution = outer.resolution;
    plan->has_file_values = outer.has_file_values;
    plan->changed = outer.changed;
    plan->damage = outer.damage;
    plan->touched = outer.touched;
    plan->notes_damage = outer.notes_damage;
    plan->masking = outer.masking;
    plan->at_input = outer.at_input;
    return ok;
}

/* Whether the call reads pixels, itself or in a layer group. Adds what it takes to `sum`. */
static bool add_forecast(const struct plan *plan, struct call call, struct forecast *sum)
{
    struct rect all = shape_rect(plan_shape(plan));
    double pixels = (double)sum->shape.width * sum->shape.height;
    struct forecast own = {USUAL_COST.cpu * pixels, USUAL_COST.gpu * pixels, .touched = all,
                           .shape = sum->shape};
    bool reads = call.op->forecast && call.op->forecast(plan, call.args, &own);
    /* A result that grows may yet be refused, so nothing is reserved for that. */
    bool shrinks = own.shape.width && shape_bytes(own.shape) < shape_bytes(sum->shape);
    struct shape after = shrinks ? own.shape : sum->shape;
    *sum = (struct forecast){sum->cpu_seconds + own.cpu_seconds, sum->gpu_seconds + own.gpu_seconds,
                             sum->bytes + own.bytes,
                             rect_union(sum->touched, rect_intersect(own.touched, all)), after};
    for (const struct param *param = NULL; (param = op_next_param(call.op, param));) {
        const struct image_ref *image = call_image(call, param);
        for (int i = 0; image && i < image->chain.count; i++)
            reads |= add_forecast(plan, image->chain.calls[i], sum);
        sum->shape = after;
    }
    return reads;
}

bool chain_join(struct arena *arena, struct chain first, struct chain second, struct chain *joined,
                struct error *err)
{
    *joined = first.count ? first : second;
    if (!first.count || !second.count)
        return true;
    struct call *calls = arena_alloc(arena, (size_t)(first.count + second.count) * sizeof *calls);
    if (!calls)
        return fail_no_memory(err);
    memcpy(calls, first.calls, (size_t)first.count * sizeof *calls);
    memcpy(calls + first.count, second.calls, (size_t)second.count * sizeof *calls);
    *joined = (struct chain){calls, first.count + second.count};
    return true;
}

/* Replaces the next call by those that it stands for, until it is a plain one or none is left. */
static bool expand_next(struct plan *plan, struct error *err)
{
    struct chain *rest = &plan->rest;
    while (rest->count && rest->calls->op->expand) {
        struct chain calls, later = {rest->calls + 1, rest->count - 1};
        if (!rest->calls->op->expand(plan, rest->calls->args, &calls, err) ||
            !chain_join(&plan->arena, calls, later, rest, err))
            return false;
    }
    return true;
}

static bool plan_rest(struct plan *plan, struct error *err)
{
    struct chain *rest = &plan->rest;
    for (;; rest->calls++, rest->count--) {
        if (!expand_next(plan, err))
            return false;
        if (!rest->count)
            break;
        if (!plan->env.runner &&
            add_forecast(plan, *rest->calls, &(struct forecast){.shape = plan_shape(plan)}))
            break;
        if (!plan_call(plan, *rest->calls, err))
            return false;
    }
    plan->forecast = (struct forecast){.shape = plan_shape(plan)};
    for (int i = 0; i < rest->count; i++)
        add_forecast(plan, rest->calls[i], &plan->forecast);
    return true;
}

double chain_shrink(struct chain chain, const struct source *input)
{
    if (!chain.count || !chain.calls->op->shrink || chain.calls->mask)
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
    if (!start_from(plan, input, err))
        return false;
    plan->current.transform = plan_input_transform(plan);
    return plan_rest(plan, err);
}

bool plan_resume(struct plan *plan, struct runner *runner, struct error *err)
{
    plan->env.runner = runner;
    return plan_rest(plan, err);
}
