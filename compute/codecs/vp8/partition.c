#include "compute/codecs/vp8/partition.h"

#include "compute/base/bytes.h"

bool vp8_partition_new(struct vp8_partition *partition, struct buffer_pool *pool, u64 likely_bits,
                       struct error *err)
{
    size_t bytes = likely_bits / VP8_CELL_BITS * sizeof(u32);
    *partition = (struct vp8_partition){buffer_new(pool, bytes + bytes / 32 + 16 * KIB, err),
                                        {VP8_FULL_RANGE}};
    if (!partition->cells)
        return false;
    partition->cells->size = 0;
    return vp8_partition_reserve(partition, 0, err);
}

bool vp8_partition_reserve(struct vp8_partition *partition, int bools, struct error *err)
{
    u64 bits = partition->coder.position + (u64)bools * VP8_MOST_BOOL_BITS;
    if (bits > UINT32_MAX)
        return fail(err, ERR_TOO_LARGE,
                    "the picture takes over 512 MiB as lossy WebP; lower the quality, or choose "
                    "another format");
    size_t size = vp8_cell_count((u32)bits) * sizeof(u32), zeroed = partition->cells->size;
    if (size <= zeroed)
        return true;
    if (size > partition->cells->capacity &&
        !buffer_reserve(&partition->cells, size + size / 4, err))
        return false;
    memset(partition->cells->data + zeroed, 0, size - zeroed);
    partition->cells->size = size;
    return true;
}

bool vp8_partition_take(struct vp8_partition *partition, struct vp8_bools *bools, struct error *err)
{
    if (!vp8_partition_reserve(partition, bools->count, err))
        return false;
    vp8_code_all(&partition->coder, (u32 *)partition->cells->data, bools);
    bools->count = 0;
    return true;
}

/* The last cell's second half is kept, since decoders read a little ahead. */
size_t vp8_partition_size(const struct vp8_partition *partition)
{
    return 2 * ((size_t)vp8_cell_count(partition->coder.position) + 1);
}

uint8_t *vp8_partition_store(uint8_t *at, const struct vp8_partition *partition)
{
    const u32 *cells = (const u32 *)partition->cells->data;
    u32 carry = 0;
    for (size_t i = vp8_cell_count(partition->coder.position); i > 0; i--) {
        u32 sum = cells[i - 1] + carry;
        store_be16(at + 2 * i, sum);
        carry = sum >> VP8_CELL_BITS;
    }
    store_be16(at, carry);
    return at + vp8_partition_size(partition);
}
