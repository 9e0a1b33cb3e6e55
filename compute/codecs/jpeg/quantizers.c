#include "compute/codecs/jpeg/quantizers.h"

/* clang-format off */
/* The steps of luma and of chroma at quality 50, from T.81's annex K. */
static const uint8_t standard_steps[2][64] = {
    {16, 11, 10, 16,  24,  40,  51,  61,
     12, 12, 14, 19,  26,  58,  60,  55,
     14, 13, 16, 24,  40,  57,  69,  56,
     14, 17, 22, 29,  51,  87,  80,  62,
     18, 22, 37, 56,  68, 109, 103,  77,
     24, 35, 55, 64,  81, 104, 113,  92,
     49, 64, 78, 87, 103, 121, 120, 101,
     72, 92, 95, 98, 112, 100, 103,  99},
    {17, 18, 24, 47, 99, 99, 99, 99,
     18, 21, 26, 66, 99, 99, 99, 99,
     24, 26, 56, 99, 99, 99, 99, 99,
     47, 66, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99},
};

/*
 * Those of TUNE_WEB. They and the constants below were fitted for the fewest bytes at the standard
 * steps' SSIMULACRA2 score and PSNR; bench/sizes.py shows the gain. A block's mean and slope are
 * kept more finely, since errors in them show as bands and blocks, and the rest is flatter.
 */
static const uint8_t web_steps[2][64] = {
    { 9, 14, 26, 28, 31, 35, 39, 43,
     14, 18, 26, 29, 32, 35, 39, 44,
     26, 26, 28, 30, 33, 36, 40, 45,
     28, 29, 30, 32, 35, 38, 42, 48,
     31, 32, 33, 35, 37, 40, 45, 52,
     35, 35, 36, 38, 40, 44, 49, 57,
     39, 39, 40, 42, 45, 49, 56, 63,
     43, 44, 45, 48, 52, 57, 63, 71},
    { 8, 13, 26, 33, 42, 45, 48, 51,
     13, 17, 28, 34, 42, 45, 48, 51,
     26, 28, 32, 38, 43, 46, 49, 52,
     33, 34, 38, 43, 45, 47, 50, 53,
     42, 42, 43, 45, 47, 49, 51, 54,
     45, 45, 46, 47, 49, 51, 53, 54,
     48, 48, 49, 50, 51, 53, 54, 54,
     51, 51, 52, 53, 54, 54, 54, 54},
};
/* clang-format on */

/* With libjpeg's scale to this power, the score follows the standard steps' over all qualities. */
#define WEB_SCALE_POWER 0.875
/* Chroma that is not subsampled has four times the blocks, and bears coarser steps. */
#define WEB_444_CHROMA_SCALE 1.4
/* Luma's detail becomes zero up to this share of a step beyond the half that rounding drops. */
#define WEB_DEAD_ZONE 0.15

/* libjpeg's scale of the steps. */
static int percent_of(int quality)
{
    return quality < 50 ? 5000 / quality : 200 - 2 * quality;
}

static u32 scale_step(int step, int percent)
{
    return (u32)clamp_int((step * percent + 50) / 100, 1, 255);
}

static void choose_standard(struct jpeg_quantizers *quantizers, bool is_chroma, int quality)
{
    for (int i = 0; i < 64; i++) {
        u32 step = scale_step(standard_steps[is_chroma][i], percent_of(quality));
        quantizers->steps[i] = jpeg_step(step);
        quantizers->dead_zones[i] = 0;
    }
}

static void choose_web(struct jpeg_quantizers *quantizers, bool is_chroma, int quality,
                       bool subsampled)
{
    double scale = pow(percent_of(quality) / 100.0, WEB_SCALE_POWER) *
                   (is_chroma && !subsampled ? WEB_444_CHROMA_SCALE : 1);
    int percent = (int)lround(100 * scale);
    for (int i = 0; i < 64; i++) {
        u32 step = scale_step(web_steps[is_chroma][i], percent);
        bool is_detail = !is_chroma && i / 8 + i % 8 > 1;
        quantizers->steps[i] = jpeg_step(step);
        /* The finest step has none, so quality 100 is the same for either tune. */
        quantizers->dead_zones[i] =
            is_detail ? 4 * step + (u32)lround(8 * WEB_DEAD_ZONE * (step - 1)) : 0;
    }
}

void jpeg_choose_quantizers(struct jpeg_quantizers quantizers[2],
                            const struct encode_options *options, bool subsampled)
{
    for (int is_chroma = 0; is_chroma < 2; is_chroma++) {
        if (options->tune == TUNE_WEB)
            choose_web(&quantizers[is_chroma], is_chroma, options->quality, subsampled);
        else
            choose_standard(&quantizers[is_chroma], is_chroma, options->quality);
    }
}
