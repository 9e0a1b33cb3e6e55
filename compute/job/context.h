/* What the stages of every job use. Any thread may: each part is constant or guards itself. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/job/assets.h"
#include "compute/store/store.h"

struct context {
    int threads, max_dabs;
    int64_t max_pixels;
    unsigned formats; /* As in struct codec_env. */

    struct buffer_pool *pool;
    struct store *store;
    struct canvas_home home;
    struct assets assets;
    struct sandbox *sandbox;
    int max_frames;
    _Atomic uint64_t planned_calls;
};

static inline struct codec_env context_codec_env(const struct context *context,
                                                 const struct deadline *deadline, int threads)
{
    return (struct codec_env){context->pool,       deadline,         threads,
                              context->max_pixels, context->formats, .sandbox = context->sandbox};
}
