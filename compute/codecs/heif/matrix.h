/* The matrices of ITU-T H.273, from a frame's samples to RGB. */
#pragma once

#include "compute/codecs/heif/hevc.h"

/* To levels of that sample type. A grey frame's three rows are the same. */
bool heif_matrix(struct hevc_color color, const struct hevc_format *format, int type,
                 struct ycbcr_matrix *matrix, struct error *err);
