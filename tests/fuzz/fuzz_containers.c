/* The code around libpng, libwebp and libtiff. */
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_formats("png webp tiff", FEW_PIXELS, data, size);
    return 0;
}
