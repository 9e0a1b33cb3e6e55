/* One VP8 block: from a residual to levels and their cost, and back as a decoder goes. */
#pragma once

#include "kernels/maths/vp8.h"

/* Where the coefficient that is coded at `place` lies in its block. */
K_FN i32 vp8_zigzag(i32 place)
{
    return (i32)((place < 8 ? 0x63258410u : 0xfeb7adc9u) >> 4 * (place & 7) & 15);
}

K_FN void vp8_forward_four(float *values, i32 stride, float cosine, float sine)
{
    float outer = values[0] + values[3 * stride], inner = values[stride] + values[2 * stride];
    float wide = values[0] - values[3 * stride], narrow = values[stride] - values[2 * stride];
    values[0] = outer + inner;
    values[stride] = wide * cosine + narrow * sine;
    values[2 * stride] = outer - inner;
    values[3 * stride] = wide * sine - narrow * cosine;
}

/* The DCT, or with both factors 1 the Walsh-Hadamard transform; four times the orthonormal one. */
K_FN void vp8_forward(float *values, float cosine, float sine)
{
    UNROLL
    for (i32 row = 0; row < 4; row++)
        vp8_forward_four(values + 4 * row, 1, cosine, sine);
    UNROLL
    for (i32 column = 0; column < 4; column++)
        vp8_forward_four(values + column, 4, cosine, sine);
}

/* The sum has no bits left for a fraction. */
K_FN float vp8_round(float value)
{
    return value + 12582912.0f - 12582912.0f;
}

#define VP8_PLACE_RATE (0.6f * VP8_BIT)
#define VP8_OCTAVE_RATE (3.3f * VP8_BIT)

/*
 * Turns coefficients into levels, and returns their cost: distortion plus rate. The rate is a
 * model, which grows with the block's length and with the logarithm of each level. It needs no
 * table and no branch, so a vector's lanes or a warp's threads can each try another mode.
 */
K_FN i32 vp8_quantize(float *values, struct vp8_quantizer quantizer)
{
    float squares[2] = {0, 0}, length = 0, is_coded = 0;
    u32 octaves = 0;
    UNROLL
    for (i32 place = 15; place >= 0; place--) {
        i32 at = vp8_zigzag(place), is_ac = place > 0;
        float steps = fabsf(values[at]) * quantizer.scale[is_ac];
        is_coded = steps > quantizer.cutoff + quantizer.cutoff_slope * (float)place ? 1 : is_coded;
        float level = vp8_round(steps + quantizer.rounding[is_ac]) * is_coded;
        squares[is_ac] += (steps - level) * (steps - level);
        length += is_coded;
        octaves += float_bits(level + 1) - float_bits(1.0f);
        values[at] = bits_float(float_bits(level) | (float_bits(values[at]) & 0x80000000u));
    }
    return (i32)(squares[0] * quantizer.weight[0] + squares[1] * quantizer.weight[1] +
                 (float)(i32)octaves * (VP8_OCTAVE_RATE / (1 << 23)) + length * VP8_PLACE_RATE);
}

K_FN void vp8_inverse_four(i32 *values, i32 stride, bool is_walsh)
{
    i32 sum = values[0] + values[2 * stride], difference = values[0] - values[2 * stride];
    i32 first = values[stride], third = values[3 * stride];
    i32 narrow = is_walsh ? first - third : (first * 35468 >> 16) - third - (third * 20091 >> 16);
    i32 wide = is_walsh ? first + third : first + (first * 20091 >> 16) + (third * 35468 >> 16);
    values[0] = sum + wide;
    values[stride] = difference + narrow;
    values[2 * stride] = difference - narrow;
    values[3 * stride] = sum - wide;
}

/* The format's inverse DCT or Walsh-Hadamard transform, to the bit. */
K_FN void vp8_inverse(i32 *values, bool is_walsh)
{
    UNROLL
    for (i32 column = 0; column < 4; column++)
        vp8_inverse_four(values + column, 4, is_walsh);
    UNROLL
    for (i32 row = 0; row < 4; row++)
        vp8_inverse_four(values + 4 * row, 1, is_walsh);
    UNROLL
    for (i32 at = 0; at < 16; at++)
        values[at] = (values[at] + (is_walsh ? 3 : 4)) >> 3;
}
