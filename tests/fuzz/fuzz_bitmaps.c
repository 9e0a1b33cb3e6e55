/* BMP, TGA and GIF, and with them the fence around stb_image. */
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_formats("bmp tga gif", FEW_PIXELS, data, size);
    return 0;
}
