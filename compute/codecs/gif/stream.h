/* A GIF file as it is written, by giflib, into a buffer that grows. */
#pragma once

#include "compute/codecs/animation/writing.h"

/* One patch. Only the palette's first colour may be transparent, and a stream's first palette has
 * that colour or is full. */
struct gif_patch {
    struct rect rect;
    const struct image *indices; /* They are overwritten. */
    const struct palette *palette;
    bool is_transparent; /* Whether that colour is announced as such. */
    bool clears;         /* Its rectangle, after it has been shown. */
    int ticks;
};

/* Set the first three and zero the rest. It must not move. */
struct gif_stream {
    struct shape shape;
    bool is_animation;
    int plays;

    struct GifFileType *gif;
    struct palette shared; /* The screen's table. It takes in each palette that fits. */
    struct buffer *buffer;
    struct holding holding;
    /* Of the call at hand. */
    const struct codec_env *env;
    struct error *err;
    bool has_failed;
};

bool gif_stream_add(struct gif_stream *stream, const struct codec_env *env,
                    const struct gif_patch *patch, struct error *err);

bool gif_stream_finish(struct gif_stream *stream, const struct codec_env *env, struct file *file,
                       struct error *err);

void gif_stream_free(struct gif_stream *stream);
