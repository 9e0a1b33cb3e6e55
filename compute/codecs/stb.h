/*
 * stb_image, fenced in. It trusts headers and reads zeros past a file's end, so it is shown a
 * header that the caller has checked and rewritten, gets a memory budget, and is stopped when it
 * runs out of bytes or time.
 */
#pragma once

#include "compute/codecs/codec.h"

/* What it may allocate beside the pixels. */
#define STB_WORKING_BYTES (512 * KIB)

/* Decodes `header` followed by `body`, a BMP or TGA of that shape. `format` is for errors. */
bool stb_decode(const struct codec_env *env, const char *format, struct bytes header,
                struct bytes body, struct shape shape, struct image *image, struct error *err);
