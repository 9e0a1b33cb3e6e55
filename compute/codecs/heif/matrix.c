#include "compute/codecs/heif/matrix.h"

enum matrix_number {
    MATRIX_GBR = 0,
    MATRIX_BT709 = 1,
    MATRIX_UNSPECIFIED = 2,
    MATRIX_FCC = 4,
    MATRIX_BT470 = 5,
    MATRIX_BT601 = 6,
    MATRIX_SMPTE240 = 7,
    MATRIX_YCGCO = 8,
    MATRIX_BT2020 = 9,
    MATRIX_OF_PRIMARIES = 12,
};

enum primaries_number { PRIMARIES_BT709 = 1, PRIMARIES_BT2020 = 9, PRIMARIES_P3 = 12 };

/* For luma from 0 to 1, and chroma from -0.5 to 0.5. */
struct weights {
    double rows[3][3];
};

/* From the shares of red and of blue in luma. */
static struct weights weights_of_luma(double red, double blue)
{
    double green = 1 - red - blue, from_cr = 2 * (1 - red), from_cb = 2 * (1 - blue);
    return (struct weights){{
        {1, 0, from_cr},
        {1, -from_cb * blue / green, -from_cr * red / green},
        {1, from_cb, 0},
    }};
}

static bool find_weights(struct hevc_color color, struct weights *weights)
{
    int number = color.matrix, primaries = number == MATRIX_OF_PRIMARIES ? color.primaries : 0;
    if (number == MATRIX_GBR)
        *weights = (struct weights){{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
    else if (number == MATRIX_YCGCO)
        *weights = (struct weights){{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}};
    else if (number == MATRIX_BT601 || number == MATRIX_BT470 || number == MATRIX_UNSPECIFIED)
        *weights = weights_of_luma(0.299, 0.114);
    else if (number == MATRIX_BT709 || primaries == PRIMARIES_BT709)
        *weights = weights_of_luma(0.2126, 0.0722);
    else if (number == MATRIX_BT2020 || primaries == PRIMARIES_BT2020)
        *weights = weights_of_luma(0.2627, 0.0593);
    else if (primaries == PRIMARIES_P3)
        *weights = weights_of_luma(0.2290, 0.0793);
    else if (number == MATRIX_FCC)
        *weights = weights_of_luma(0.30, 0.11);
    else if (number == MATRIX_SMPTE240)
        *weights = weights_of_luma(0.212, 0.087);
    else
        return false;
    return true;
}

bool heif_matrix(struct hevc_color color, const struct hevc_format *format, int type,
                 struct ycbcr_matrix *matrix, struct error *err)
{
    struct weights weights = {{{1}, {1}, {1}}};
    if (format->chroma != HEVC_GREY && !find_weights(color, &weights))
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the HEIF picture's colour matrix is number %d, which rasterd does not read",
                    color.matrix);
    double white = type == SAMPLE_U8 ? UINT8_MAX : UINT16_MAX;
    for (int row = 0; row < 3; row++) {
        double offset = 0.5;
        for (int plane = 0; plane < 3; plane++) {
            int unit = 1 << ((plane ? format->chroma_bits : format->luma_bits) - 8);
            bool is_chroma = plane && color.matrix != MATRIX_GBR;
            int zero = is_chroma ? 128 * unit : color.is_full_range ? 0 : 16 * unit;
            int span = color.is_full_range ? 256 * unit - 1 : (is_chroma ? 224 : 219) * unit;
            double weight = weights.rows[row][plane] * white / span;
            matrix->rows[row][plane] = (float)weight;
            offset -= weight * zero;
        }
        matrix->rows[row][3] = (float)offset;
    }
    return true;
}
