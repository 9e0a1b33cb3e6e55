/* What the tests and the fuzzers hold rasterd's own JPEG decoders to. */
#pragma once

#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/entropy.h"

static inline bool compare_rows(j_decompress_ptr jpeg, const struct image *image)
{
    size_t size = shape_row_bytes(image->shape);
    if (size != (size_t)jpeg->output_width * (size_t)jpeg->output_components ||
        (int)jpeg->output_height != image->shape.height)
        return false;
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, (JDIMENSION)size, 1);
    for (int y = 0; y < image->shape.height; y++)
        if (!jpeg_read_scanlines(jpeg, row, 1) || memcmp(*row, image_at(image, 0, y), size))
            return false;
    return true;
}

/* Whether libjpeg alone loses nothing of the file, and gives these pixels at that scale. */
static inline bool libjpeg_gives(struct bytes file, int eighths, const struct image *image)
{
    struct error err;
    struct jpeg_trap trap;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_trap_init(&trap, &err)};
    jpeg_create_decompress(&jpeg);
    if (setjmp(trap.escape)) {
        jpeg_destroy_decompress(&jpeg);
        return false;
    }
    jpeg_mem_src(&jpeg, file.data, file.size);
    jpeg_read_header(&jpeg, TRUE);
    jpeg.scale_num = (unsigned)eighths;
    jpeg.scale_denom = 8;
    jpeg_start_decompress(&jpeg);
    bool same = compare_rows(&jpeg, image);
    jpeg_destroy_decompress(&jpeg);
    return same;
}

enum entropy_outcome { ENTROPY_READ, ENTROPY_REFUSED, ENTROPY_DIFFERS };

/* Compares the loops for this processor with the general ones. */
static inline enum entropy_outcome read_entropy_both_ways(struct bytes file,
                                                          struct buffer_pool *pool)
{
    struct jpeg_entropy fast, general;
    struct error err;
    bool ok = jpeg_entropy_open(&fast, file, pool, NULL, &err);
    bool same = jpeg_entropy_open(&general, file, pool, NULL, &err) == ok;
    general.use_bmi2 = false;
    for (int i = 0; ok && same && i < fast.strip_count; i++) {
        ok = jpeg_entropy_read_strip(&fast, &err);
        same = jpeg_entropy_read_strip(&general, &err) == ok &&
               !memcmp(fast.strip.blocks, general.strip.blocks,
                       (size_t)fast.strip.block_count * sizeof *fast.strip.blocks);
    }
    jpeg_entropy_close(&fast);
    jpeg_entropy_close(&general);
    return !same ? ENTROPY_DIFFERS : ok ? ENTROPY_READ : ENTROPY_REFUSED;
}
