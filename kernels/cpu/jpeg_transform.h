/* From pixels to JPEG's quantised coefficients on the CPU, with an MCU in each vector lane. */
#pragma once

#include <stdalign.h>

#include "kernels/kernel.h"
#include "kernels/maths/jpeg_encode.h"

#define JPEG_LANES 16

/* The blocks at one place in their MCUs. */
struct jpeg_lanes {
    alignas(64) i32 values[64][JPEG_LANES]; /* Row by row. */
    u32 nonzero[2][JPEG_LANES];             /* A bit for each value, in coded order. */
};

/*
 * Fills grid.mcu_blocks of `blocks` with the MCUs from `first` on; past the picture's last, that
 * one repeats. The picture is whole, in u8.
 */
typedef void jpeg_transformer(struct view picture, struct jpeg_grid grid, i32 first,
                              const struct jpeg_quantizers quantizers[2],
                              struct jpeg_lanes *blocks);

jpeg_transformer jpeg_transform_base, jpeg_transform_avx2, jpeg_transform_avx512;
