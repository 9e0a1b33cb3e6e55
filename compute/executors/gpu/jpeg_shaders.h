/* JPEG decoding with our own kernels, on any device, to the pixels that libjpeg gives. */
#pragma once

#include "compute/executors/gpu/decode_queue.h"

struct decoder_kind shader_decoder(struct gpu_device *device);
