/* Decoding on a card's JPEG engines, which leaves its shaders to other work. */
#pragma once

#include "compute/executors/cuda/nvjpeg_library.h"
#include "compute/executors/gpu/decode_queue.h"

struct decoder_kind engine_decoder(struct nvjpeg *nv);
