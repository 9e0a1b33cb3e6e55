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
