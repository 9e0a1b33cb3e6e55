/* What reading and writing JPEG share. */
#pragma once

#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs FILE. */

/* libjpeg defines GLOBAL for its own build, and kernels/compat.h has one too. */
#pragma push_macro("GLOBAL")
#include <jpeglib.h>
#pragma pop_macro("GLOBAL")

#include "compute/codecs/jpeg/markers.h"
#include "compute/codecs/support.h"

/* Turns libjpeg's errors, and the warnings that mean lost pixels, into a jump with `err` set. */
struct jpeg_trap {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    struct error *err;
};

/* Returns what goes into the `err` field of libjpeg's object. */
struct jpeg_error_mgr *jpeg_trap_init(struct jpeg_trap *trap, struct error *err);

bool jpeg_file_header(const struct codec_env *env, struct file file, struct image_header *header,
                      struct error *err);
bool jpeg_file_decode(const struct codec_env *env, struct file file,
                      const struct image_header *header, int eighths, struct image *image,
                      struct error *err);
bool jpeg_file_encode(const struct codec_env *env, const struct image *image,
                      const struct encode_options *options, struct file *file, struct error *err);
struct encode_cost jpeg_encode_cost(struct shape shape, const struct encode_options *options);

static inline void jpeg_start_at_scale(j_decompress_ptr jpeg, int eighths)
{
    jpeg->scale_num = (unsigned)eighths;
    jpeg->scale_denom = 8;
    jpeg_start_decompress(jpeg);
}
