#include "compute/codecs/vp8/header.h"

#include "compute/codecs/vp8/settings.h"
#include "compute/codecs/vp8/tables.h"

#define TAG_BYTES 10
#define TAG_FLAGS 0x19 /* Those for a later frame, a profile above 3, and being shown. */
#define SHOWN_KEY_FRAME 0x10
#define SIDE_MASK 0x3fff /* The other two bits ask for scaling, which no WebP reader does. */

/* What the segments have in place of the frame's values, or add to them. */
struct segments {
    bool are_absolute;
    int step_indices[VP8_SEGMENTS], filter_levels[VP8_SEGMENTS];
};

static int read_number(struct bool_reader *reader, int bits)
{
    int number = 0;
    while (bits--)
        number = 2 * number + read_bit(reader, 128);
    return number;
}

static bool read_flag(struct bool_reader *reader)
{
    return read_number(reader, 1);
}

/* Each is 0 unless its flag is set. */
static void read_signed(struct bool_reader *reader, int *values, int count, int bits)
{
    for (int i = 0; i < count; i++) {
        bool is_given = read_flag(reader);
        int magnitude = is_given ? read_number(reader, bits) : 0;
        values[i] = is_given && read_flag(reader) ? -magnitude : magnitude;
    }
}

static struct segments read_segments(struct bool_reader *reader, struct vp8_probabilities *all)
{
    struct segments segments = {read_flag(reader)};
    all->has_segments = segments.are_absolute && read_flag(reader);
    if (segments.are_absolute && read_flag(reader)) {
        segments.are_absolute = read_flag(reader);
        read_signed(reader, segments.step_indices, VP8_SEGMENTS, 7);
        read_signed(reader, segments.filter_levels, VP8_SEGMENTS, 6);
    }
    for (int i = 0; all->has_segments && i < COUNT_OF(all->segment_nodes); i++)
        all->segment_nodes[i] = (u8)(read_flag(reader) ? read_number(reader, 8) : 255);
    return segments;
}

static struct vp8_filter filter_of(int level, int sharpness, bool is_simple)
{
    int interior = level;
    if (sharpness)
        interior = min_int(level >> (sharpness > 4 ? 2 : 1), 9 - sharpness);
    interior = max_int(interior, 1);
    return (struct vp8_filter){(u8)(level ? 2 * level + interior : 0), (u8)interior,
                               (u8)((level >= 15) + (level >= 40)), is_simple};
}

static void read_filters(struct bool_reader *reader, const struct segments *segments,
                         struct vp8_read_frame *frame)
{
    bool is_simple = read_flag(reader);
    int level = read_number(reader, 6), sharpness = read_number(reader, 3);
    /* Of each four, a key frame uses the first: for all its macroblocks, and for the split ones. */
    int changes[8] = {0};
    bool has_changes = read_flag(reader);
    if (has_changes && read_flag(reader))
        read_signed(reader, changes, COUNT_OF(changes), 6);
    for (int i = 0; level && i < VP8_SEGMENTS; i++) {
        int own = segments->filter_levels[i] + (segments->are_absolute ? 0 : level) + changes[0];
        for (int is_split = 0; is_split < 2; is_split++)
            frame->filters[i][is_split] =
                filter_of(clamp_int(own + is_split * changes[4], 0, 63), sharpness, is_simple);
    }
}

/* `data` follows the modes. It begins with the sizes of all partitions but the last. */
static bool open_partitions(struct vp8_header *header, struct bytes data)
{
    header->partition_count = 1 << read_number(&header->modes, 2);
    size_t offset = 3 * (size_t)(header->partition_count - 1);
    for (int i = 0; i < header->partition_count; i++) {
        if (offset >= data.size)
            return false;
        size_t size = i + 1 < header->partition_count ? load_le32(data.data + 3 * i) & 0xffffff
                                                      : data.size - offset;
        if (!bytes_hold(data, offset, size) ||
            !bool_reader_open(&header->tokens[i], (struct bytes){data.data + offset, size}))
            return false;
        offset += size;
    }
    return true;
}

static void read_steps(struct bool_reader *reader, const struct segments *segments,
                       struct vp8_read_frame *frame)
{
    int index = read_number(reader, 7), offsets[VP8_OFFSETS];
    read_signed(reader, offsets, VP8_OFFSETS, 4);
    for (int i = 0; i < VP8_SEGMENTS; i++)
        for (int type = 0; type < VP8_BLOCK_TYPES; type++)
            vp8_find_steps(segments->step_indices[i] + (segments->are_absolute ? 0 : index),
                           offsets, type, frame->steps[i][type]);
}

static void read_probabilities(struct bool_reader *reader, struct vp8_probabilities *all)
{
    for (int context = 0; context < VP8_CONTEXTS; context++)
        for (int node = 0; node < VP8_TOKEN_NODES; node++)
            if (read_bool(reader, vp8_update_probabilities[context][node]))
                all->nodes[context][node] = (u8)read_number(reader, 8);
    all->has_skips = read_flag(reader);
    if (all->has_skips)
        all->skip_node = (u8)read_number(reader, 8);
}

bool vp8_read_header(struct bytes data, struct shape shape, struct vp8_header *header)
{
    *header = (struct vp8_header){{.grid = vp8_grid_of(shape)}, vp8_default_probabilities};
    if (data.size < TAG_BYTES || (data.data[0] & TAG_FLAGS) != SHOWN_KEY_FRAME ||
        !bytes_match(data, 3, LITERAL("\x9d\x01\x2a")))
        return false;
    uint32_t sides = load_le32(data.data + 6);
    size_t mode_bytes = (load_le32(data.data) & 0xffffff) >> 5;
    struct bool_reader *reader = &header->modes;
    if ((int)(sides & SIDE_MASK) != shape.width || (int)(sides >> 16 & SIDE_MASK) != shape.height ||
        !bytes_hold(data, TAG_BYTES, mode_bytes) ||
        !bool_reader_open(reader, (struct bytes){data.data + TAG_BYTES, mode_bytes}))
        return false;
    read_number(reader, 2); /* There is one colour space, and clamping never harms. */
    struct segments segments = read_segments(reader, &header->probabilities);
    read_filters(reader, &segments, &header->frame);
    if (!open_partitions(header, bytes_from(data, TAG_BYTES + mode_bytes)))
        return false;
    read_steps(reader, &segments, &header->frame);
    read_flag(reader); /* Whether later frames inherit the probabilities. */
    read_probabilities(reader, &header->probabilities);
    vp8_fill_taps(header->frame.taps);
    return true;
}
