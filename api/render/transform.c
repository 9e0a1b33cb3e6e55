#include "api/render/transform.h"

#include <stdio.h>

/* Shifts that cancel leave a trace of rounding, or a negative zero. */
static double tidy_shift(double shift)
{
    return fabs(shift) < 1e-9 ? 0 : shift;
}

bool transform_text(struct transform transform, char text[TRANSFORM_TEXT_SIZE])
{
    if (!transform_is_scaling(transform))
        return false;
    snprintf(text, TRANSFORM_TEXT_SIZE, "%.10g,%.10g,%.10g,%.10g", transform.xx, transform.yy,
             tidy_shift(transform.x0), tidy_shift(transform.y0));
    return true;
}

bool stack_transform_text(const struct job_result *result, char text[TRANSFORM_TEXT_SIZE])
{
    char other[TRANSFORM_TEXT_SIZE];
    bool same = transform_text(result->inputs[0].outputs->transform, text);
    for (int i = 1; same && i < result->input_count; i++)
        same = transform_text(result->inputs[i].outputs->transform, other) && !strcmp(text, other);
    return same;
}
