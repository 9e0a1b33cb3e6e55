/* Decodes the tiles of a HEIF picture with libde265. */
#pragma once

#include "compute/codecs/heif/picture.h"

/* That libde265 finds nothing wrong in any of the parameter sets. */
bool heif_check_parameters(const struct hevc_config *config, struct error *err);

/* Fills the colour channels of an image that is as large as the layer's crop. */
bool heif_decode_tiles(const struct codec_env *env, const struct heif_layer *layer,
                       const struct image *image, struct error *err);

/* The most memory that this takes. */
size_t heif_tiles_working_bytes(const struct heif_layer *layer);
