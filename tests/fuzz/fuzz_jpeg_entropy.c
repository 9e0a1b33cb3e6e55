/* The decoder for JPEGs with several scans: what it reads, libjpeg reads to the same pixels. */
#include <limits.h>

#include "compute/executors/gpu/jpeg/coefficients.h"
#include "tests/fuzz/decoding.h"
#include "tests/unit/jpeg_checks.h"

static void check(const struct codec_env *env, struct file file, const struct image_header *header)
{
    enum entropy_outcome outcome = read_entropy_both_ways(file.bytes, env->pool);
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
    buffer_release(jpeg_coefficients_new(file.bytes, env->pool, NULL, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct codec_env env = {buffer_pool_new(4 * MIB), .threads = 1, .max_pixels = FEW_PIXELS,
                            .formats = UINT_MAX};
    struct file file = {{data, size}};
    struct image_header header;
    struct error err;
    if (codec_sniff(file.bytes) == &codec_jpeg && codec_read_header(&env, file, &header, &err)) {
        check(&env, file, &header);
        image_header_release(&header);
    }
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
    return 0;
}
