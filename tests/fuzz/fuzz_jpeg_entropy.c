/* The host's JPEG decoders: what they read, libjpeg reads to the same pixels. */
#include "tests/fuzz/decoding.h"
#include "tests/unit/jpeg_checks.h"

static void check(const struct codec_env *env, struct file file, const struct image_header *header)
{
    enum entropy_outcome outcome = read_entropy_every_way(file.bytes, env->pool);
    require(outcome != ENTROPY_DIFFERS);
    if (outcome == ENTROPY_REFUSED)
        return;
    struct error err;
    struct image image = {0};
    int eighths = 1 << file.bytes.size % 4;
    if (codec_jpeg.decode(env, file, header, eighths, &image, &err))
        require(libjpeg_gives(file.bytes, eighths, &image));
    else
        require(err.code == ERR_UNSUPPORTED_FORMAT); /* For its sampling factors. */
    image_release(&image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_with_header(&codec_jpeg, check, data, size);
    return 0;
}
