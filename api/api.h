/* What all requests share. Any thread may use it. */
#pragma once

#include "api/origin/fetcher.h"
#include "api/parse/brushes.h"
#include "api/parse/imgproxy.h"
#include "api/render/metrics.h"
#include "compute/engine/engine.h"

/* The api keeps the strings. */
struct api_settings {
    size_t max_body;
    int max_ops, max_connections;
    bool exact;
    const char *token;               /* NULL asks for none. */
    const char *const *cors_origins; /* Ended by NULL; "*" allows all. May be NULL. */
    const char *const *auto_formats; /* Names, ended by NULL. May be NULL. */
    const char *brush_dir;           /* May be NULL. */
    struct imgproxy_settings imgproxy;
    struct origin_settings origin;
};

struct api {
    struct api_settings settings;
    struct engine_settings limits;
    struct engine *engine;
    struct buffer_pool *pool;
    struct brushes brushes;
    struct metrics *metrics;
    struct fetcher *fetcher;
    struct buffer *ops_json, *brushes_json, *openapi_json;

    atomic_bool draining;      /* The server sets it, and /ready turns to 503. */
    atomic_size_t body_credit; /* See body.h. */
    _Atomic uint64_t next_request_id;
};

/* The engine must outlive it. */
struct api *api_open(const struct api_settings *settings, const struct engine_settings *limits,
                     struct engine *engine, struct error *err);

/* Gives back the engine's buffers, so that the engine can close. No request may start afterwards.
 */
void api_stop(struct api *api);

/* After the engine has closed: until then, jobs that were given up may still end. */
void api_free(struct api *api);

bool api_is_ready(struct api *api, struct error *why_not);
