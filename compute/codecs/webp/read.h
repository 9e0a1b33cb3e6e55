/* What a device's decoder needs of a WebP file. */
#pragma once

#include "compute/base/buffer.h"

/* The VP8 frame of an opaque, lossy still, which lies in the file. Empty for other kinds. */
struct bytes webp_lone_frame(struct bytes file);
