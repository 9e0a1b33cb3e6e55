#include "compute/paint/fetch.h"

#include "compute/executors/runner.h"

bool plan_fetch(const struct plan *plan, const struct step *step, struct rect part,
                struct image *image, struct error *err)
{
    struct run run = {plan, step, part, plan->env.deadline, .to_host = true};
    struct run_result result;
    if (!plan->env.runner->run(plan->env.runner, &run, &result, err))
        return false;
    *image = image_retain(&result.image);
    run_result_release(&result);
    return true;
}

struct source *plan_fetch_source(const struct plan *plan, const struct step *step,
                                 struct error *err)
{
    struct image image;
    if (!plan_fetch(plan, step, shape_rect(step->shape), &image, err))
        return NULL;
    struct source *source = source_of_image(&image, err);
    image_release(&image);
    return source;
}
