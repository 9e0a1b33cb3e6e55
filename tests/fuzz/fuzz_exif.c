#include "compute/codecs/exif.h"
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int orientation = exif_orientation((struct bytes){data, size});
    require(orientation >= 1 && orientation <= 8);
    return 0;
}
