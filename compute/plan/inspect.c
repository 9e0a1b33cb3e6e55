#include "compute/plan/inspect.h"

bool plan_materialize(struct plan *plan, struct error *err)
{
    struct run_result kept = {0};
    bool ok = plan->current.step->source || plan_keep(plan, &kept, err);
    run_result_release(&kept);
    return ok;
}

bool forecast_materialize(const struct plan *plan, const void *args, struct forecast *forecast)
{
    bool has_no_steps = plan->rest.calls->args == args && plan->current.step->source;
    forecast->bytes += has_no_steps ? 0 : shape_bytes(forecast->shape);
    return true;
}

bool plan_set_tally(struct plan *plan, struct step reduction, size_t bytes, struct error *err)
{
    reduction.shape = plan_shape(plan);
    reduction.inputs[0] = plan->current.step;
    plan->tally = (struct tally_layout){plan_add_step(plan, reduction, err), bytes};
    return plan->tally.step != NULL;
}

struct buffer *plan_take_tally(struct plan *plan, struct error *err)
{
    struct run_result ran;
    bool ok = plan_run((struct run){plan, plan->current.step}, &ran, err);
    plan->tally = (struct tally_layout){0};
    return ok ? ran.tally : NULL;
}
