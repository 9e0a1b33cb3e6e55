/* The boxes that rasterd reads itself, and the code around libavif. */
#include "compute/codecs/avif/container.h"
#include "tests/fuzz/decoding.h"
#include "worker/codec_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file file = {{data, size}};
    require(avif_count_plays(file.bytes) >= 0);
    struct codec_env env = {buffer_pool_new(64 * MIB), .threads = 1, .max_pixels = FEW_PIXELS,
                            .read = {.page = (int)(size % 2), .keeps_metadata = true}};
    struct image_header header = {&worker_codec_avif};
    struct error err = {0};
    if (worker_codec_avif.read_header(&env, file, &header, &err)) {
        require(header.orientation >= 1 && header.orientation <= 8);
        struct image image = {0};
        if (worker_codec_avif.decode(&env, file, &header, 8, &image, &err))
            require(shape_equal(image.shape, header.shape));
        image_release(&image);
    }
    require(err.code != ERR_INTERNAL);
    image_header_release(&header);
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
    return 0;
}
