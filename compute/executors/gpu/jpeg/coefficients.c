#include "compute/executors/gpu/jpeg/coefficients.h"

#include "compute/executors/gpu/jpeg/layout.h"

static size_t head_bytes(struct jpeg_grid grid)
{
    size_t starts = (size_t)jpeg_block_count(grid) + 1;
    return round_up(sizeof(struct jpeg_coefficients) + starts * sizeof(u32), JPEG_UNIT_BYTES);
}

size_t jpeg_coefficients_bytes(struct jpeg_grid grid)
{
    return head_bytes(grid) + (size_t)jpeg_block_count(grid) * 64 * sizeof(i16);
}

/* `starts` has the first block's place, and gets that of the block after each. */
static void append_strip(uint8_t *out, u32 *starts, struct jpeg_strip strip)
{
    u32 unit = starts[0];
    for (int i = 0; i < strip.block_count; i++) {
        /* A whole block is copied without a branch, and the next one overwrites its zeros. */
        memcpy(out + (size_t)unit * JPEG_UNIT_BYTES, strip.blocks[i], sizeof strip.blocks[i]);
        unit += 1 + (u32)(63 - __builtin_clzll(strip.nonzero[i] | 1)) / JPEG_UNIT_COEFFICIENTS;
        starts[i + 1] = unit;
    }
}

static bool fill(struct buffer *out, struct jpeg_entropy *entropy, struct jpeg_grid grid,
                 struct error *err)
{
    struct jpeg_coefficients *picture = (struct jpeg_coefficients *)out->data;
    *picture = (struct jpeg_coefficients){grid};
    for (int i = 0; i < entropy->script.markers.components; i++)
        for (int k = 0; k < 64; k++)
            picture->quantizers[i][k] = (u16)jpeg_quantizer_step(&entropy->script.components[i], k);
    u32 *starts = (u32 *)(picture + 1);
    *starts = (u32)(head_bytes(grid) / JPEG_UNIT_BYTES);
    for (int i = 0; i < entropy->strip_count; i++, starts += entropy->strip.block_count) {
        if (!jpeg_entropy_read_strip(entropy, err))
            return false;
        append_strip(out->data, starts, entropy->strip);
    }
    out->size = (size_t)*starts * JPEG_UNIT_BYTES;
    return true;
}

struct buffer *jpeg_coefficients_new(struct bytes file, struct buffer_pool *pool,
                                     const struct deadline *deadline, struct error *err)
{
    struct jpeg_entropy entropy;
    struct jpeg_grid grid;
    struct buffer *out = NULL;
    if (jpeg_entropy_open(&entropy, file, pool, deadline, err) &&
        (jpeg_grid_read(&entropy.script, &grid) ||
         fail(err, ERR_UNSUPPORTED_FORMAT, "a device does not take the JPEG's kind")))
        out = buffer_new(pool, jpeg_coefficients_bytes(grid), err);
    if (out && !fill(out, &entropy, grid, err)) {
        buffer_release(out);
        out = NULL;
    }
    jpeg_entropy_close(&entropy);
    return out;
}
