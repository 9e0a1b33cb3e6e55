/* The VP8 parser: libwebp decodes whatever it takes, and a device stays within what it makes. */
#include "compute/codecs/vp8/parser.h"
#include "compute/codecs/webp/read.h"
#include "tests/fuzz/decoding.h"
#include "tests/unit/exact_copy.h"

static void check(const struct codec_env *env, struct file file, const struct image_header *header)
{
    struct error err;
    struct buffer *parsed =
        vp8_parse(webp_lone_frame(file.bytes), header->shape, env->pool, NULL, &err);
    if (!parsed)
        return;
    struct vp8_read_frame *frame = exact_copy(parsed);
    struct vp8_residual residual;
    for (int i = 0; i < VP8_Y2 * vp8_macroblock_count(frame->grid); i++)
        vp8_find_residual(frame, i / VP8_Y2, i % VP8_Y2, &residual);
    struct image image;
    require(codec_webp.decode(env, file, header, 8, &image, &err));
    image_release(&image);
    free(frame);
    buffer_release(parsed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_with_header(&codec_webp, check, data, size);
    return 0;
}
