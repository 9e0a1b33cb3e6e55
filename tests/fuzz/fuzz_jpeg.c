/* The JPEG marker scan, and its agreement with libjpeg. */
#include "compute/codecs/jpeg/markers.h"
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jpeg_markers markers;
    struct error err;
    if (jpeg_markers_scan((struct bytes){data, size}, &markers, &err)) {
        require(markers.height_offset + 2 < markers.entropy_offset);
        require(markers.entropy_offset <= markers.length && markers.length <= size);
        require(!markers.complete || data[markers.length - 1] == MARKER_EOI);
    }
    fuzz_formats("jpeg", 512 * 512, data, size); /* Enough for two bands. */
    return 0;
}
