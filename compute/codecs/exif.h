/* What EXIF says about how a picture is to be shown. It may start with JPEG's "Exif\0\0". */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/codecs/metadata/ifd.h"

/* 1 to 8; 1 if there is no valid tag. */
int exif_orientation(struct bytes exif);

/* The first directory, which is the picture's; the second describes the thumbnail. */
struct ifd exif_directory(struct bytes exif);

/* Sets the header's resolution, if a directory of EXIF or TIFF has one. */
void exif_read_resolution(struct ifd ifd, struct image_header *header);

/* Gives a header without a profile that of Adobe RGB, if a camera names it so. */
bool exif_read_color_space(const struct codec_env *env, struct ifd ifd, struct image_header *header,
                           struct error *err);

/* Sets the orientation and the resolution, and keeps the block if the request wants metadata. */
bool exif_describe(const struct codec_env *env, struct bytes exif, struct image_header *header,
                   struct error *err);
