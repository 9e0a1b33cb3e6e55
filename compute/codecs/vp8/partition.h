/* One stream of VP8's boolean coder, as the cells of kernels/maths/vp8_tokens.h. */
#pragma once

#include "compute/base/buffer.h"
#include "kernels/maths/vp8_tokens.h"

/* Release its cells when done. */
struct vp8_partition {
    struct buffer *cells; /* Those in use are zero from the coder's position on. */
    struct vp8_coder coder;
};

/* An empty one, which grows if it passes `likely_bits`. */
bool vp8_partition_new(struct vp8_partition *partition, struct buffer_pool *pool, u64 likely_bits,
                       struct error *err);

/* Makes room for that many more bools. */
bool vp8_partition_reserve(struct vp8_partition *partition, int bools, struct error *err);

/* Codes the bools, and empties their list. */
bool vp8_partition_take(struct vp8_partition *partition, struct vp8_bools *bools,
                        struct error *err);

size_t vp8_partition_size(const struct vp8_partition *partition);

/* Resolves the carries, and returns the place after the bytes. */
uint8_t *vp8_partition_store(uint8_t *at, const struct vp8_partition *partition);
