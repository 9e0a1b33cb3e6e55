/* A VP8 key frame: its header, the partition that begins with it, and the whole. */
#pragma once

#include "compute/base/clock.h"
#include "compute/codecs/vp8/partition.h"
#include "compute/codecs/vp8/settings.h"

#define VP8_MOST_HEADER_BOOLS (9 * VP8_CONTEXTS * VP8_TOKEN_NODES + 256)

void vp8_put_header(struct vp8_bools *bools, const struct vp8_settings *settings,
                    const struct vp8_probabilities *probabilities);

/*
 * Codes the first partition: the frame header, and every macroblock's modes. It gives up once they
 * do not fit, which is no failure. Release the partition whatever the result.
 */
bool vp8_code_modes(struct vp8_partition *modes, struct buffer_pool *pool,
                    const struct vp8_settings *settings,
                    const struct vp8_probabilities *probabilities,
                    const struct vp8_macroblock *macroblocks, const struct deadline *deadline,
                    struct error *err);

bool vp8_modes_fit(const struct vp8_partition *modes);

/* The payload of a WebP's "VP8 " chunk. */
struct buffer *vp8_join_frame(struct buffer_pool *pool, struct shape shape,
                              const struct vp8_partition *modes, const struct vp8_partition *tokens,
                              struct error *err);
