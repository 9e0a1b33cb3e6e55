/* nvJPEG's two ways to decode. */
#pragma once

#include "compute/executors/cuda/nvjpeg_library.h"
#include "compute/executors/gpu/decode_queue.h"

#define ENGINE_MAX_SIDE 16384

/* Batches on the card's JPEG engines, which take next to nothing of the host or the shaders. */
struct decoder_kind engine_decoder(struct nvjpeg *nv);

/* Huffman decoding on the shaders, for any card. Each of its threads keeps a core busy. */
struct decoder_kind shader_decoder(struct nvjpeg *nv, int threads);
