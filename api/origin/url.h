/* The URLs under /img/: their signatures, their presets, and the file that they name. */
#pragma once

#include "api/origin/settings.h"
#include "api/parse/form.h"

/* What it points to lies in the arena. */
struct picture_url {
    struct location location;
    struct form options; /* With those of its preset, and without `preset`, `expires` and `s`. */
    int64_t expires;     /* In Unix seconds; 0 for never. */
    bool is_signed;      /* And rightly. */
};

/*
 * Checks the signature, if there is a key. `path` and `query` are as they were sent. `is_public`
 * tells whether the URL needs no token.
 */
bool url_authorize(const struct origin_settings *settings, const char *path, struct span query,
                   struct arena *arena, struct picture_url *url, bool *is_public,
                   struct error *err);

/* Reads the rest of a URL that url_authorize() has passed. */
bool url_resolve(const struct origin_settings *settings, const char *path, struct arena *arena,
                 struct picture_url *url, struct error *err);

/* Adds a field, unless there is one of that name. */
bool url_add_default(struct form *options, struct span name, struct span value, struct arena *arena,
                     struct error *err);
