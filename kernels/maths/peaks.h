/*
 * The peaks kernel appends the local maxima of a response image to the tally, in no order. It
 * writes no pixels. The tally's greatest response may still be growing, so it can report peaks
 * that turn out too weak; the host drops those.
 */
#pragma once

#include "kernels/maths/harris.h"

#define PEAKS_THREAD_ROWS 4

struct peaks_args {
    i32 radius;
    float threshold, min_response;
};

/* The least response of a corner, if the greatest of all is `greatest`. */
K_FN float peaks_floor(const struct peaks_args *args, u32 greatest)
{
    float above_minimum = float_of_key(key_of_float(args->min_response + 0.0f) + 1);
    return max_float(above_minimum, args->threshold * float_of_key(greatest));
}

K_FN float response_at(struct view view, i32 x, i32 y)
{
    return *(GLOBAL const float *)view_at(view, x, y);
}

K_FN bool tops_window(struct view view, i32 x, i32 y, i32 radius, float response)
{
    struct rect window =
        rect_intersect(rect_grow(make_rect(x, y, 1, 1), radius, radius), shape_rect(view.at.shape));
    for (i32 j = window.y; j < window.y + window.height; j++) {
        GLOBAL const float *row = (GLOBAL const float *)view_at(view, window.x, j);
        i32 earlier = j < y ? window.width : j == y ? x - window.x : 0;
        bool beaten = false;
        for (i32 i = 0; i < window.width; i++)
            beaten |= i < earlier ? row[i] >= response : row[i] > response;
        if (beaten)
            return false;
    }
    return true;
}

/* The nearest neighbours go first, since they rule out nearly every pixel. */
K_FN bool is_peak(struct view view, i32 x, i32 y, i32 radius, float response)
{
    return tops_window(view, x, y, min_int(radius, 1), response) &&
           tops_window(view, x, y, radius, response);
}

K_FN struct peak peak_at(i32 x, i32 y, float response)
{
    /* -0 would sort apart from 0. */
    struct peak peak = {(u32)y << 16 | (u32)x, response + 0.0f, 0.0f, 0.0f};
    return peak;
}

K_FN GLOBAL struct peak *tally_peaks(GLOBAL struct tally *tally)
{
    return (GLOBAL struct peak *)(tally + 1);
}
