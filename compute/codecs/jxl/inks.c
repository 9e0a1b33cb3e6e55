#include "compute/codecs/jxl/inks.h"

#include "compute/codecs/jxl/common.h"
#include "compute/codecs/jxl/header.h"
#include "compute/codecs/support.h"
#include "compute/color/cmyk.h"
#include "kernels/maths/pixel.h"

#define PIXELS_AT_ONCE 256

bool jxl_inks_open(struct jxl_inks *inks, const struct codec_env *env, const JxlDecoder *decoder,
                   struct shape shape, struct error *err)
{
    if (!jxl_find_black(decoder, &inks->channel))
        return true;
    struct buffer *profile;
    if (!jxl_copy_profile(env, decoder, &profile, err))
        return false;
    inks->cmyk = cmyk_new(buffer_bytes(profile), (enum sample_type)shape.type,
                          has_alpha(shape.channels), err);
    buffer_release(profile);
    shape.channels = 1;
    return inks->cmyk && image_new(&inks->black, env->pool, shape, err);
}

void jxl_inks_close(struct jxl_inks *inks)
{
    cmyk_free(inks->cmyk);
    image_release(&inks->black);
}

JxlDecoderStatus jxl_inks_set_output(const struct jxl_inks *inks, JxlDecoder *decoder)
{
    if (!inks->cmyk)
        return JXL_DEC_SUCCESS;
    JxlPixelFormat format = jxl_format_of(&inks->black);
    return JxlDecoderSetExtraChannelBuffer(decoder, &format, inks->black.pixels,
                                           shape_bytes(inks->black.shape), inks->channel);
}

struct conversion {
    const struct jxl_inks *inks;
    const struct image *image;
};

/* In the file, zero is full ink. */
static bool convert_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct conversion *conversion = context;
    struct shape shape = conversion->image->shape;
    int type = shape.type, channels = shape.channels;
    uint16_t room[5 * PIXELS_AT_ONCE];
    uint8_t *joined = (uint8_t *)room;
    for (int x = 0; x < shape.width; x += PIXELS_AT_ONCE) {
        int count = min_int(PIXELS_AT_ONCE, shape.width - x);
        uint8_t *colors = image_at(conversion->image, x, y);
        const uint8_t *black = image_at(&conversion->inks->black, x, y);
        for (int i = 0, at = 0; i < count; i++) {
            for (int c = 0; c < 3; c++)
                store_level(joined, at++, type, ~load_level(colors, i * channels + c, type));
            store_level(joined, at++, type, ~load_level(black, i, type));
            if (has_alpha(channels))
                store_level(joined, at++, type, load_level(colors, i * channels + 3, type));
        }
        cmyk_to_srgb(conversion->inks->cmyk, joined, colors, count);
    }
    return true;
}

bool jxl_inks_to_srgb(const struct jxl_inks *inks, const struct codec_env *env,
                      const struct image *image, struct error *err)
{
    return !inks->cmyk ||
           for_each_row(env, image->shape, convert_row, &(struct conversion){inks, image}, err);
}
