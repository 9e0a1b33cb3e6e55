#include "compute/codecs/metadata/exif_writing.h"

#include "compute/base/bytes.h"
#include "compute/codecs/codec.h"

#define TIFF_HEADER LITERAL("II*\0\0\0\0\0")

enum { COLOR_SPACE_SRGB = 1 };

static const uint16_t credit_tags[] = {TAG_ARTIST, TAG_COPYRIGHT, TAG_WINDOWS_AUTHOR};
static const uint16_t description_tags[] = {
    0x010d, 0x010e,                 /* The document's name, and a caption. */
    0x010f, 0x0110,                 /* The camera's make and model. */
    0x011d, 0x0131, 0x0132, 0x013c, /* The page's name, the program, the time and the computer. */
    0x4746, 0x4749,                 /* Ratings. */
    0x9c9b, 0x9c9c, 0x9c9e, 0x9c9f, /* Windows' title, comment, keywords and subject. */
};

static void list_tags(struct ifd ifd, const uint16_t *tags, int count, struct ifd_list *list)
{
    size_t room = min_size(ifd.file.size, METADATA_MAX_BYTES);
    for (int i = 0; i < count; i++) {
        struct ifd_entry entry = ifd_find(ifd, tags[i]);
        if (entry.value.size > room)
            continue;
        room -= entry.value.size;
        ifd_list_add(list, entry);
    }
}

/* Their values are for update_resolution() to fill in. */
static void list_resolution(struct ifd_list *list)
{
    static const uint8_t zeros[8];
    ifd_list_add(list, (struct ifd_entry){TAG_X_RESOLUTION, IFD_RATIONAL, {zeros, 8}});
    ifd_list_add(list, (struct ifd_entry){TAG_Y_RESOLUTION, IFD_RATIONAL, {zeros, 8}});
    ifd_list_add(list, (struct ifd_entry){TAG_RESOLUTION_UNIT, IFD_SHORT, {zeros, 2}});
}

static void update_resolution(struct ifd ifd, struct resolution resolution)
{
    if (resolution.x == 0)
        return;
    ifd_overwrite(ifd_find(ifd, TAG_X_RESOLUTION), resolution.x);
    ifd_overwrite(ifd_find(ifd, TAG_Y_RESOLUTION), resolution.y);
    ifd_overwrite(ifd_find(ifd, TAG_RESOLUTION_UNIT),
                  resolution.is_relative ? UNIT_NONE : UNIT_INCH);
}

/* Sets *first to the offset of the first directory, which comes after its children. */
static bool write_part(struct ifd ifd, enum exif_part part, bool with_resolution,
                       struct buffer **exif, uint32_t *first, struct error *err)
{
    static const int child_tags[] = {TAG_EXIF_IFD, TAG_GPS_IFD};
    uint32_t children[COUNT_OF(child_tags)];
    struct ifd_list list = {0};
    if (with_resolution)
        list_resolution(&list);
    if (part >= EXIF_CREDITS)
        list_tags(ifd, credit_tags, COUNT_OF(credit_tags), &list);
    if (part == EXIF_DESCRIPTION) {
        list_tags(ifd, description_tags, COUNT_OF(description_tags), &list);
        for (int i = 0; i < COUNT_OF(child_tags); i++) {
            if (!ifd_copy_child(ifd, child_tags[i], exif, &children[i], err))
                return false;
            if (children[i])
                ifd_list_add(&list, ifd_entry_of_offset(child_tags[i], &children[i]));
        }
    }
    return ifd_list_write(&list, exif, first, err);
}

bool exif_extract(struct ifd ifd, enum exif_part part, struct resolution resolution,
                  struct buffer_pool *pool, struct buffer **exif, struct error *err)
{
    uint32_t first = 0;
    *exif = buffer_copy(pool, TIFF_HEADER, err);
    bool ok = *exif && write_part(ifd, part, resolution.x > 0, exif, &first, err);
    if (!ok || !first) {
        buffer_release(*exif);
        *exif = NULL;
        return ok;
    }
    store_le32((*exif)->data + 4, first);
    update_resolution(ifd_first(buffer_bytes(*exif)), resolution);
    return true;
}

/* The bytes lie in a block that may be changed. */
static void overwrite(struct bytes old, struct bytes replacement)
{
    if (old.size >= replacement.size)
        store_bytes((uint8_t *)old.data, replacement);
}

static void erase_thumbnail(struct buffer *exif, struct ifd first)
{
    struct ifd second = ifd_next(first);
    bool is_jpeg = ifd_number(second, TAG_THUMBNAIL_OFFSET) > 0;
    double start = ifd_number(second, is_jpeg ? TAG_THUMBNAIL_OFFSET : TAG_STRIP_OFFSETS);
    double length = ifd_number(second, is_jpeg ? TAG_THUMBNAIL_LENGTH : TAG_STRIP_BYTE_COUNTS);
    overwrite(ifd_link(first), (struct bytes){(const uint8_t[8]){0}, first.word});
    if (start < (double)TIFF_HEADER.size || start >= (double)exif->size)
        return;
    if (start + length + 1 >= (double)exif->size) /* It comes last, but for padding. */
        exif->size = (size_t)start;
    else
        memset(exif->data + (size_t)start, 0, (size_t)length);
}

void exif_update(struct buffer *exif, struct shape shape, struct resolution resolution,
                 bool is_srgb)
{
    struct ifd first = ifd_first(buffer_bytes(exif)), details = ifd_child(first, TAG_EXIF_IFD);
    ifd_overwrite(ifd_find(first, TAG_ORIENTATION), 1);
    ifd_overwrite(ifd_find(first, TAG_IMAGE_WIDTH), shape.width);
    ifd_overwrite(ifd_find(first, TAG_IMAGE_LENGTH), shape.height);
    ifd_overwrite(ifd_find(details, TAG_PIXEL_WIDTH), shape.width);
    ifd_overwrite(ifd_find(details, TAG_PIXEL_HEIGHT), shape.height);
    update_resolution(first, resolution);
    if (is_srgb) {
        ifd_overwrite(ifd_find(details, TAG_COLOR_SPACE), COLOR_SPACE_SRGB);
        struct bytes index = ifd_find(ifd_child(details, TAG_INTEROP_IFD), TAG_INTEROP_INDEX).value;
        if (bytes_match(index, 0, LITERAL("R03")))
            overwrite(index, LITERAL("R98"));
    }
    erase_thumbnail(exif, first);
}
