/* JPEG XL in CMYK: cyan, magenta and yellow lie in the colour channels, and black in an extra one.
 */
#pragma once

#include <jxl/decode.h>

#include "compute/codecs/codec.h"

/* It starts as zeros. */
struct jxl_inks {
    struct cmyk *cmyk; /* NULL if the file has no inks. */
    struct image black;
    uint32_t channel; /* Black's, among the extra ones. */
};

/* Once the decoder has read the colour space. Close it whatever the result. */
bool jxl_inks_open(struct jxl_inks *inks, const struct codec_env *env, const JxlDecoder *decoder,
                   struct shape shape, struct error *err);

void jxl_inks_close(struct jxl_inks *inks);

/* Has the decoder write the next frame's black. */
JxlDecoderStatus jxl_inks_set_output(const struct jxl_inks *inks, JxlDecoder *decoder);

/* Turns the frame's other three inks into sRGB, where they lie. */
bool jxl_inks_to_srgb(const struct jxl_inks *inks, const struct codec_env *env,
                      const struct image *image, struct error *err);
