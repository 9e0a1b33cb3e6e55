/* The pass over a JPEG XL file's boxes and layers. Its pixels are libjxl's work alone. */
#include "tests/fuzz/decoding.h"
#include "worker/codec_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct codec_env env = {buffer_pool_new(64 * MIB), .threads = 1, .max_pixels = FEW_PIXELS,
                            .read = {.page = (int)(size % 2), .keeps_metadata = true}};
    struct image_header header = {&worker_codec_jxl};
    struct error err = {0};
    if (worker_codec_jxl.read_header(&env, (struct file){{data, size}}, &header, &err))
        require(header.orientation >= 1 && header.orientation <= 8 && header.frames >= 1);
    else
        require(err.code != ERR_NONE && err.code != ERR_INTERNAL && err.detail[0]);
    image_header_release(&header);
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
    return 0;
}
