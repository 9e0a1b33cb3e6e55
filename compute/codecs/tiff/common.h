/* What reading and writing TIFF share. */
#pragma once

#include <tiffio.h>

#include "compute/codecs/support.h"

/* libtiff on a file in memory. Fill in `err` and one of the two files, and leave it in place. */
struct tiff_stream {
    struct error *err;
    struct bytes input;
    struct buffer *output;           /* It moves as it grows. */
    const struct deadline *deadline; /* For reading; may be NULL. */

    TIFF *tiff;
    size_t position;
    bool failed;   /* `err` holds the first cause, whatever libtiff went on to return. */
    bool is_short; /* libtiff has wanted bytes past the input's end. */
};

/* `mode` is TIFFOpen()'s. Close the stream whatever the result. */
bool tiff_open(struct tiff_stream *stream, const char *mode);
void tiff_close(struct tiff_stream *stream);

/* Whether a call that libtiff reported as `ok` really was. If not, `err` is set. */
bool tiff_check(struct tiff_stream *stream, bool ok);

bool tiff_file_header(const struct codec_env *env, struct file file, struct image_header *header,
                      struct error *err);
bool tiff_file_decode(const struct codec_env *env, struct file file,
                      const struct image_header *header, int eighths, struct image *image,
                      struct error *err);
bool tiff_file_encode(const struct codec_env *env, const struct image *image,
                      const struct encode_options *options, struct file *file, struct error *err);
struct encode_cost tiff_encode_cost(struct shape shape, const struct encode_options *options);
