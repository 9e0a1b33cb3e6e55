/* The table of the formats that devices code. */
#include "compute/executors/gpu/codec.h"
#include "compute/executors/gpu/heif/heif.h"
#include "compute/executors/gpu/jpeg/jpeg.h"
#include "compute/executors/gpu/webp/webp.h"

const struct gpu_codec *const gpu_codecs[] = {
    &gpu_codec_jpeg,
    &gpu_codec_webp,
#ifdef HAVE_NVDEC
    &gpu_codec_heif,
#endif
    NULL,
};

_Static_assert(COUNT_OF(gpu_codecs) - 1 <= MAX_GPU_CODECS, "a device has room for every codec");
