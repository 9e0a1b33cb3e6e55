/* Lossy WebP, written on a device. */
#pragma once

#include "compute/executors/gpu/codec.h"

extern const struct gpu_codec gpu_codec_webp;
