/* The part of an exchange that serves a picture by its URL: access, the fetch, and caching. */
#pragma once

#include "api/api.h"
#include "api/http/request_headers.h"
#include "api/origin/etag.h"
#include "api/parse/request.h"

struct picture_exchange {
    /* Set before picture_begin(). They outlive it. */
    struct api *api;
    const struct request_headers *headers;
    struct parser *parser;
    struct parsed_request *request;

    struct fetch fetch;

    /* Private. */
    struct job_file input;
    uint64_t variant; /* A hash of all that shapes the answer beside the file. */
    int64_t expires;
    bool is_private;
    const struct imgproxy_url *imgproxy; /* NULL under /img/. */
};

/*
 * Refuses all that can be refused before the source is asked, and fills in the request and what the
 * fetch is to get. `path` and `query` are as they were sent.
 */
bool picture_begin(struct picture_exchange *picture, enum route_id route, const char *path,
                   struct span query, struct error *err);

/* After the fetch: gives the request its input. If false, it has made a 304, or the fetch has an
 * error. */
bool picture_needs_job(struct picture_exchange *picture, struct response *response);

/* Adds the headers for caches to a job's response. */
void picture_end(const struct picture_exchange *picture, const struct job_result *result,
                 struct response *response);
