/* The check that a JPEG passes before a device decodes it. */
#include "compute/executors/gpu/jpeg_scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jpeg_layout layout;
    if (jpeg_layout_read((struct bytes){data, size}, &layout)) {
        struct buffer_pool *pool = buffer_pool_new(0);
        jpeg_scan_is_sound(&layout, pool);
        buffer_pool_free(pool);
    }
    return 0;
}
