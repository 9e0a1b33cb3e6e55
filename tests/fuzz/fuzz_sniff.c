/* The daemon's first look at a file, which is all that it reads of a sandboxed one. */
#include "compute/codecs/sniff.h"
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    require(!begins_like_svg(bytes) || memmem(data, size, "<svg", 4));
    require(!has_brand(bytes, "avif") || memmem(data, size, "avif", 4));
    return 0;
}
