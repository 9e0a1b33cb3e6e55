/* The count of an SVG's instances, which comes before librsvg sees the file. */
#include "compute/codecs/svg/instances.h"
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    require(svg_count_instances((struct bytes){data, size}) >= 0);
    return 0;
}
