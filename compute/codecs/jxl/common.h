/* What reading and writing JPEG XL share. */
#pragma once

#include <jxl/thread_parallel_runner.h>
#include <jxl/types.h>

#include "compute/base/image.h"

/* An Exif box begins with the distance from its fifth byte to the TIFF header. */
#define JXL_EXIF_OFFSET_BYTES 4

/* Rows are padded to a multiple of `align`, so the stride serves as that. */
static inline JxlPixelFormat jxl_format_of(const struct image *image)
{
    static const JxlDataType types[] = {[SAMPLE_U8] = JXL_TYPE_UINT8,
                                        [SAMPLE_U16] = JXL_TYPE_UINT16,
                                        [SAMPLE_F32] = JXL_TYPE_FLOAT};
    return (JxlPixelFormat){(uint32_t)image->shape.channels, types[image->shape.type],
                            JXL_NATIVE_ENDIAN, image->stride};
}

/* The caller's thread only waits for the runner's, so a lone one needs none. NULL on failure. */
static inline void *jxl_new_runner(int threads)
{
    return JxlThreadParallelRunnerCreate(NULL, threads > 1 ? (size_t)threads : 0);
}
