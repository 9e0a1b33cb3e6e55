#include "compute/codecs/avif/boxes.h"

#include <limits.h>

#include "compute/base/bytes.h"

#define BOX_HEADER_BYTES 8
#define VERSION_BYTES 4 /* With the flags. Most boxes begin so. */

/* A big-endian number; 0 past the end. */
static uint64_t load_field(struct bytes bytes, size_t offset, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size && bytes_hold(bytes, offset, size); i++)
        value = value << 8 | bytes.data[offset + i];
    return value;
}

/* The contents of the first of these boxes that has that type; empty if none has. */
static struct bytes find_box(struct bytes boxes, const char type[static 4])
{
    while (boxes.size >= BOX_HEADER_BYTES) {
        size_t size = load_be32(boxes.data), start = BOX_HEADER_BYTES;
        if (size == 1) {
            size = load_field(boxes, start, 8);
            start += 8;
        } else if (size == 0) {
            size = boxes.size;
        }
        if (size < start || size > boxes.size)
            break;
        if (memcmp(boxes.data + 4, type, 4) == 0)
            return (struct bytes){boxes.data + start, size - start};
        boxes = bytes_from(boxes, size);
    }
    return bytes_from(boxes, boxes.size);
}

static bool is_version_0(struct bytes box)
{
    return load_field(box, 0, 1) == 0;
}

size_t avif_count_items(struct bytes file)
{
    struct bytes list = find_box(bytes_from(find_box(file, "meta"), VERSION_BYTES), "iinf");
    return load_field(list, VERSION_BYTES, is_version_0(list) ? 2 : 4);
}

/* An edit list that repeats does so until the track's duration is filled. */
int avif_count_plays(struct bytes file)
{
    struct bytes track = find_box(find_box(file, "moov"), "trak");
    struct bytes header = find_box(track, "tkhd");
    struct bytes edits = find_box(find_box(track, "edts"), "elst");
    if (!edits.size)
        return 0;
    if (!(load_field(edits, 0, VERSION_BYTES) & 1))
        return 1;
    uint64_t once = load_field(edits, 8, is_version_0(edits) ? 4 : 8);
    uint64_t all = is_version_0(header) ? load_field(header, 20, 4) : load_field(header, 28, 8);
    if (!once || all == UINT32_MAX || all / once >= INT_MAX)
        return 0;
    return (int)(all / once) + (all % once != 0);
}
