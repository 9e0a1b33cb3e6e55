/* The bounds kernel gathers the box around what differs from a background. It writes no pixels. */
#pragma once

#include "kernels/maths/pixel.h"

/* The pixels of one column that a GPU thread takes. */
#define BOUNDS_THREAD_ROWS 32

struct bounds_args {
    struct pixel background;
    float threshold;      /* For most of a 3 x 3 window, so that noise does not count. */
    float line_threshold; /* For three pixels of one, so that a thin line does. No less. */
};

/* Each reach is measured from the opposite edge, so that it starts at 0 and only grows. */
struct bounds_tally {
    struct tally head;
    u32 leftward, upward, rightward, downward;
};

/* Colour counts by its alpha, and alpha only upward: a transparent pixel is always background. */
K_FN struct pixel bounds_difference(const struct bounds_args *args, struct pixel pixel)
{
    struct pixel under = args->background;
    return make_pixel((pixel.r - under.r) * pixel.a, (pixel.g - under.g) * pixel.a,
                      (pixel.b - under.b) * pixel.a, pixel.a - under.a);
}

K_FN bool bounds_exceeds(struct pixel difference, float threshold)
{
    return (fabsf(difference.r) > threshold) | (fabsf(difference.g) > threshold) |
           (fabsf(difference.b) > threshold) | (difference.a > threshold);
}

/* A hexadecimal digit for each channel and sign, which is 1 if the difference passes that way. */
K_FN u32 bounds_votes(struct pixel difference, float threshold)
{
    return (u32)(difference.r > threshold) | (u32)(difference.r < -threshold) << 4 |
           (u32)(difference.g > threshold) << 8 | (u32)(difference.g < -threshold) << 12 |
           (u32)(difference.b > threshold) << 16 | (u32)(difference.b < -threshold) << 20 |
           (u32)(difference.a > threshold) << 24;
}

K_FN bool bounds_is_content(struct view view, const struct bounds_args *args, i32 x, i32 y)
{
    struct shape shape = view.at.shape;
    struct pixel own = bounds_difference(args, view_load(view, x, y));
    if (!bounds_exceeds(own, args->threshold))
        return false;
    u32 votes = 0;
    i32 in_line = 0;
    for (i32 i = 0; i < 9; i++) {
        i32 u = x + i % 3 - 1, v = y + i / 3 - 1;
        struct pixel near =
            bounds_difference(args, view_load(view, clamp_int(u, 0, shape.width - 1),
                                              clamp_int(v, 0, shape.height - 1)));
        votes += bounds_votes(near, args->threshold);
        in_line += shape_holds(shape, u, v) && bounds_exceeds(near, args->line_threshold);
    }
    /* Five votes of nine mean that the median passes; adding 3 then sets the digit's top bit. */
    return ((votes + 0x3333333u) & 0x8888888u) != 0 ||
           (in_line >= 3 && bounds_exceeds(own, args->line_threshold));
}

/* Empty if nothing differs. */
K_FN struct rect bounds_box(GLOBAL const struct bounds_tally *tally, struct shape shape)
{
    i32 x = shape.width - (i32)tally->leftward, y = shape.height - (i32)tally->upward;
    return make_rect(x, y, (i32)tally->rightward - x, (i32)tally->downward - y);
}
