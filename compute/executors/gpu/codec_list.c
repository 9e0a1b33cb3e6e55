/* The table of the formats that devices code. */
#include "compute/executors/gpu/codec.h"
#include "compute/executors/gpu/jpeg/jpeg.h"

const struct gpu_codec *const gpu_codecs[] = {&gpu_codec_jpeg, NULL};

_Static_assert(COUNT_OF(gpu_codecs) - 1 <= MAX_GPU_CODECS, "a device has room for every codec");
