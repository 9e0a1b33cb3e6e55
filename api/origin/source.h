/* The configured places that pictures come from, and the rules that keep a path inside one. */
#pragma once

#include "api/parse/span.h"
#include "compute/base/error.h"

enum source_kind { SOURCE_FOLDER, SOURCE_HTTP, SOURCE_S3 };

struct picture_source {
    const char *name;
    enum source_kind kind;
    const char *root; /* A folder, or the URL that a file's path is appended to. */
    /* What a URL under it has: "https://host:443" or "s3://bucket", then a decoded "/path/". */
    const char *server, *prefix;
};

struct source_list {
    const struct picture_source *items;
    int count;
};

/* A file that lies under a source. */
struct location {
    const struct picture_source *source;
    const char *path; /* In a folder, as it is; else escaped for a URL, perhaps with a query. */
};

/* Without an endpoint, it is AWS's for the region; without a key, requests are anonymous. */
struct s3_account {
    const char *endpoint, *region, *key_id, *secret, *session_token;
};

/* Fills in all but the name, from a folder's path or an http, https or s3 URL. */
bool source_define(struct picture_source *source, struct span place, const struct s3_account *s3,
                   struct arena *arena, struct error *err);

/* "folder", "http" or "s3". */
const char *source_kind_name(enum source_kind kind);

/* In any letter case; NULL if there is none. */
const struct picture_source *source_find(struct source_list sources, struct span name);

/* `path` is decoded. Whatever could lead outside the source is ERR_NOT_FOUND. */
bool locate_path(struct source_list sources, struct span name, struct span path,
                 struct arena *arena, struct location *location, struct error *err);

/* The same for a URL: http, https, s3://bucket/key, or local:///path for the source "local". */
bool locate_url(struct source_list sources, const char *url, struct arena *arena,
                struct location *location, struct error *err);

/* One error for all that is missing or hidden, so that it tells nothing of what exists. */
bool fail_no_such_file(const struct picture_source *source, struct error *err);
