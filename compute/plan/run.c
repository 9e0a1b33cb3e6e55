#include "compute/plan/run.h"

#include "compute/plan/build.h"
#include "compute/plan/estimate.h"

struct run run_of_plan(const struct plan *plan)
{
    const struct step *step = plan->current.step;
    /* Without a picture to answer, making one would be wasted work. */
    bool wants_none = plan->reads_no_pixels || (plan->tally.step && !plan->answers_image);
    return (struct run){plan, step, wants_none ? (struct rect){0} : shape_rect(step->shape),
                        .to_host = true};
}

bool plan_run(struct run run, struct run_result *result, struct error *err)
{
    const struct plan_env *env = &run.plan->env;
    *result = (struct run_result){0};
    if (rect_is_empty(run.rect) && !run.plan->tally.step)
        return true;
    size_t bytes = plan_estimate_step(run.plan, run.step, run.rect, env->threads).host_bytes;
    return quota_check(env->quota, bytes, err) && env->runner->run(env->runner, &run, result, err);
}

struct source *run_result_source(const struct run_result *result, struct error *err)
{
    return result->on_device ? source_retain(result->on_device)
                             : source_of_image(&result->image, err);
}

bool plan_keep(struct plan *plan, struct run_result *result, struct error *err)
{
    const struct step *step = plan->current.step;
    if (!plan_run((struct run){plan, step, shape_rect(step->shape), .to_device = true}, result,
                  err))
        return false;
    plan->tally = (struct tally_layout){0};
    if (plan->env.reruns)
        return true;
    struct source *kept = run_result_source(result, err);
    bool ok = kept && plan_charge(plan, shape_bytes(result->image.shape), err) &&
              (plan->current.step = plan_add_source(plan, kept, err));
    source_release(kept);
    if (!ok)
        run_result_release(result);
    return ok;
}

bool plan_read(const struct plan *plan, const struct step *step, struct rect part,
               struct image *image, struct error *err)
{
    struct run_result result;
    if (!plan_run((struct run){plan, step, part, .to_host = true}, &result, err))
        return false;
    *image = image_retain(&result.image);
    run_result_release(&result);
    return true;
}

bool plan_read_pixel(const struct plan *plan, int x, int y, struct pixel *pixel, struct error *err)
{
    struct image image;
    if (!plan_read(plan, plan->current.step, make_rect(x, y, 1, 1), &image, err))
        return false;
    *pixel = load_pixel(image.pixels, 0, image.shape.type, image.shape.channels);
    image_release(&image);
    return true;
}

void run_result_release(struct run_result *result)
{
    image_release(&result->image);
    source_release(result->on_device);
    buffer_release(result->tally);
    *result = (struct run_result){0};
}
