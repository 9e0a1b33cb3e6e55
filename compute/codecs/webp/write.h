/* Writing WebP, and what that shares with the devices, which make VP8 frames of their own. */
#pragma once

#include "compute/codecs/codec.h"

bool webp_encode(const struct codec_env *env, const struct image *image,
                 const struct encode_options *options, struct file *file, struct error *err);
struct encode_cost webp_encode_cost(struct shape shape, const struct encode_options *options);

/* Whether the options ask for the frames of compute/codecs/vp8, and not for libwebp's. */
bool webp_uses_own_encoder(const struct encode_options *options);

/* Makes the file of a VP8 frame. It takes alpha from `image`, which needs no pixels without it. */
bool webp_wrap_frame(const struct codec_env *env, const struct image *image, struct bytes frame,
                     const struct encode_options *options, struct file *file, struct error *err);
