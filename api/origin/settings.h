/* The settings for pictures by URL. */
#pragma once

#include "api/origin/source.h"

struct preset {
    const char *name, *query;
    bool is_public;
};

struct origin_settings {
    /* As they were written; each may be NULL. */
    const char *sources_text, *keys_text, *presets_text;
    const char *const *public_presets;
    struct s3_account s3;
    double max_age, fetch_timeout;

    /* What origin_settings_parse() makes of those. */
    struct source_list sources;
    const char *const *keys; /* Ended by NULL; NULL if there is none. The first signs. */
    const struct preset *presets;
    int preset_count;
    const char *ca_file; /* NULL for the system's certificates. */
};

/* Also reads the AWS_* variables, and hides any password in `sources_text`. */
bool origin_settings_parse(struct origin_settings *settings, struct arena *arena,
                           struct error *err);

/* In any letter case; NULL if there is none. */
const struct preset *preset_find(const struct origin_settings *settings, struct span name);
