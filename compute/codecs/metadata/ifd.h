/*
 * The image file directories of TIFF, which EXIF is made of too. libexif reads only the first 64
 * KB, so no TIFF file, and it moves a camera's maker note, whose offsets then point nowhere.
 */
#pragma once

#include "compute/base/buffer.h"

enum ifd_tag {
    TAG_INTEROP_INDEX = 0x0001,
    TAG_SUBFILE_TYPE = 0x00fe,
    TAG_IMAGE_WIDTH = 0x0100,
    TAG_IMAGE_LENGTH = 0x0101,
    TAG_STRIP_OFFSETS = 0x0111,
    TAG_ORIENTATION = 0x0112,
    TAG_STRIP_BYTE_COUNTS = 0x0117,
    TAG_X_RESOLUTION = 0x011a,
    TAG_Y_RESOLUTION = 0x011b,
    TAG_RESOLUTION_UNIT = 0x0128,
    TAG_ARTIST = 0x013b,
    TAG_PRIMARIES = 0x013f,
    TAG_THUMBNAIL_OFFSET = 0x0201,
    TAG_THUMBNAIL_LENGTH = 0x0202,
    TAG_XMP = 0x02bc,
    TAG_COPYRIGHT = 0x8298,
    TAG_IPTC = 0x83bb,
    TAG_PHOTOSHOP = 0x8649,
    TAG_EXIF_IFD = 0x8769,
    TAG_GPS_IFD = 0x8825,
    TAG_WINDOWS_AUTHOR = 0x9c9d,
    TAG_COLOR_SPACE = 0xa001,
    TAG_PIXEL_WIDTH = 0xa002,
    TAG_PIXEL_HEIGHT = 0xa003,
    TAG_INTEROP_IFD = 0xa005,
};

enum ifd_type { IFD_ASCII = 2, IFD_SHORT, IFD_LONG, IFD_RATIONAL };
enum resolution_unit { UNIT_NONE = 1, UNIT_INCH, UNIT_CENTIMETRE };

/* One that is missing or damaged has no entries, so no reader need check. */
struct ifd {
    struct bytes file;
    bool big_endian;
    size_t word;   /* The bytes of an offset: 4, or 8 in BigTIFF. */
    size_t offset; /* 0 if it is missing. */
    size_t count;  /* Of the entries that lie whole in the file. */
};

struct ifd_entry {
    int tag, type;
    struct bytes value; /* Empty if the tag is missing, or its value is not in the file. */
    bool big_endian;
};

/* `file` begins with the TIFF header. */
struct ifd ifd_first(struct bytes file);
struct ifd ifd_next(struct ifd ifd);
struct ifd ifd_child(struct ifd ifd, int tag);

/* Where the offset of the next directory lies; empty if the file ends before that. */
struct bytes ifd_link(struct ifd ifd);

struct ifd_entry ifd_entry_at(struct ifd ifd, size_t index);
struct ifd_entry ifd_find(struct ifd ifd, int tag);

/* An item of an unsigned integer or a rational; 0 if there is none. */
double ifd_item(struct ifd_entry entry, size_t index);

static inline double ifd_number(struct ifd ifd, int tag)
{
    return ifd_item(ifd_find(ifd, tag), 0);
}

/* Overwrites the first item of such an entry, in a file that the caller may change. */
void ifd_overwrite(struct ifd_entry entry, double number);

/* A directory to be written. */
struct ifd_list {
    struct ifd_entry entries[256]; /* Sorted by tag. EXIF defines about 90 for its largest. */
    int count;
};

/* An entry that points to a child. It borrows `offset`. */
static inline struct ifd_entry ifd_entry_of_offset(int tag, const uint32_t *offset)
{
    return (struct ifd_entry){tag, IFD_LONG, {(const uint8_t *)offset, sizeof *offset}};
}

/* The value is borrowed. An entry that is empty, repeats a tag or finds no room is left out. */
void ifd_list_add(struct ifd_list *list, struct ifd_entry entry);

/*
 * Appends it to a little-endian file with offsets of 4 bytes, and says where it lies; that is 0 for
 * an empty list. *file may move.
 */
bool ifd_list_write(const struct ifd_list *list, struct buffer **file, uint32_t *offset,
                    struct error *err);

/*
 * Likewise for a copy of the directory that `parent` has under `tag`, with the interoperability
 * directory in that. It leaves out values that would take the copy past METADATA_MAX_BYTES.
 */
bool ifd_copy_child(struct ifd parent, int tag, struct buffer **file, uint32_t *offset,
                    struct error *err);
