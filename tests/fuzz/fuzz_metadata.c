/* Any bytes as EXIF, XMP and IPTC at once, and as a TIFF's pages. What is kept can be kept again.
 */
#include "compute/codecs/metadata/iptc.h"
#include "compute/codecs/metadata/select.h"
#include "compute/codecs/metadata/xmp.h"
#include "compute/codecs/tiff/pages.h"
#include "tests/fuzz/decoding.h"

static void select_twice(const struct codec_env *env, const struct metadata *input,
                         enum metadata_choice choice, const struct codec *format)
{
    struct metadata_target target = {format, {70000, 3, 3}, {204.5, 98}, .is_srgb = true};
    struct metadata first, second;
    struct error err;
    require(metadata_select(env, input, choice, &target, &first, &err));
    require(metadata_select(env, &first, choice, &target, &second, &err));
    require(buffer_bytes(first.iptc).size == buffer_bytes(second.iptc).size);
    require(!first.xmp == !second.xmp);
    metadata_release(&first);
    metadata_release(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    struct ifd page;
    require(tiff_find_page(bytes, 1, &page) >= 1);
    require(iptc_in_resources(bytes).size <= size);
    require(xmp_orientation(bytes) >= 1 && xmp_orientation(bytes) <= 8);

    struct codec_env env = {buffer_pool_new(0)};
    /* A buffer of the pool's has slack, which would hide a read past the end. */
    struct buffer block = {(uint8_t *)data, size, size};
    struct metadata input = {&block, &block, &block};
    select_twice(&env, &input, METADATA_COPYRIGHT, &codec_jpeg);
    select_twice(&env, &input, METADATA_ALL, &codec_jpeg);
    select_twice(&env, &input, METADATA_ALL, &codec_webp);
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
    return 0;
}
