#include "compute/codecs/exif.h"

#include <math.h>

#include "compute/codecs/support.h"
#include "compute/color/spaces.h"

enum { COLOR_SPACE_ADOBE_RGB = 2, COLOR_SPACE_OTHER = 0xffff };

struct ifd exif_directory(struct bytes exif)
{
    return ifd_first(bytes_match(exif, 0, LITERAL("Exif\0")) ? bytes_from(exif, 6) : exif);
}

int exif_orientation(struct bytes exif)
{
    double value = ifd_number(exif_directory(exif), TAG_ORIENTATION);
    return value >= 1 && value <= 8 ? (int)value : 1;
}

void exif_read_resolution(struct ifd ifd, struct image_header *header)
{
    double unit = ifd_number(ifd, TAG_RESOLUTION_UNIT);
    image_header_set_resolution(header, ifd_number(ifd, TAG_X_RESOLUTION),
                                ifd_number(ifd, TAG_Y_RESOLUTION),
                                unit == UNIT_NONE         ? 0
                                : unit == UNIT_CENTIMETRE ? CENTIMETRES_PER_INCH
                                                          : 1);
}

/* The standard's way is "another space" with the index R03. Some cameras give only the primaries.
 */
static bool names_adobe_rgb(struct ifd ifd)
{
    struct ifd exif = ifd_child(ifd, TAG_EXIF_IFD);
    double space = ifd_number(exif, TAG_COLOR_SPACE);
    if (space != COLOR_SPACE_OTHER)
        return space == COLOR_SPACE_ADOBE_RGB;
    struct ifd_entry index = ifd_find(ifd_child(exif, TAG_INTEROP_IFD), TAG_INTEROP_INDEX);
    struct ifd_entry primaries = ifd_find(ifd, TAG_PRIMARIES);
    bool has_its_green =
        fabs(ifd_item(primaries, 2) - 0.21) < 0.005 && fabs(ifd_item(primaries, 3) - 0.71) < 0.005;
    return bytes_match(index.value, 0, LITERAL("R03")) || has_its_green;
}

bool exif_read_color_space(const struct codec_env *env, struct ifd ifd, struct image_header *header,
                           struct error *err)
{
    struct profile_storage storage;
    return header->profile || !names_adobe_rgb(ifd) ||
           image_header_set_profile(env, header,
                                    profile_of_adobe_rgb(header->shape.channels, &storage), err);
}

bool exif_describe(const struct codec_env *env, struct bytes exif, struct image_header *header,
                   struct error *err)
{
    header->orientation = exif_orientation(exif);
    exif_read_resolution(exif_directory(exif), header);
    return keep_metadata(env, &header->metadata.exif, exif, err);
}
