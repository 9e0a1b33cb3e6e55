/* How finely a JPEG that is written keeps each frequency. */
#pragma once

#include "compute/codecs/codec.h"
#include "kernels/maths/jpeg_encode.h"

/* For luma and for chroma, which is `subsampled` or not. */
void jpeg_choose_quantizers(struct jpeg_quantizers quantizers[2],
                            const struct encode_options *options, bool subsampled);
