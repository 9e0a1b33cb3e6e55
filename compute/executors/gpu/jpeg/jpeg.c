#include "compute/executors/gpu/jpeg/jpeg.h"

#include "compute/codecs/jpeg/preamble.h"
#include "compute/executors/gpu/decode_queue.h"
#include "compute/executors/gpu/jpeg/decoder.h"
#include "compute/executors/gpu/jpeg/encoder.h"
#include "compute/executors/gpu/jpeg/selftest.h"
#include "kernels/maths/huffman.h"

_Static_assert(DECODE_BATCH_PLACES <= HUFFMAN_MAX_SCANS, "a batch is one call of the decoder");

static bool can_encode(struct shape shape, const struct encode_options *options)
{
    return jpeg_is_baseline(options);
}

static double encode_seconds(struct shape shape, const struct encode_options *options)
{
    return 80e-6 + (double)shape_bytes(shape) / 300e9;
}

const struct gpu_codec gpu_codec_jpeg = {
    .format = &codec_jpeg,
    .selftest = jpeg_selftest,
    .can_decode = jpeg_can_decode,
    .decode_seconds = jpeg_decode_seconds,
    .prepare_cost = jpeg_prepare_cost,
    .prepare = jpeg_prepare,
    .decode = jpeg_decode_on_device,
    .can_encode = can_encode,
    .encode_seconds = encode_seconds,
    .encode = jpeg_encode_on_device,
};
