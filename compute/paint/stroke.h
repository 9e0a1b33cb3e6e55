/* A stroke, whole or in pieces. */
#pragma once

#include "compute/paint/pen.h"

struct stroke_call {
    struct records points; /* Of struct pen_event. */
    int piece;
    bool more;

    /* Only the first piece's count. */
    const struct brush_settings *brush;
    struct pen_settings pen;
    int paint; /* PARAM_UNSET leaves it to the brush. */
    struct image_ref tip, texture;
    double texture_strength;
};

bool plan_stroke(struct plan *plan, const struct stroke_call *call, struct error *err);

/* As an operation's forecast(). */
bool forecast_stroke(const struct plan *plan, const struct stroke_call *call,
                     struct forecast *forecast);
