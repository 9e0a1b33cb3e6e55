/* New EXIF blocks, from old ones and from a TIFF file's tags. */
#pragma once

#include "compute/base/image.h"
#include "compute/base/resolution.h"
#include "compute/codecs/metadata/ifd.h"

enum exif_part {
    EXIF_NOTHING,
    EXIF_CREDITS,     /* The maker and the rights. */
    EXIF_DESCRIPTION, /* All that is not about how pixels are stored. */
};

/* Sets *exif to a block of that part of a directory, with any resolution; to NULL if it is empty.
 */
bool exif_extract(struct ifd ifd, enum exif_part part, struct resolution resolution,
                  struct buffer_pool *pool, struct buffer **exif, struct error *err);

/*
 * Makes a block true of a new, upright picture. No value moves, so a maker note stays valid. The
 * thumbnail is erased, since it may show what has been cut off or blurred.
 */
void exif_update(struct buffer *exif, struct shape shape, struct resolution resolution,
                 bool is_srgb);
