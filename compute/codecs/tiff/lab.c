/* libtiff would render Lab too, but tens of levels away from its colours. */
#include "compute/codecs/tiff/lab.h"

#include <math.h>

#include "compute/codecs/support.h"

/* From XYZ relative to D50's white to linear sRGB, with Bradford's adaptation. */
static const float to_srgb[3][3] = {
    {3.02173f, -1.61687f, -0.40486f},
    {-0.94375f, 1.91614f, 0.02761f},
    {0.06937f, -0.22899f, 1.15962f},
};

static float share_of_white(float f)
{
    const float knee = 6.0f / 29;
    return f > knee ? f * f * f : 3 * knee * knee * (f - 4.0f / 29);
}

static float encode_light(float light)
{
    light = fminf(fmaxf(light, 0), 1);
    return light <= 0.0031308f ? 12.92f * light : 1.055f * powf(light, 1 / 2.4f) - 0.055f;
}

void tiff_lab_to_srgb(uint8_t *row, struct shape shape, bool is_icc)
{
    int type = shape.type, colors = has_color(shape.channels) ? 3 : 1;
    float full = type == SAMPLE_U8 ? UINT8_MAX : UINT16_MAX, half = (full + 1) / 2;
    float white = is_icc && type == SAMPLE_U16 ? 0xff00 : full;
    size_t channels = (size_t)shape.channels;
    for (size_t at = 0; at < (size_t)shape.width * channels; at += channels) {
        float lab[3] = {100 * (float)get_sample(row, type, at) / white};
        for (int c = 1; c < colors; c++) {
            float value = (float)get_sample(row, type, at + (size_t)c);
            value -= is_icc ? half : value >= half ? 2 * half : 0;
            lab[c] = 128 * value / half;
        }
        float middle = (lab[0] + 16) / 116;
        float x = share_of_white(middle + lab[1] / 500), y = share_of_white(middle);
        float z = share_of_white(middle - lab[2] / 200);
        for (int c = 0; c < colors; c++) {
            float light = to_srgb[c][0] * x + to_srgb[c][1] * y + to_srgb[c][2] * z;
            set_sample(row, type, at + (size_t)c, roundf(full * encode_light(light)));
        }
    }
}
