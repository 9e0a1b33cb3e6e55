/* The ZIP archive that an OpenRaster file is. */
#pragma once

#include <zip.h>

#include "compute/codecs/support.h"

#define ORA_FORMAT "OpenRaster"

/* A file in the archive, with the size that the archive claims for it. */
struct archive_entry {
    zip_int64_t index; /* Negative if there is none. */
    size_t size;
};

/* It reads `bytes` in place until zip_discard(). NULL on failure. */
zip_t *archive_open(struct bytes bytes, struct error *err);

struct archive_entry archive_find(zip_t *archive, const char *name);

/* The entry's first `size` bytes. If that is all of them, they are held to their checksum. */
bool archive_read(zip_t *archive, struct archive_entry entry, uint8_t *to, size_t size,
                  struct error *err);

/* All of the entry, in a new buffer that is taken from env->quota. NULL on failure. */
struct buffer *archive_load(const struct codec_env *env, zip_t *archive, struct archive_entry entry,
                            struct error *err);

/* The sides that a PNG states, with 4 channels of its type. Any other file gets a zeroed shape. */
bool archive_measure_png(const struct codec_env *env, zip_t *archive, struct archive_entry entry,
                         struct shape *shape, struct error *err);

/* Both are for an entry that has been measured. */
bool archive_read_png_header(const struct codec_env *env, zip_t *archive,
                             struct archive_entry entry, struct image_header *header,
                             struct error *err);
bool archive_decode_png(const struct codec_env *env, zip_t *archive, struct archive_entry entry,
                        struct image *image, struct error *err);
