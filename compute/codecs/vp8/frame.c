#include "compute/codecs/vp8/frame.h"

#include <stdlib.h>

#include "compute/base/bytes.h"
#include "compute/codecs/vp8/tables.h"
#include "kernels/maths/vp8_modes.h"

#define FILTER_SHARPNESS 3 /* Of 0 to 7. The higher, the more texture the loop filter spares. */
#define FRAME_TAG_BYTES 10
#define LIKELY_MODE_BITS 64 /* Of a macroblock. */

static bool put_flag(struct vp8_bools *bools, bool value)
{
    return vp8_put(bools, 128, value);
}

static void put_number(struct vp8_bools *bools, int value, int bits)
{
    while (bits--)
        put_flag(bools, value >> bits & 1);
}

static void put_signed(struct vp8_bools *bools, int value, int bits)
{
    if (put_flag(bools, value)) {
        put_number(bools, abs(value), bits);
        put_flag(bools, value < 0);
    }
}

static void put_segments(struct vp8_bools *bools, const struct vp8_settings *settings,
                         const struct vp8_probabilities *probabilities)
{
    put_number(bools, 7, 3); /* There is a map, there are values, and they are absolute. */
    for (int i = 0; i < VP8_SEGMENTS; i++)
        put_signed(bools, settings->step_indices[i], 7);
    for (int i = 0; i < VP8_SEGMENTS; i++)
        put_signed(bools, settings->filter_levels[i], 6);
    for (int i = 0; i < COUNT_OF(probabilities->segment_nodes); i++)
        if (put_flag(bools, probabilities->segment_nodes[i] != 255))
            put_number(bools, probabilities->segment_nodes[i], 8);
}

static void put_probabilities(struct vp8_bools *bools,
                              const struct vp8_probabilities *probabilities)
{
    for (int context = 0; context < VP8_CONTEXTS; context++)
        for (int node = 0; node < VP8_TOKEN_NODES; node++) {
            u8 own = probabilities->nodes[context][node];
            if (vp8_put(bools, vp8_update_probabilities[context][node],
                        own != vp8_default_probabilities.nodes[context][node]))
                put_number(bools, own, 8);
        }
}

/* Section 19.2. */
void vp8_put_header(struct vp8_bools *bools, const struct vp8_settings *settings,
                    const struct vp8_probabilities *probabilities)
{
    /* A frame's filter level of 0 would turn off its segments' too, so it has their highest. */
    int segment = probabilities->first_segment;
    put_number(bools, 0, 2); /* YUV, which the decoder clamps. */
    if (put_flag(bools, probabilities->has_segments))
        put_segments(bools, settings, probabilities);
    put_flag(bools, false); /* The normal loop filter. */
    put_number(bools, settings->filter_levels[segment], 6);
    put_number(bools, FILTER_SHARPNESS, 3);
    put_flag(bools, false);  /* It is the same for every mode. */
    put_number(bools, 0, 2); /* One partition of tokens. */
    put_number(bools, settings->step_indices[segment], 7);
    for (int i = 0; i < VP8_OFFSETS; i++)
        put_signed(bools, settings->offsets[i], 4);
    put_flag(bools, false); /* No later frame inherits the probabilities. */
    put_probabilities(bools, probabilities);
    if (put_flag(bools, probabilities->has_skips))
        put_number(bools, probabilities->skip_node, 8);
}

bool vp8_code_modes(struct vp8_partition *modes, struct buffer_pool *pool,
                    const struct vp8_settings *settings,
                    const struct vp8_probabilities *probabilities,
                    const struct vp8_macroblock *macroblocks, const struct deadline *deadline,
                    struct error *err)
{
    struct vp8_grid grid = settings->grid;
    u16 items[VP8_MOST_HEADER_BOOLS];
    struct vp8_bools bools = {items};
    vp8_put_header(&bools, settings, probabilities);
    size_t likely_bits = (size_t)vp8_macroblock_count(grid) * LIKELY_MODE_BITS;
    if (!vp8_partition_new(modes, pool, min_size(likely_bits, 8 * VP8_MOST_MODE_BYTES), err) ||
        !vp8_partition_take(modes, &bools, err))
        return false;
    const struct vp8_macroblock *own = macroblocks;
    for (int row = 0; row < grid.rows && vp8_modes_fit(modes); row++) {
        if (!deadline_check(deadline, err))
            return false;
        for (int column = 0; column < grid.columns; column++, own++) {
            vp8_put_macroblock(&bools, probabilities, grid, own, column, row);
            if (!vp8_partition_take(modes, &bools, err))
                return false;
        }
    }
    return true;
}

bool vp8_modes_fit(const struct vp8_partition *modes)
{
    return vp8_partition_size(modes) <= VP8_MOST_MODE_BYTES;
}

struct buffer *vp8_join_frame(struct buffer_pool *pool, struct shape shape,
                              const struct vp8_partition *modes, const struct vp8_partition *tokens,
                              struct error *err)
{
    size_t mode_bytes = vp8_partition_size(modes);
    struct buffer *frame =
        buffer_new(pool, FRAME_TAG_BYTES + mode_bytes + vp8_partition_size(tokens), err);
    if (!frame)
        return NULL;
    /* Three bytes say that it is a key frame to be shown, and how long its modes are. */
    store_le32(frame->data, (uint32_t)mode_bytes << 5 | 1 << 4);
    uint8_t *at = store_bytes(frame->data + 3, LITERAL("\x9d\x01\x2a"));
    at = store_le32(at, (uint32_t)shape.height << 16 | (uint32_t)shape.width);
    vp8_partition_store(vp8_partition_store(at, modes), tokens);
    return frame;
}
