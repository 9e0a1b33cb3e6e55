#include "compute/codecs/exif.h"

#include "compute/codecs/support.h"

enum { TAG_ORIENTATION = 0x0112, TYPE_SHORT = 3, TYPE_LONG = 4, ENTRY_BYTES = 12 };

int exif_orientation(struct bytes exif)
{
    if (bytes_match(exif, 0, LITERAL("Exif\0")))
        exif = bytes_from(exif, 6);
    bool big_endian = bytes_match(exif, 0, LITERAL("MM"));
    if (exif.size < 8 || !(big_endian || bytes_match(exif, 0, LITERAL("II"))))
        return 1;
    uint32_t (*load16)(const uint8_t *) = big_endian ? load_be16 : load_le16;
    uint32_t (*load32)(const uint8_t *) = big_endian ? load_be32 : load_le32;

    /* Only the first directory: the second describes the thumbnail. */
    size_t at = load32(exif.data + 4);
    if (!bytes_hold(exif, at, 2))
        return 1;
    uint32_t entries = load16(exif.data + at);
    for (at += 2; entries > 0 && bytes_hold(exif, at, ENTRY_BYTES); entries--, at += ENTRY_BYTES) {
        const uint8_t *entry = exif.data + at;
        if (load16(entry) != TAG_ORIENTATION)
            continue;
        uint32_t type = load16(entry + 2);
        uint32_t value = type == TYPE_SHORT  ? load16(entry + 8)
                         : type == TYPE_LONG ? load32(entry + 8)
                                             : 0;
        return value >= 1 && value <= 8 ? (int)value : 1;
    }
    return 1;
}
