/* What the stages of every job use. Any thread may: each part is constant or guards itself. */
#pragma once

#include "compute/engine/engine.h"
#include "compute/job/assets.h"

struct context {
    struct engine_settings settings;
    struct buffer_pool *pool;
    struct store *store;
    struct canvas_home home;
    struct assets assets;
};

static inline struct codec_env context_codec_env(const struct context *shop, const struct job *job,
                                                 int threads)
{
    return (struct codec_env){shop->pool, &job->deadline, threads, shop->settings.max_pixels,
                              shop->settings.formats};
}
