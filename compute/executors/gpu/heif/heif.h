/* HEIC on NVIDIA's video engines. */
#pragma once

#include "compute/executors/gpu/codec.h"

extern const struct gpu_codec gpu_codec_heif;
