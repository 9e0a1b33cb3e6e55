#include "compute/executors/runner.h"

struct run run_of_plan(const struct plan *plan)
{
    const struct step *step = plan->current.step;
    /* With a tally and no picture to answer, making the picture would be wasted work. */
    bool tally_only = plan->tally_step && !plan->answers_image;
    return (struct run){
        .plan = plan,
        .step = step,
        .rect = tally_only ? (struct rect){0} : shape_rect(step->shape),
        .deadline = plan->env.deadline,
        .to_host = true,
    };
}

void run_result_release(struct run_result *result)
{
    image_release(&result->image);
    gpu_image_release(&result->device_image);
    buffer_release(result->tally);
    *result = (struct run_result){0};
}
