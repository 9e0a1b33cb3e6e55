#include "compute/executors/gpu/jpeg/jpeg.h"

#include "compute/codecs/jpeg/preamble.h"
#include "compute/executors/gpu/decode_queue.h"
#include "compute/executors/gpu/jpeg/decoder.h"
#include "compute/executors/gpu/jpeg/encoder.h"
#include "compute/executors/gpu/jpeg/layout.h"
#include "compute/executors/gpu/jpeg/selftest.h"
#include "kernels/maths/huffman.h"

_Static_assert(DECODE_BATCH_PLACES <= HUFFMAN_MAX_SCANS, "a batch is one call of the decoder");

static bool can_decode(struct file file, const struct image_header *header)
{
    struct jpeg_layout layout;
    return jpeg_layout_read(file.bytes, &layout);
}

static double decode_seconds(struct file file, const struct image_header *header)
{
    return 0.02e-9 * header->shape.width * header->shape.height + 0.15e-9 * (double)file.bytes.size;
}

static struct prepare_cost prepare_cost(struct file file, const struct image_header *header)
{
    return (struct prepare_cost){0.3e-9 * (double)file.bytes.size,
                                 128 * KIB + file.bytes.size + file.bytes.size / 4};
}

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
    .can_decode = can_decode,
    .decode_seconds = decode_seconds,
    .prepare_cost = prepare_cost,
    .prepare = jpeg_prepare,
    .decode = jpeg_decode_on_device,
    .can_encode = can_encode,
    .encode_seconds = encode_seconds,
    .encode = jpeg_encode_on_device,
};
