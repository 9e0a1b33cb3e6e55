/* The memory of libde265's frames. */
#pragma once

#include "compute/codecs/heif/layout.h"

struct de265_image;

/* Whether the slices of a frame of that format reached its last pixel. */
bool heif_frame_is_whole(const struct de265_image *frame, const struct hevc_format *format);
