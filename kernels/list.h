/*
 * Every kernel, and under it its GPU entry points without their k_ prefix. The includer defines
 * KERNEL(name) and GPU_ENTRY(name), and this file undefines them.
 */
KERNEL(bounds)
GPU_ENTRY(bounds)

KERNEL(box)
GPU_ENTRY(box)
GPU_ENTRY(box_rgb8)
GPU_ENTRY(box_wide)
GPU_ENTRY(box3)

KERNEL(compare)
GPU_ENTRY(compare)

KERNEL(composite)
GPU_ENTRY(composite)
GPU_ENTRY(composite_over)

KERNEL(convolve)
GPU_ENTRY(convolve)

KERNEL(dabs)
GPU_ENTRY(dabs)

KERNEL(dry)
GPU_ENTRY(dry)

KERNEL(filter)
GPU_ENTRY(filter)

KERNEL(gather)
GPU_ENTRY(gather)

KERNEL(harris)
GPU_ENTRY(harris)
GPU_ENTRY(harris_usual)
GPU_ENTRY(harris_usual_rgb8)

KERNEL(histogram)
GPU_ENTRY(histogram)
GPU_ENTRY(histogram8)

KERNEL(median)
GPU_ENTRY(median)
GPU_ENTRY(median_floats)
GPU_ENTRY(median3)

KERNEL(mix)
GPU_ENTRY(mix)

KERNEL(moments)
GPU_ENTRY(moments)

KERNEL(morphology)
GPU_ENTRY(morphology)
GPU_ENTRY(morphology_floats)
GPU_ENTRY(morphology3)

KERNEL(normalize)
GPU_ENTRY(normalize)

KERNEL(peaks)
GPU_ENTRY(peaks)

KERNEL(point)
GPU_ENTRY(point)
GPU_ENTRY(point_invert)
GPU_ENTRY(point_lookup)
GPU_ENTRY(point_unaligned)

KERNEL(pool)
GPU_ENTRY(pool)
GPU_ENTRY(pool2)

KERNEL(resample)
GPU_ENTRY(resample)
GPU_ENTRY(resize_rgb8)
GPU_ENTRY(gaussian_rgb8)
GPU_ENTRY(quarter_rgb8)

KERNEL(resample_alpha)
GPU_ENTRY(resample_grey_alpha8)
GPU_ENTRY(resize_rgba8)
GPU_ENTRY(gaussian_rgba8)
GPU_ENTRY(quarter_rgba8)

KERNEL(subpixel)
GPU_ENTRY(subpixel)

KERNEL(unsharp)
GPU_ENTRY(unsharp)

KERNEL(warp)
GPU_ENTRY(warp)
GPU_ENTRY(warp_grey8)
GPU_ENTRY(warp_rgb8)
GPU_ENTRY(warp_rgba8)

/* The JPEG codec launches these itself, outside any plan. */
GPU_ENTRY(jpeg_count)
GPU_ENTRY(jpeg_unstuff)
GPU_ENTRY(jpeg_walk)
GPU_ENTRY(jpeg_find_blocks)
GPU_ENTRY(jpeg_planes)
GPU_ENTRY(jpeg_unpack)
GPU_ENTRY(jpeg_pixels)
GPU_ENTRY(jpeg_transform)
GPU_ENTRY(jpeg_tables)
GPU_ENTRY(jpeg_code)
GPU_ENTRY(jpeg_measure)
GPU_ENTRY(jpeg_join)

/* Likewise the WebP codec. */
GPU_ENTRY(vp8_residuals)
GPU_ENTRY(vp8_reconstruct)
GPU_ENTRY(vp8_pixels)
GPU_ENTRY(vp8_convert)
GPU_ENTRY(vp8_search)
GPU_ENTRY(vp8_count)
GPU_ENTRY(vp8_bools)
GPU_ENTRY(vp8_code)

/* A stack is filled by this. */
GPU_ENTRY(pack)

/* And the HEIF codec. */
GPU_ENTRY(ycbcr)

#undef KERNEL
#undef GPU_ENTRY
