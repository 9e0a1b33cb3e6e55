/* NPY files, and the naming of bytes that are no image. */
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_formats("npy", FEW_PIXELS, data, size);
    return 0;
}
