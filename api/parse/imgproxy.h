/* imgproxy's URLs, /SIGNATURE/OPTION:ARGUMENT/.../SOURCE, read as a source, a query and a chain. */
#pragma once

#include "api/parse/imgproxy_options.h"

/* Each text is NULL if it is not set, and is written as for imgproxy. */
struct imgproxy_settings {
    const char *prefix;
    const char *keys, *salts; /* In hex, with commas between them. */
    int signature_size;
    const char *presets, *base_url, *watermark;
    bool only_presets, auto_format;
};

/* It points into the settings and the arena. */
struct imgproxy_url {
    const char *source;   /* A URL, such as https://shop.example/a%20b.jpg or local:///a%20b.jpg. */
    const char *query;    /* The options of /img/ that it stands for. */
    const char *identity; /* All but the source that decides the answer, for the ETag. */
    bool is_signed;
    bool negotiates;      /* Whether Accept counts. */
    int64_t expires;      /* In Unix seconds, or 0. It is the caller's to check. */
    size_t max_file_size; /* Likewise. */

    struct imgproxy_options options;
    const char *watermark, *filename;
};

/* What no single setting shows. `is_guarded` says that a token or url-key guards the sources. */
bool imgproxy_settings_check(const struct imgproxy_settings *settings, bool is_guarded,
                             struct error *err);

/* Whether the path lies under the prefix. Paths are as they were sent, without the query. */
bool imgproxy_takes(const struct imgproxy_settings *settings, struct span path);

/* For a path that it takes. It checks the signature before it reads anything else. */
bool imgproxy_parse(const struct imgproxy_settings *settings, struct span path, struct arena *arena,
                    struct imgproxy_url *url, struct error *err);

/* Gives the request that `query` made its chain, and what no option says. It points to `url`. */
bool imgproxy_apply(const struct imgproxy_url *url, struct arena *arena,
                    struct job_request *request, struct error *err);

/* The Content-Disposition of an answer in that format. NULL when out of memory. */
const char *imgproxy_disposition(const struct imgproxy_url *url, const struct codec *format,
                                 struct arena *arena);
