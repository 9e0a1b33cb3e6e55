/* Text and binary PNM files. */
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_formats("pnm", FEW_PIXELS, data, size);
    return 0;
}
