/* An encoded file as a source: described by its header at once, given its pixels later. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/executors/gpu/gpu.h"
#include "compute/plan/source.h"

/* It changes only while one thread has it, before a plan runs. */
struct file_source {
    struct source source;
    struct file file; /* With a reference of its own. */
    struct image_header header;
    struct image image;
    struct gpu_image device_image;
};

/* With a width in `bare`, the file is bare samples of that shape. */
struct file_source *file_source_new(const struct codec_env *env, struct file file,
                                    struct shape bare, struct error *err);

/* NULL if the source is of another kind. */
struct file_source *file_source_of(struct source *source);

/* Has it decoded at `eighths` / 8 of its size. Plans made of it before are void. */
void file_source_shrink(struct file_source *file, int eighths);

/* The shape that decoding at that scale gives. */
struct shape file_source_shape(const struct file_source *file, int eighths);

bool file_source_has_pixels(const struct file_source *file);

bool file_source_decode(struct file_source *file, const struct codec_env *env, struct error *err);

/* Takes over what a device decoded. Only that device can read the source then. */
void file_source_adopt(struct file_source *file, struct gpu_image image);
