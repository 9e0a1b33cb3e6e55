/* The pictures of asset-dir, decoded at start. Once loaded, any thread may read them. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/store/canvas.h"

struct assets {
    struct asset *first;
};

/* A file that is no picture is skipped with a warning. Free the assets even if this fails. */
bool assets_load(struct assets *assets, const char *folder, struct canvas_home *home,
                 const struct codec_env *env, struct error *err);

/* By the file's name without its extension. Borrowed; NULL if there is none. */
struct source *assets_find(const struct assets *assets, const char *name);

void assets_free(struct assets *assets);
